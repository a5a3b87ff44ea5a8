"""Each parser, with valid inputs to start from and the errors by which it may refuse."""

import gzip
import io
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from mspp_dagster import DataError, ModelError, Project, StorageError, UsageError
from mspp_dagster.dq.exchange.message_files import read_messages, write_workbook
from mspp_dagster.engines.engine import Engine
from mspp_dagster.formats.readers import InputFile, read
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import inspect_model
from mspp_dagster.model.periods.period import Span, parse_period, parse_span
from mspp_dagster.model.periods.spellings import period_named
from mspp_dagster.model.quality.dqmdl import Count, parse_metric
from mspp_dagster.model.reads import parse_read
from mspp_dagster.model.tables import ReadOptions, Shape
from mspp_dagster.warehouse.extraction.xes import read_xes
from tests.formats.readers.test_dbf import dbf
from tests.formats.readers.test_workbooks import ods, xlsx
from tests.site import REPOSITORY, Site
from tests.storage.test_stored_format import restored

_AIRCRAFT = REPOSITORY / "examples" / "aircraft"
_ROWS = [
    ["code", "n", "day", "ok"],
    ["A1", 12.5, date(2024, 4, 3), True],
    ["Łódź", -7, datetime(2024, 4, 3, 9), None],
]
_CSV = 'code,n,day\nA1,"1,200.5",2024-04-03\n"Ł ""x""\ny",-7,2024-04-03T09:00:00+01:00\n'.encode()
_XES = b"""<log xes.version="2.0"><trace><string key="concept:name" value="7"/><int key="amount" value="5"/>
<event><string key="concept:name" value="R&amp;D"><string key="x" value="nested"/></string>
<date key="time:timestamp" value="2024-01-01T01:00:00.000+01:00"/></event></trace></log>"""
_MODEL = b"""\
periods: {frequency: day, from: 2023-12-01, to: 2024-01-31, weekdays: [mon, tue], except: [2024-01-02]}
statuses: {checked: [no, yes]}
datasets:
  a: &a {file: "{period:%y%m%d}.txt", read: {widths: [2, 3], skip: 1}, columns: {n: "decimal(9,2)", m: text}}
  b: {<<: *a, deadline: 2d, renamed_from: old}
  c: {periods: {frequency: month, from: 2024-01}}
processes:
  p:
    reads: [a@day-3..0 as x, b@year-1.last pinned]
    writes: c
    sql: FROM x
    timeout: 10m
    on_result: {0: {c: {checked: yes}}}
schedules: {nightly: {cron: 0 3 * * *}}
settings: {timezone: Europe/Warsaw, workers: 2, quiet: 10s}
"""


@dataclass(frozen=True)
class Target:
    parse: Callable[[bytes], object]
    refusals: tuple[type[Exception], ...]
    """Exactly these types: a subclass of ValueError, say, is no message for a user."""
    seeds: list[bytes]
    is_of_files: bool = True


def _of_text(parse: Callable[[str], object], seeds: str) -> Target:
    return Target(
        lambda content: parse(content.decode(errors="replace")),
        (ValueError,),
        seeds.encode().split(b"|"),
        False,
    )


def _periods(text: str) -> None:
    period_named(text)
    span = parse_span(text)
    assert (parse_period(str(span.first)), parse_span(str(span))) == (span.first, span)
    assert span.first.start <= span.last.end


def _reads(text: str) -> None:
    found = parse_read(text)
    pinned = " pinned" if found.pinned else ""
    assert parse_read(f"{found}{pinned} as {found.alias}") == found
    period = parse_period("2024-Q1")
    assert isinstance(found.periods(period, parse_span("2020-01..2024-12")), Span)


