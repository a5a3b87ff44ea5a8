import shutil

import pytest

from tests.dq.messages.samples import AUDITED, OUTSIDE, definition, evaluation, measurement, message, values
from tests.dq.sites import deliver, fired, states, survey
from tests.site import REPOSITORY, Site, names
from tests.test_docs import blocks, shell

AIRCRAFT = REPOSITORY / "examples" / "aircraft"
NAME = "G081 TO REMIS AIRCRAFT STATUS COMPARISON"


def test_the_aircraft_example_fires_its_three_actions_once(site, mail_server):
    project = site.model(
        "name: aircraft", mail=mail_server.start().settings | {"allowed_domains": ["example.org"]}
    )
    files = sorted(AIRCRAFT.glob("[de]*.xml"), reverse=True)
    for _ in range(2):
        assert site.cli("dq", "import", *files).code == 0
    assert [(row.dimension, row.value, row.assessment, row.period) for row in project.dq.report()] == [
        ("precision", 0.9, "critical", None),
        ("timeliness", 0.73, "warning", None),
        ("accuracy", 0.65, "critical", None),
    ]
    assert [
        (action.dimension, action.start, action.end, action.type, action.delivered)
        for action in project.dq.actions()
    ] == [
        ("timeliness", "normal", "warning", "alert", True),
        ("precision", "warning", "critical", "email", True),
        ("accuracy", "warning", "critical", "report", True),
    ]
    assert (len(mail_server.received), len(list(site.root.glob("reports/*.html")))) == (1, 1)
    assert project.update().ran == []


def test_the_examples_own_commands_run_and_mail_nobody_outside_the_allowed_domains(tmp_path):
    root = shutil.copytree(AIRCRAFT, tmp_path / "aircraft")
    printed = shell("".join(blocks(root / "README.md", "sh")), root)
    assert "steward@example.org is outside settings.mail.allowed_domains" in printed


@pytest.mark.parametrize("kind", ["evaluations", "measurements"])
def test_what_one_project_exports_gives_the_same_assessments_in_another(folder, tmp_path, kind):
    survey(folder, bad=(0, 7, 1)).update()
    other = Site(tmp_path / "other")
    other.model("name: other")
    asked = [("definition",), (kind, "-p", "2024-02")]
    exported = [folder.cli("dq", "export", "sales", "--message", *question).out for question in asked]
    files = [other.write(f"{number}.xml", text) for number, text in enumerate(exported)]
    assert other.cli("dq", "import", *files).code == folder.cli("dq", "import", *files).code == 0
    assert [(row.period, row.value, row.assessment) for row in other.project.dq.report()] == [
        ("2024-02", 0.93, "warning")
    ]
    again = [other.cli("dq", "export", "Sales records", "--message", *question).out for question in asked]
    assert [text.replace('initiator="other"', 'initiator="project"') for text in again] == exported
    assert values(folder) == [1, 0.93, 0.99]
    if kind == "evaluations":
        assert other.project.dq.rules("Sales records", by="shop") == folder.project.dq.rules(
            "sales", "2024-02", by="shop"
        )
        assert len(other.project.dq.violations("Sales records", "code_known")) == 7
    other.close()


def test_a_series_is_ordered_by_its_times_and_a_late_message_is_only_history(site):
    project = site.model(OUTSIDE)
    project.dq.import_files(evaluation(site, 50, day=3), evaluation(site, 0, day=1))
    project.dq.import_files(evaluation(site, 1, day=2))
    assert (values(site), fired(site)) == (
        [0.5, None],
        [(None, "undefined", "normal"), (None, "normal", "critical")],
    )
    project.dq.import_files(measurement(site, "lineage", 1, day=4))
    assert (values(site), len(fired(site))) == ([0.5, 1], 2)
    project.dq.import_files(measurement(site, "accuracy", 0.95, day=5))
    assert (values(site), fired(site)[-1]) == ([0.95, 1], (None, "critical", "normal"))


def test_evaluations_can_be_updated_deleted_and_sent_again(site):
    project = site.model(OUTSIDE)
    first, second = evaluation(site, 0, day=1), evaluation(site, 50, day=2)
    project.dq.import_files(first, second)
    project.dq.import_files(evaluation(site, 5, day=2, action="update"))
    assert [message.stored for message in project.dq.import_files(second).messages] == [False]
    assert values(site)[0] == 0.95
    deletion = evaluation(site, None, day=2, action="delete")
    for _ in range(2):
        project.dq.import_files(deletion)
        assert values(site)[0] == 1
    project.dq.import_files(second)
    assert values(site)[0] == 0.5
    project.dq.import_files(deletion, evaluation(site, 0, day=1, action="delete"))
    assert values(site) == []


