import gzip
import io
import zipfile

import pytest

CSV = b"a,b\n1,2\n3,4\n"


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_the_name_under_gz_gives_the_format(load):
    assert load(gzip.compress(CSV), name="a.csv.gz").rows == [(1, 2), (3, 4)]
    assert load(gzip.compress(b'{"a": 1}'), name="a.jsonl.GZ").rows == [(1,)]


def test_the_only_data_member_is_read_wherever_it_claims_to_be(load, tmp_path):
    content = zipped({"../../x/a.csv": CSV, "README.txt": "Notes", "__MACOSX/._a.csv": "x", "notes.pdf": "x"})
    assert load(content, name="a.zip").rows == [(1, 2), (3, 4)]
    assert not (tmp_path / "x").exists()


def test_one_of_several_members_must_be_named(load, refusal):
    content = zipped({"x/a.csv": CSV, "x/b.csv": "c\nz\n"})
    assert 'it holds "x/a.csv", "x/b.csv". Name the one to read with `member`' in refusal(content)
    assert '`member` is "c.csv"' in refusal(content, member="c.csv")
    assert load(content, member="b.csv").rows == [("z",)]
    assert refusal(content, {"c": "date"}, member="b.csv").startswith("data.csv, member x/b.csv, line 2")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (gzip.compress(CSV)[:-6], "damaged or cut short"),
        (zipped({"a.csv": CSV}).replace(b"3,4", b"3,5"), "damaged or cut short"),
        (gzip.compress(gzip.compress(CSV)), "an archive inside an archive"),
    ],
    ids=["cut", "checksum", "nested"],
)
def test_a_doubtful_archive_is_refused(refusal, content, expected):
    assert expected in refusal(content)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [("a.csv", "sheet", "A"), ("a.csv", "member", "a"), ("a.jsonl", "header", 0), ("a.parquet", "skip", 1)],
)
def test_an_option_of_another_format_is_refused(refusal, name, option, value):
    for content, suffix in [(CSV, ""), (gzip.compress(CSV), ".gz")]:
        assert f"`{option}` does not apply to" in refusal(content, name=name + suffix, **{option: value})