def _zipped(name: str, content: bytes) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def _placed(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path


@contextmanager
def every_target(folder: Path) -> Iterator[dict[str, Target]]:
    with closing(Engine(folder)) as engine:
        yield {
            "periods": _of_text(
                _periods, "2014|2014-Q1..2015-Q4|2020-W53|2014-03|2024-02-29..2024-03-01|2014-H2"
            ),
            "reads": _of_text(
                _reads, "births|a@-3..0 as recent|w@year-1.last|a@ytd pinned|a@week+2..3.first"
            ),
            "dqmdl": _of_text(
                lambda text: parse_metric(text, ["a", "Known Code"]).measure(
                    {"a": Count(10, 3), "Known Code": Count(0, 0)}
                ),
                "a.passed / a.total|round(1 - pow(a.failed, 0.5) * 2, "
                "3)|floor(Known Code.total + -1.5) / ceil(7)",
            ),
            "model": _model(folder / "model"),
            **_messages(folder),
            **_readers(folder, engine),
            "xes": Target(
                lambda content: list(
                    read_xes(InputFile(_placed(folder / "a.xes", content), "a.xes", Shape(), ReadOptions()))
                ),
                (DataError,),
                [_XES],
            ),
            "backup": _backup(folder / "stored"),
        }


def _model(root: Path) -> Target:
    shutil.copytree(REPOSITORY / "mspp_dagster/templates/population", root)
    mapped = (root / "ordering.yaml").read_bytes()
    stored = (REPOSITORY / "tests/storage/format_0005/mspp.yaml").read_bytes()

    def parse(content: bytes) -> None:
        _placed(root / "mspp.yaml", content)
        if problems := inspect_model(ModelFiles(root))[1]:
            raise ModelError(problems)

    return Target(parse, (ModelError,), [_MODEL, stored, (root / "mspp.yaml").read_bytes(), mapped])


def _messages(folder: Path) -> dict[str, Target]:
    (details := folder / "details").mkdir()
    entry = read_messages(_AIRCRAFT / "definition.xml", details, lambda _: None)[0].entry
    write_workbook({"aircraft": entry}, folder / "definitions.xlsx")
    dbt = REPOSITORY / "tests/dq/exchange/dbt_target"
    shutil.copy(dbt / "manifest.json", folder)

    def target(name: str, seeds: list[Path], subject: str | None = None) -> Target:
        def parse(content: bytes) -> None:
            shutil.rmtree(details)
            details.mkdir()
            read_messages(
                _placed(folder / name, content), details, lambda _: None if subject else entry, subject
            )

        return Target(parse, (UsageError,), [path.read_bytes() for path in seeds])

    return {
        "dqme": target("message.xml", sorted(_AIRCRAFT.glob("*.xml"))),
        "definition_workbook": target("message.xlsx", [folder / "definitions.xlsx"]),
        "dbt": target("run_results.json", [dbt / "run_results.json"], "shop"),
    }


def _readers(folder: Path, engine: Engine) -> dict[str, Target]:
    def target(name: str, *seeds: bytes, **options: object) -> Target:
        def parse(content: bytes) -> object:
            delivery = InputFile(_placed(folder / name, content), name, Shape(), ReadOptions(**options))
            stored = folder / "stored.parquet"
            return read(
                delivery,
                engine.connection,
                folder,
                lambda sql: engine.connection.sql(sql).write_parquet(str(stored)),
            )

        return Target(parse, (DataError,), list(seeds))

    fields = [("CODE", "C", 5, 0), ("X", "N", 6, 3), ("DAY", "D", 8, 0), ("OK", "L", 1, 0)]
    foxpro = [("I", "I", 4, 0, 2), ("Y", "Y", 8, 4, 2), ("T", "T", 8, 0), ("_NullFlags", "0", 1, 0)]
    return {
        "delimited": target("a.csv", _CSV, b"a;b\r\n1,5;x\r\n2,25;\r\n", _CSV.decode().encode("utf-16")),
        "fixed_width": target("a.txt", b"id  n\n01 12\n02 -7\n", widths=(2, 3)),
        "eurostat": target(
            "a.tsv", b"unit,geo\\TIME_PERIOD\t2020 \t2021 \nNR,PL\t1.5 p\t: \nNR,DE\t2\t3 e\n"
        ),
        "json_lines": target("a.jsonl", b'{"a": 1, "b": "x", "c": {"d": [1, 2]}}\n{"a": 2.5, "b": null}\n'),
        "xml": target(
            "a.xml",
            b'<all>\n<row id="1"><n>5</n><day>2024-04-03</day></row>\n<row id="2"><n>6</n></row>\n</all>',
        ),
        "dbf": target(
            "a.dbf",
            dbf(fields, [b" 10.10 1.23420240403T", b" 7     -.50000000000?"]),
            dbf(foxpro, [b" " + bytes(20) + b"\2"], version=0x30),
        ),
        "xlsx": target("a.xlsx", xlsx({"data": _ROWS})),
        "ods": target("a.ods", ods({"data": _ROWS})),
        "zip": target("a.zip", _zipped("a.csv", _CSV)),
        "gzip": target("a.csv.gz", gzip.compress(_CSV, mtime=0)),
    }


def _backup(root: Path) -> Target:
    with closing(Site(root)) as site:
        seed = restored(site, "format_0005").backup(root / "seed.zip").file.read_bytes()

    def parse(content: bytes) -> None:
        with Project.open(root) as project:
            if damage := project.verify(_placed(root / "backup.zip", content)).damage:
                raise StorageError(str(damage[0]))

    return Target(parse, (StorageError, UsageError), [seed])
