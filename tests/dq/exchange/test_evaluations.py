import re
from datetime import date

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mspp_dagster.dq.assessment.evaluations import Count, Evaluation
from mspp_dagster.dq.exchange.dqme import records
from mspp_dagster.dq.messages.kinds import EvaluationMessage
from mspp_dagster.errors import UsageError
from tests.dq.exchange.files import HEADER, evaluations, read, rows, written
from tests.dq.exchange.subjects import TEXTS


def tally(total, failed, *violations, rule="filled", **scope):
    scopes = "".join(f'<Scope name="{name}" value="{value}"/>' for name, value in scope.items())
    listed = "".join(f'<Violation recordId="{key}"/>' for key in violations)
    counts = f'name="{rule}" recordCount="{total}" violations="{failed}"'
    return f"<BusinessRuleEvaluation {counts}>{listed}{scopes}</BusinessRuleEvaluation>"


def record(key, **fields):
    elements = "".join(f'<Element name="{name}" value="{value}"/>' for name, value in fields.items())
    return f'<Record recordId="{key}">{elements}</Record>'


LINES = [
    tally(10, 2, "r1", "r2", rule="known_code", REGION=" N", age_group="0-14"),
    tally(5, 0, rule="KNOWN CODE", region="N", age_group="0-14"),
    tally(15, 1, "r1"),
    record("r1", code="x", n="1"),
    record("r9", late="y"),
]


def test_counts_violations_and_records_take_the_subjects_spelling(tmp_path):
    found = read(evaluations(*LINES), tmp_path).evaluation
    assert found.totals == {"Known Code": Count(15, 2), "filled": Count(15, 1)}
    assert pq.read_schema(found.counts).names == [
        "_rule",
        "_cell",
        "_total",
        "_failed",
        "region",
        "Age Group",
    ]
    assert rows(found.counts) == [
        ("Known Code", 0, 10, 2, " N", "0-14"),
        ("Known Code", 1, 5, 0, "N", "0-14"),
    ]
    assert rows(found.violations) == [
        ("Known Code", 0, "r1"),
        ("Known Code", 0, "r2"),
        ("filled", None, "r1"),
    ]
    assert rows(found.records) == [("r1", "x", "1", None), ("r9", None, None, "y")]
    assert len(list(found.counts.parent.iterdir())) == 3


def test_the_digest_follows_content_alone(tmp_path):
    xml = evaluations(*LINES)
    first = read(xml, tmp_path)
    shuffled = evaluations(*LINES[::-1], change="update").replace("http:", "https:").replace("><", ">\n <")
    assert read(shuffled, tmp_path).digest == read(written(first), tmp_path).digest == first.digest
    changes = [
        ('"5"', '"6"'),
        ('"r2"', '"r3"'),
        ('"y"', '"z"'),
        ('" N"', '" M"'),
        ('"s"', '"s" period="2024"'),
    ]
    digests = {read(xml.replace(*change), tmp_path).digest for change in changes}
    assert len(digests - {first.digest}) == len(changes)


def test_a_consistent_total_beside_its_cells_counts_once(tmp_path):
    lines = [tally(9, 3, "a", "c"), tally(4, 1, "a", region="N"), tally(5, 2, "b", region="S")]
    message = read(evaluations(*lines), tmp_path)
    assert message.evaluation.totals == {"filled": Count(9, 3)}
    assert rows(message.evaluation.violations) == [
        ("filled", None, "c"),
        ("filled", 0, "a"),
        ("filled", 1, "b"),
    ]
    assert b"Age Group" not in written(message)
    assert read(written(message), tmp_path).digest == message.digest


def test_different_scopes_are_added_when_they_share_no_record(tmp_path):
    xml = evaluations(tally(4, 1, region="N", age_group="1"), tally(5, 2, region="S"))
    assert read(xml, tmp_path).evaluation.totals == {"filled": Count(9, 3)}


def test_fields_that_clash_are_numbered_and_exported_as_they_came(tmp_path):
    message = read(evaluations(tally(1, 1), record("r", _record="1", a="2", A="3", a_2="4")), tmp_path)
    stored = duckdb.read_parquet(str(message.evaluation.records))
    assert (stored.columns, stored.fetchall()) == (
        ["_record", "_record_2", "a", "A_3", "a_2"],
        [tuple("r1234")],
    )
    assert re.findall(r'Element name="(\w+)"', written(message).decode()) == ["_record", "a", "A", "a_2"]


