import random

import pytest

from mspp_dagster.control.editing.merging import EditConflictError, merged_entry, merged_text
from mspp_dagster.model.yaml.rewriting import parsed


def merge(section, *sides):
    return merged_entry(section, *(parsed(side) for side in sides))


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "wanted"),
    [
        ("columns: {a: text}", "columns: {a: text, till: text}", "columns: {a: text, vat: number}",
         "columns: {a: text, vat: number, till: text}"),
        ("{}", "columns: {till: text}", "columns: {vat: number}", "columns: {till: text, vat: number}"),
        ("columns: {a: text}", "{}", "columns: {a: text, vat: number}", "columns: {vat: number}"),
        ("columns: {a: text}", "columns: {a: date}", "columns: {a: {type: text, description: D}}",
         "columns: {a: {type: date, description: D}}"),
        ("columns: {a: text, b: text}", "columns: {b: text, a: text}", "columns: {a: date, b: text}",
         "columns: {b: text, a: date}"),
        ("reads: a", "reads: [a, b]", "reads: [a, c]", "reads: [a, c, b]"),
        ("reads: [a, b]", "reads: [z, b]", "reads: [a, b, c]", "reads: [z, b, c]"),
        ("reads: [a]", "reads: [a, c]", "reads: [z]", "reads: [z, c]"),
        ("{}", "requires: {a: {quality: normal}}", "requires: {a: {acceptance: accepted}}",
         "requires: {a: {quality: normal, acceptance: accepted}}"),
        ("title: A", "title: B", "{title: B, group: g}", "{title: B, group: g}"),
    ],
)  # fmt: skip
def test_changes_to_different_values_both_stay(base, mine, theirs, wanted):
    merged = merge("quality", base, mine, theirs)
    assert (repr(merged.value), merged.conflicts) == (repr(parsed(wanted)), [])


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "place"),
    [
        ("title: A", "title: B", "title: C", "title"),
        ("title: A", "{}", "title: C", "title"),
        ("key: a", "key: [a, b]", "key: [a, c]", "key"),
        ("columns: {reads: text}", "columns: {reads: date}", "columns: {reads: number}",
         "columns / reads / type"),
        ("columns: {a: text}", "{}", "columns: {a: {type: text, description: D}}", "columns / a"),
        ("reads: [a, b@-1]", "reads: [a, b@-2]", "reads: [a, b@-3]", "reads"),
        ("{}", "reads: a", "reads: b", "reads"),
        ("requires: {a: {s: [x, y]}}", "requires: {a: {s: x}}", "requires: {a: {s: y}}", "requires / a / s"),
        ("{}", "requires: {a: {s: x}}", "requires: {a: {s: [x, y]}}", "requires / a / s"),
    ],
)  # fmt: skip
def test_two_changes_to_one_value_conflict(base, mine, theirs, place):
    assert [conflict.place for conflict in merge("quality", base, mine, theirs).conflicts] == [place]


def test_only_the_conflict_that_was_seen_can_be_overruled():
    merged = merge("datasets", "title: A", "title: B", "{title: C, group: g}")
    with pytest.raises(EditConflictError, match="title: it was A, is now C, and yours is B") as refusal:
        merged.settled("dataset d", "")
    assert merged.settled("dataset d", refusal.value.digest) == {"title": "B", "group": "g"}
    with pytest.raises(EditConflictError):
        merge("datasets", "title: A", "title: B", "title: D").settled("dataset d", refusal.value.digest)


def test_a_merge_of_texts_without_conflict_undoes_no_change_of_either_side():
    chance, base, clean = random.Random(1), [f"line {number}" for number in range(20)], 0

    def edited(mark):
        lines = list(base)
        for number in range(2):
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(3)] = [f"{mark} {number}"][: chance.randrange(2)]
        return lines

    for _ in range(500):
        mine, theirs = edited("mine"), edited("theirs")
        merged = merged_text(*map("\n".join, (base, mine, theirs)))
        if not merged.conflicts:
            clean += 1
            wanted = set(mine) & set(theirs) | {*mine, *theirs} - set(base)
            assert sorted(merged.value.split("\n")) == sorted(wanted)
    assert 250 < clean < 500
