"""run_results.json as an evaluation in which each test is one record, which passed or failed.

dbt's `failures` cannot serve as a count of violations. It comes with no total, `unique` and `accepted_values`
count distinct values, and a test that stays under its threshold reports 0.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mspp_dagster.dq.assessment.evaluations import CELL, RECORD, RULE, Count, Evaluation
from mspp_dagster.dq.exchange.dbt.artifacts import DbtManifest, DbtResult, RunResults, loaded
from mspp_dagster.dq.exchange.dbt.subjects import follows_tests, rule_name, with_tests
from mspp_dagster.dq.exchange.digests import digest
from mspp_dagster.dq.exchange.names import MessagePlace, SubjectNames, checked_name
from mspp_dagster.dq.messages.kinds import (
    DefinitionMessage,
    EvaluationMessage,
    Known,
    MessageHeader,
    QualityMessage,
)
from mspp_dagster.formats.readers.delivery import shown

_VERDICTS = ("pass", "fail", "warn", "error", "skipped")


def read_run_results(path: Path, folder: Path, known: Known, subject: str | None) -> list[QualityMessage]:
    """The messages that a dbt run comes to: its evaluation, after any definition that it needs."""
    source = MessagePlace(path.name)
    run = loaded(path, RunResults, "run_results.json")
    results = _test_results(run, source)
    if subject is None:
        raise source.error("dbt's results do not say which subject they are about. Name it with --subject.")
    beside = path.with_name("manifest.json")
    manifest = loaded(beside, DbtManifest, "manifest.json") if beside.is_file() else None
    time = run.metadata.generated_at
    time, initiator = (
        time if time.tzinfo else time.replace(tzinfo=UTC),
        f"dbt {run.metadata.dbt_version}".strip(),
    )

    messages: list[QualityMessage] = []
    names = {
        test.unique_id: checked_name(_name(test.unique_id, manifest), "test", source) for test in results
    }
    entry = known(checked_name(subject, "subject", source))
    if entry is None or follows_tests(entry):
        tests = {rule_name(name): _description(key, name, manifest) for key, name in names.items()}
        if (changed := with_tests(entry, tests, _existing(run, manifest))) != entry:
            header = MessageHeader(time, initiator, "update" if entry else "create")
            messages.append(DefinitionMessage(header, subject, source.place, changed))
        entry = changed

    rules = SubjectNames("rule", entry.rules, subject)
    by_rule: dict[str, list[DbtResult]] = {}
    for result in results:
        name = names[result.unique_id]
        if rule := rules.find(name) or rules.find(rule_name(name)):
            by_rule.setdefault(rule, []).append(result)
    if not by_rule:
        example = shown(rule_name(names[results[0].unique_id]))
        raise source.error(
            f"no test is a rule of {shown(subject)}. Give its rules the tests' names, such as {example}."
        )
    failed = [(rule, test) for rule, ones in by_rule.items() for test in ones if test.status != "pass"]
    evaluation = _evaluation(by_rule, failed, folder)
    details = sorted(test.model_dump_json() for _, test in failed)
    summary = digest(subject, None, evaluation.totals, details)
    return [
        *messages,
        EvaluationMessage(MessageHeader(time, initiator), subject, source.place, None, evaluation, summary),
    ]


def _test_results(run: RunResults, source: MessagePlace) -> list[DbtResult]:
    if "/run-results/" not in run.metadata.dbt_schema_version:
        raise source.error("this is another of dbt's files. Import run_results.json.")
    for option in ("empty", "sample"):
        if run.args.get(option):
            raise source.error(f"dbt ran with --{option}, so its tests did not see the data. Run it without.")
    results = [result for result in run.results if result.unique_id.startswith("test.")]
    if not results or any(result.status not in _VERDICTS for result in results):
        raise source.error("dbt ran no tests. Import the file straight after `dbt test` or `dbt build`.")
    if len({result.unique_id for result in results}) < len(results):
        raise source.error("a test has two results. Import each run's file separately.")
    return results


def _name(key: str, manifest: DbtManifest | None) -> str:
    """The key is test.PACKAGE.NAME, with .HASH after it for a generic test."""
    return manifest.nodes[key].name if manifest and key in manifest.nodes else "".join(key.split(".")[2:3])


def _description(key: str, name: str, manifest: DbtManifest | None) -> str:
    node = manifest.nodes.get(key) if manifest else None
    return (node and node.description) or f"The dbt test {name} passes."


def _existing(run: RunResults, manifest: DbtManifest | None) -> list[str] | None:
    # Any later command of dbt writes the manifest again, perhaps for another branch.
    if manifest is None or manifest.metadata.invocation_id != run.metadata.invocation_id:
        return None
    return [rule_name(node.name) for key, node in manifest.nodes.items() if key.startswith("test.")]


def _evaluation(
    by_rule: Mapping[str, Sequence[DbtResult]], failed: Sequence[tuple[str, DbtResult]], folder: Path
) -> Evaluation:
    totals = {
        rule: Count(len(ones), sum(result.status != "pass" for result in ones))
        for rule, ones in by_rule.items()
    }
    if not failed:
        return Evaluation(totals)
    rules, results = zip(*failed, strict=True)
    keys = [result.unique_id for result in results]
    records = {
        RECORD: keys,
        "status": [result.status for result in results],
        "failures": pa.array(
            [None if result.failures is None else str(result.failures) for result in results], pa.string()
        ),
        "message": pa.array([result.message for result in results], pa.string()),
    }
    violations = {RULE: rules, CELL: pa.nulls(len(keys), pa.int64()), RECORD: keys}
    pq.write_table(pa.table(violations), folder / "violations.parquet")
    pq.write_table(pa.table(records), folder / "records.parquet")
    return Evaluation(totals, None, folder / "violations.parquet", folder / "records.parquet")