def test_batches_join_up_and_a_repeated_record_is_kept_once(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BATCH", 2)
    lines = [record(1, a=1), record(2, a=2), record(1, a=1), record(2, a=2), record(3, b=3)]
    found = read(evaluations(tally(1, 1), *lines), tmp_path).evaluation
    assert rows(found.records) == [("1", "1", None), ("2", "2", None), ("3", None, "3")]


def test_typed_values_are_exported_as_text(tmp_path):
    pq.write_table(
        pa.table({"_record": ["1"], "day": [date(2024, 3, 1)], "n": [0.1]}), tmp_path / "r.parquet"
    )
    evaluation = Evaluation({"filled": Count(2, 1)}, records=tmp_path / "r.parquet")
    back = read(written(EvaluationMessage(HEADER, "s", "", "2024-Q1", evaluation)), tmp_path)
    assert (back.period, rows(back.evaluation.records)) == ("2024-Q1", [("1", "2024-03-01", "0.1")])


def test_only_a_message_that_deletes_may_be_empty(tmp_path):
    assert read(evaluations(change="delete"), tmp_path).evaluation == Evaluation({})
    with pytest.raises(UsageError, match="line 2: there is no BusinessRuleEvaluation"):
        read(evaluations(), tmp_path)


VALUES = st.none() | TEXTS


@settings(max_examples=15)
@given(
    cells=st.dictionaries(st.tuples(VALUES, VALUES), st.integers(0, 10**12), min_size=1, max_size=4),
    kept=st.dictionaries(TEXTS, VALUES, min_size=1, max_size=3),
)
def test_an_evaluation_survives_a_round_trip(cells, kept, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trip")

    def stored(name, columns, content):
        pq.write_table(pa.table(list(zip(*content, strict=True)), names=columns), folder / name)
        return folder / name

    counts = [("filled", n, passed + 3, 3, *cell) for n, (cell, passed) in enumerate(cells.items())]
    evaluation = Evaluation(
        {"filled": Count(sum(row[2] for row in counts), 3 * len(counts)), "Known Code": Count(0, 0)},
        stored("c", ["_rule", "_cell", "_total", "_failed", "region", "Age Group"], counts),
        stored("v", ["_rule", "_cell", "_record"], [("filled", len(counts) - 1, key) for key in kept]),
        stored("r", ["_record", "value"], kept.items()),
    )
    back = read(written(EvaluationMessage(HEADER, "s", "", None, evaluation)), folder).evaluation
    assert back.totals == evaluation.totals
    assert [row[2:] for row in rows(back.counts)] == [row[2:] for row in counts]
    assert rows(back.violations) == [("filled", rows(back.counts)[-1][1], key) for key in kept]
    assert rows(back.records) == list(kept.items())


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([tally(3, 4)], "3: there are 4 violations in 3 records"),
        ([tally(3, 1, "r" * 10_001)], "3: the recordId is longer"),
        ([tally(3, -1)], '3: violations is "-1"'),
        ([tally("1.000", 0)], '3: recordCount is "1.000"'),
        ([tally(10**16, 0)], "3: recordCount"),
        ([tally(10**15, 0, region="N"), tally(1, 0, region="S")], "4: .* in all"),
        ([tally(3, 1, "a", "b")], "3: it counts 1 violations, but lists more"),
        ([tally(3, 1, "a"), tally(3, 1, "b", region="N")], "3: .* but lists 2"),
        ([tally(3, 1, rule="filed")], '3: "filed" is not a rule of "s". Did you mean "filled"'),
        ([tally(3, 1, regio="N")], '3: .* Did you mean "region"'),
        ([tally(3, 1, region="N", REGION="S")], "3: the scope .* twice"),
        ([tally(3, 1), tally(3, 1)], "4: .* on line 3 too"),
        ([tally(3, 1, region="N"), tally(2, 1, region="N")], "4: .* on line 3 too"),
        ([tally(3, 1, region="N"), tally(3, 1, age_group="1")], "4: .* counted twice"),
        ([tally(3, 1, region="N"), tally(2, 1, region="N", age_group="1")], "4: .* counted twice"),
        ([tally(4, 1), tally(3, 1, region="N")], "3: .* add up to 1 in 3"),
        ([tally(3, 1), record("r", a=1), record("r", a=2)], "5: .* other values on line 4"),
        ([record("r", a=1, b=2).replace('"b"', '"a"')], '3: .* field "a" twice'),
        ([record("r", **{f"f{n}": 1 for n in range(2001)})], "3: .* 2,000 fields"),
    ],
)
def test_counts_that_cannot_be_trusted_are_refused_with_their_line(lines, said, tmp_path):
    with pytest.raises(UsageError, match=f"^m.xml, line {said}"):
        read(evaluations(*lines), tmp_path)