def test_messages_take_a_period_and_new_bands_judge_them_again(folder):
    project = folder.model(OUTSIDE)
    for period, failed in (("2024Q2", 15), ("2024-Q1", 0)):
        assert folder.cli("dq", "import", evaluation(folder, failed), "-p", period).code == 0
    assert [(row.period, row.assessment) for row in project.dq.report()[::2]] == [
        ("2024-Q1", "normal"),
        ("2024-Q2", "critical"),
    ]
    folder.edit("normal: [0.9, 1], critical: [0, 0.9]", "normal: [0.8, 1], critical: [0, 0.8]")
    assert len(project.update().ran) == 2
    assert fired(folder)[-1] == ("2024-Q2", "critical", "normal")


def test_an_evaluation_from_elsewhere_holds_for_the_version_that_was_in_place(site):
    project = survey(site, bad=(0,), more=AUDITED)
    site.edit("    rules:", "    rules:\n      audited: {english: It matches the paper log}")
    audit = evaluation(site, 0, rule="audited", subject="Sales records")
    assert "has no data yet" in site.cli("dq", "import", audit, "-p", "2024-01").err
    assert "add_up 2024-01" in names(project.update().waiting)
    assert "Give one with -p" in site.cli("dq", "import", audit).err
    project.dq.import_files(audit, period="2024-01")
    assert (states(site)[0], names(project.update().ran)) == ("normal", ["add_up 2024-01"])
    assert (
        site.cli("dq", "export", "sales", "--message", "evaluations").out.count("<BusinessRuleEvaluation ")
        == 3
    )

    deliver(site, "2024-01", bad=1)
    project.update()
    project.dq.import_files(audit, period="2024-01")
    assert states(site)[0] == "undefined"


def test_a_message_cannot_overrule_what_is_counted_here(folder):
    survey(folder, bad=(50,)).update()
    result = folder.cli(
        "dq", "import", evaluation(folder, 0, rule="code_known", subject="Sales records"), "-p", "2024-01"
    )
    assert ("is not used" in result.out, states(folder)[0]) == (True, "critical")
    assert (
        "a message cannot change that"
        in folder.cli("dq", "import", definition(folder, name="sales_records")).err
    )


def test_an_imported_sql_rule_judges_its_dataset_until_it_is_deleted(site):
    project = survey(site)
    project.update()
    created = definition(site)
    project.dq.import_files(created)
    assert (states(site), site.cli("run", "add_up", "--force").code) == (["critical"] * 3, 3)
    project.dq.import_files(definition(site, day=2, action="update", low="0.9"))
    project.dq.import_files(created)
    assert (states(site), {row.definition for row in project.dq.report("sent")}) == (["normal"] * 3, {2})
    project.dq.import_files(definition(site, day=3, action="delete"))
    assert [subject.subject for subject in project.dq.subjects()] == ["Sales records"]
    project.dq.import_files(created)
    assert values(site, "sent") == [0.9] * 3


@pytest.mark.parametrize(
    "sql",
    [
        "id IN (FROM read_csv('codes.csv'))",
        "code IN (FROM codes)",
        "true); DROP VIEW sales; SELECT (1",
        "{{ 1 + 1 }} = 2",
    ],
)
def test_an_imported_rule_reaches_only_its_own_tables_and_is_no_template(folder, sql):
    survey(folder).update()
    result = folder.cli("dq", "import", definition(folder, name="good"), definition(folder, sql))
    assert (result.code, "1.xml, line 2" in result.err) == (2, True)
    assert len(folder.project.dq.subjects()) == 1


def test_a_bad_message_is_refused_whole_with_the_rest_of_its_import(folder):
    folder.model(OUTSIDE)
    result = folder.cli("dq", "import", evaluation(folder, 0), evaluation(folder, 0, rule="boked"))
    assert (result.code, 'Did you mean "booked"' in result.err, values(folder)) == (2, True, [])


def test_definitions_go_through_a_workbook_to_another_project(folder, tmp_path):
    survey(folder)
    other = Site(tmp_path / "other")
    other.model("name: other")
    assert folder.cli("dq", "workbook", tmp_path / "subjects.xlsx").code == 0
    assert other.cli("dq", "import", tmp_path / "subjects.xlsx").code == 0
    assert (
        other.project.session().model.subjects["sales_records"].entry
        == folder.project.model().subjects["sales_records"].entry
    )
    other.close()


def test_a_metric_has_no_value_for_a_scope_by_which_one_of_its_rules_was_not_counted(folder):
    project = folder.model(
        OUTSIDE.replace("booked.total", "dated.total").replace("rules:", "scopes: [a, b]\n    rules:")
    )
    counts = "".join(
        f'<BusinessRuleEvaluation name="{rule}" recordCount="9" violations="0"><Scope name="{scope}" '
        f'value="x"/>'
        "</BusinessRuleEvaluation>"
        for rule, scope in (("booked", "b"), ("dated", "a"))
    )
    body = f'<BusinessRuleEvaluationSet subject="ledger">{counts}</BusinessRuleEvaluationSet>'
    project.dq.import_files(message(folder, "BusinessRuleEvaluationSet", body))
    assert [(row.scope, row.value) for row in project.dq.report(by="a")] == [({"a": "x"}, None)]
