import re
from fractions import Fraction

import pytest
from lxml import etree

from tests.dq.exchange.files import AIRCRAFT, read, schema, written


@pytest.fixture
def entry(tmp_path):
    return read((AIRCRAFT / "definition.xml").read_bytes(), tmp_path).entry


@pytest.mark.parametrize("path", sorted(AIRCRAFT.glob("*.xml")), ids=lambda path: path.name)
def test_each_message_is_valid_and_exports_the_same_after_an_import(path, entry, tmp_path):
    schema().assertValid(etree.parse(path))
    exported = written(read(path.read_bytes(), tmp_path, entry))
    assert written(read(exported, tmp_path, entry)) == exported


def test_the_metrics_use_every_rule_and_no_other(entry):
    metrics = " ".join(dimension.metric for dimension in entry.dimensions.values())
    assert set(re.findall(r"(\w+)\.[ft]", metrics)) == {name.replace(" ", "_") for name in entry.rules}


@pytest.mark.parametrize("day", [1, 2, 3])
def test_the_evaluations_give_the_values_in_the_readme(day, entry, tmp_path):
    totals = read((AIRCRAFT / f"evaluations-{day}.xml").read_bytes(), tmp_path, entry).evaluation.totals
    weights = {"Valid Aircrafts": Fraction("1.05"), "Valid Tail Numbers": Fraction("1.02")}
    invalid = sum(count.failed * weights.get(rule, 1) for rule, count in totals.items() if "Valid" in rule)
    failures = [totals["Compare Sum Status Hours"].failed, totals["Late Reported Status"].failed, invalid]
    [line] = re.findall(rf"^\| `evaluations-{day}.*", (AIRCRAFT / "README.md").read_text(), re.MULTILINE)
    stated = list(map(Fraction, re.findall(r"0\.\d+", line)))
    assert [1 - Fraction(failed, totals["Status Records"].total) for failed in failures] == stated
