import re
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mspp_dagster.model.yaml.rewriting import LayoutError, parsed, rewritten

TEXT = dedent("""\
    # top
    processes:  # section
      # above
      p:  # entry
        title: Łódź 😀  # title
        # before reads
        reads:
          - a  # first
          # between
          - b  # second
        requires: {a: {acceptance: [accepted]}}  # flow
        sql: |  # query
          SELECT 1
          FROM a
        writes: [c]

      q: {kind: external, writes: [d]}  # other
    name: x  # last
    """)
P = parsed(TEXT)["processes"]["p"]


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        ({}, "", ""),
        ({"title": "a: b"}, "Łódź 😀", '"a: b"'),
        ({"title": None}, "    title: Łódź 😀  # title\n", ""),
        ({"reads": ["a", "x@-1 as y", "b"]}, "      # between", "      - x@-1 as y\n      # between"),
        ({"reads": ["z", "b"]}, "- a ", "- z "),
        ({"reads": ["b"]}, "      - a  # first\n", ""),
        ({"requires": {"a": {"acceptance": ["accepted", "archival"]}}}, "[accepted]", "[accepted, archival]"),
        ({"requires": {"b": {"x": ["y"]}}}, "a: {acceptance: [accepted]}", 'b: {x: ["y"]}'),
        ({"sql": "FROM b"}, "|  # query\n      SELECT 1\n      FROM a", "FROM b  # query"),
        ({"sql": "SELECT 2\nFROM a\n"}, "SELECT 1", "SELECT 2"),
        ({"title": "two\nlines"}, "Łódź 😀  # title", "|-  # title\n      two\n      lines"),
        ({"enabled": False}, "[c]\n", "[c]\n    enabled: false\n"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_what_differs_is_rewritten(change, old, new, ending):
    found = rewritten(TEXT.replace("\n", ending), ("processes", "p"), P | change)
    assert found == TEXT.replace(old, new).replace("\n", ending)


def test_entries_come_and_go_between_their_neighbours():
    assert rewritten(TEXT, ("processes", "q"), None) == re.sub(r"  q: .*\n", "", TEXT)
    added = rewritten(TEXT, ("processes", "r"), {"writes": ["e"]})
    assert added == TEXT.replace("# other\n", "# other\n  r:\n    writes: [e]\n")
    assert rewritten("datasets:  # c\n  a: {}\n", ("datasets", "a"), None) == "datasets: {}  # c\n"


def test_columns_take_the_order_that_is_asked_for():
    text = "datasets:\n  d:\n    columns:\n      a: text  # A\n      b: text\n"
    found = rewritten(text, ("datasets", "d"), {"columns": {"z": "date", "b": "text", "a": "text"}})
    assert list(parsed(found)["datasets"]["d"]["columns"]) == ["z", "b", "a"]
    assert "# A" in found


def test_an_alias_is_written_out_and_a_shared_anchor_is_never_edited():
    text = "datasets:\n  a: &a {file: a.csv}\n  b: *a\n  c: {<<: *a, key: k}\n"
    assert parsed(rewritten(text, ("datasets", "b"), {"file": "b.csv"}))["datasets"]["a"] == {"file": "a.csv"}
    assert "{<<: *a, key: k, file: c.csv}" in rewritten(
        text, ("datasets", "c"), {"key": "k", "file": "c.csv"}
    )
    for name, entry in (("a", {"file": "x.csv"}), ("a", None), ("c", {"key": "k"})):
        with pytest.raises(LayoutError):
            rewritten(text, ("datasets", name), entry)


texts = st.text(max_size=8) | st.sampled_from(["a", "b", "x\ny\n", "x\n  # y", "null", "- a", "a #b"])
keys = st.sampled_from([*P, "a", "acceptance", "columns", "two words", "0"])
values = st.recursive(
    texts, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=6
)


@settings(max_examples=150)
@given(st.sampled_from("pqr"), st.lists(st.dictionaries(keys, values, max_size=4), min_size=2, max_size=2))
def test_any_entry_can_become_any_other_and_the_rest_stays(name, entries):
    text = TEXT
    for entry in entries:
        text = rewritten(text, ("processes", name), entry)
        assert parsed(text) == {"name": "x", "processes": parsed(TEXT)["processes"] | {name: entry}}
    assert all(f"# {word}" in text for word in ("top", "section", "above", "entry", "other", "last"))
