import gzip
import io
import json
import struct
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from tests.formats.readers.test_workbooks import ods, saved, xls

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")

READ_ALL = """
import json, pathlib, resource, sys, time, duckdb
from mspp_dagster.errors import DataError
from mspp_dagster.model.tables import ReadOptions, Shape
from mspp_dagster.formats.readers import InputFile, read

folder, connection, results = pathlib.Path(sys.argv[1]), duckdb.connect(config={"threads": 1}), {}
in_use = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 300_000_000, resource.getrlimit(resource.RLIMIT_AS)[1]))
for path in sorted(folder.iterdir()):
    started = time.process_time()
    try:
        delivery = InputFile(path, path.name, Shape(), ReadOptions())
        outcome = str(read(delivery, connection, folder, lambda sql: connection.execute(sql).fetchall()))
    except DataError as error:
        outcome = str(error)
    results[path.name] = outcome, time.process_time() - started
print(json.dumps(results))
"""


def xlsx(cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    return saved(book)


def repacked(content, member, change):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(new := io.BytesIO(), "w", 8) as archive:
        for name in old.namelist():
            archive.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return new.getvalue()


def oversized():
    sheet, small = "xl/worksheets/sheet1.xml", xlsx({"A1": "a", "A2": 1})
    long, entities = "x" * 5_000_000, "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    repeated = b'<table:table-row table:number-rows-repeated="999999999">'
    corner = struct.pack("<HHHH", 0x203, 14, 1, 1)
    return {
        "line.csv": (f"a\n{long}\n", "1,000,000 characters"),
        "line.jsonl": (f'{{"a": "{long}"}}', "1,000,000 characters"),
        "cell.xml": (f"<a><r><n>{long}</n></r></a>", "1,000,000 characters"),
        "attribute.xml": (f'<a><r n="{long}"/></a>', "1,000,000 characters"),
        "cell.ods": (ods({"S": [["a"], [long[:1_000_001]]]}), "1,000,000 characters"),
        "deep.jsonl": ('{"a":' * 101 + "1" + "}" * 101, "100 levels"),
        "deeper.jsonl": ('{"a":' + "[" * 500_000, "100 levels"),
        "deep.xml": ("<a>" * 500_000, "100 levels"),
        "entities.xml": (f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e9;</a>', "not expanded"),
        "wide.jsonl": ("\n".join(f'{{"k{n}": 1}}' for n in range(2_001)), "2,000 columns"),
        "unpacked.csv.gz": (gzip.compress(b"1\n" * 5_000_000) * 50, "200 times"),
        "unpacked.xlsx": (repacked(small, sheet, lambda text: text + b" " * 101_000_000), "200 times"),
        "claimed.xlsx": (
            repacked(small, sheet, lambda text: text.replace(b"A1:A2", b"A1:XFD1048576")),
            "[(1,)]",
        ),
        "corner.xlsx": (xlsx({"A1": "a", "XFD1048576": 1}), "2,000 columns"),
        "far.xlsx": (xlsx({"A1": "a", "A1048576": 1}), "[(1,)]"),
        "corner.xls": (xls({"S": [["a"], [None, 1]]}).replace(corner, corner[:4] + b"\xff" * 4), "1 GB"),
        "repeated.ods": (
            repacked(ods({"S": [["a"]]}), "content.xml", lambda t: t.replace(b"<table:table-row>", repeated)),
            "200 times",
        ),
    }


def test_files_past_a_limit_are_refused_quickly_under_a_memory_cap(tmp_path):
    files = oversized()
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    results = json.loads(subprocess.check_output([sys.executable, "-c", READ_ALL, tmp_path], timeout=120))
    assert {name: said for name, (said, _) in results.items() if files[name][1] not in said} == {}
    assert {name: seconds for name, (_, seconds) in results.items() if seconds > 3} == {}
