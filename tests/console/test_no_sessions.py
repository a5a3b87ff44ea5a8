"""The console holds no rules of its own."""

from pathlib import Path

from mspp_dagster import console


def test_no_page_or_call_opens_a_session():
    files = [path for path in Path(console.__file__).parent.rglob("*") if path.suffix in (".py", ".html")]
    assert files
    assert [path.name for path in files if ".session(" in path.read_text("utf-8")] == []
