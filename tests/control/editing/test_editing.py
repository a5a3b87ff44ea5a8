import pytest

from mspp_dagster import Actor, ModelError, Project, RefusedError, UsageError
from mspp_dagster.project.last_good_model import GoodModelRecorder, working_model

MODEL = """
    # The survey.
    periods: {frequency: year, from: 2020, to: 2021}
    include: [part.yaml]
    datasets:
      sales: {file: "sales_{period}.csv"}  # delivered
      totals: {}
      shares: {}
      other: {periods: none, file: sales_2020.csv}
    processes:
      accept: {kind: virtual, reads: [totals], sets: {totals: {acceptance: accepted}}}
      archive: {kind: virtual, reads: [totals], sets: {totals: {acceptance: archival}}}
      share: {reads: [totals], writes: [shares], sql: share.sql}
"""
PART = """
    processes:
      total:  # by hand
        reads: [sales]
        writes: [totals]
        sql: SELECT sum(amount) AS amount FROM sales  # in euros
"""
DOUBLED = {"reads": ["sales"], "writes": ["totals"], "sql": "SELECT 2 * sum(amount) AS amount FROM sales"}


def build(site):
    for year in (2020, 2021):
        site.write(f"sales_{year}.csv", "amount\n1\n2\n")
    site.write("part.yaml", PART)
    site.write("share.sql", "FROM totals")
    project = site.model(MODEL)
    project.update()
    project.run("accept", "2020")
    return project


@pytest.fixture
def project(folder):
    return build(folder)


def told(proposal):
    return {
        f"{effect.dataset} {effect.period}": (effect.effect, effect.risks_approval)
        for effect in proposal.effects
    }


def test_a_proposal_tells_what_saving_then_does_in_the_file_where_the_entry_stands(site):
    project = build(site)
    top = (site.root / "mspp.yaml").read_bytes()
    with Project.open(site.root, actor=Actor("modeller")) as acting:
        editor = acting.editor
        proposal = editor.propose("processes", "total", DOUBLED)
        assert set(site.timeliness().values()) == {"current"}
        assert told(proposal) == {
            "shares 2020": ("probably_out_of_date", False),
            "shares 2021": ("probably_out_of_date", False),
            "totals 2020": ("out_of_date", True),
            "totals 2021": ("out_of_date", False),
        }
        editor.save(proposal, "Twice")
    stale = {name: state for name, state in site.timeliness().items() if state != "current"}
    assert stale == {name: effect for name, (effect, _) in told(proposal).items()}
    assert f"sql: {DOUBLED['sql']}  # in euros" in (site.root / "part.yaml").read_text()
    assert (site.root / "mspp.yaml").read_bytes() == top
    (entry,) = project.history(last=1)
    assert (entry.actor, entry.event) == ("modeller", "edited")
    assert entry.detail == {"file": "part.yaml", "entry": "process total", "comment": "Twice"}
    assert project.events.report("mspp").events


def test_the_archive_quality_periods_and_requirements_show_in_the_impact(project):
    project.run("archive", "2021")
    editor = project.editor
    assert told(editor.propose("processes", "total", DOUBLED))["totals 2021"] == ("held_back", False)
    assert editor.propose("datasets", "totals", {"title": "Totals"}).effects == []
    shorter = editor.propose_text("mspp.yaml", editor.text("mspp.yaml").replace("from: 2020", "from: 2021"))
    assert told(shorter)["totals 2020"] == ("dropped", True)
    subject = {"reads": ["sales"], "rules": {"positive": "amount > 0"}}
    subject["dimensions"] = {"v": {"metric": "positive.failed", "assess": {"normal": [0, 0]}}}
    assert told(editor.propose("quality", "s", subject, new=True))["sales 2020"] == ("reassessed", False)
    share = editor.outline.entry("processes", "share").value
    (gate,) = editor.propose(
        "processes", "share", share | {"requires": {"totals": {"acceptance": ["accepted"]}}}
    ).gates
    assert (gate.process, gate.period, gate.opens) == ("share", "2021", False)
    assert (
        told(editor.propose_text("share.sql", "SELECT 1 AS a FROM totals"))["shares 2020"][0] == "out_of_date"
    )


@pytest.mark.parametrize(
    ("section", "name", "entry", "message"),
    [
        ("processes", "total", DOUBLED | {"reads": ["sale"]}, 'Did you mean "sales"'),
        ("processes", "total", DOUBLED | {"sql": "SELECT * FROM elsewhere"}, "elsewhere"),
        ("processes", "total", None, "totals"),
        ("datasets", "sales", None, "sales"),
    ],
)
def test_a_model_that_works_cannot_be_broken(project, section, name, entry, message):
    editor = project.editor
    proposal = editor.propose(section, name, entry)
    with pytest.raises(ModelError, match=message):
        editor.save(proposal)
    assert (proposal.can_be_saved, project.validate().errors) == (False, [])


def test_a_process_and_its_target_come_and_go_together(folder, project):
    before, editor = (folder.root / "mspp.yaml").read_text(), project.editor
    copy = {"reads": ["sales"], "writes": ["copies"], "sql": "FROM sales"}
    editor.save(editor.propose("processes", "copy", copy, new=True))
    assert len(project.update().ran) == 2
    editor = project.editor
    editor.save(proposal := editor.propose("processes", "copy", None))
    assert (told(proposal)["copies 2020"], (folder.root / "mspp.yaml").read_text()) == (
        ("dropped", False),
        before,
    )


def test_editing_a_check_shows_the_acceptance_that_it_gave(folder, project):
    folder.write("checks.py", "def run(ctx): pass\ndef other(ctx): pass\n")
    check = {"reads": ["shares"], "python": "checks:run", "sets": {"shares": {"acceptance": "accepted"}}}
    project.editor.save(project.editor.propose("processes", "check", check, new=True))
    project.update()
    proposal = project.editor.propose("processes", "check", check | {"python": "checks:other"})
    assert told(proposal) == {"shares 2020": ("unapproved", True), "shares 2021": ("unapproved", True)}


def test_proposing_a_rename_moves_no_history(project):
    editor, entries = project.editor, project.history()
    text = editor.text("mspp.yaml").replace("other: {", "spare: {renamed_from: other, ")
    proposal = editor.propose_text("mspp.yaml", text)
    assert (project.history(), proposal.effects, proposal.can_be_saved) == (entries, None, True)
    assert "moves the history of other to spare" in proposal.warnings[0].message


def test_nothing_is_saved_over_a_change_made_meanwhile(folder, project):
    editor = project.editor
    proposal = editor.propose("processes", "total", DOUBLED)
    folder.edit("# by hand", "# by another hand", "part.yaml")
    with pytest.raises(RefusedError, match="meanwhile"):
        editor.save(proposal)
    with pytest.raises(RefusedError, match="since you opened"):
        project.editor.propose("processes", "total", DOUBLED, seen=proposal.file_digest)
    assert "2 *" not in (folder.root / "part.yaml").read_text()
    assert "edited" not in {event.event for event in project.history()}


def test_an_edit_that_the_journal_cannot_take_is_undone(folder, project, monkeypatch):
    editor, before = project.editor, (folder.root / "part.yaml").read_bytes()
    monkeypatch.setattr("mspp_dagster.work.journal.changes.Changes.write", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        editor.save(editor.propose("processes", "total", DOUBLED))
    assert (folder.root / "part.yaml").read_bytes() == before


@pytest.mark.parametrize("was_served", [False, True])
def test_a_model_with_several_broken_files_is_mended_one_by_one(folder, project, was_served):
    if was_served:
        working_model(folder.root)
    sound = {name: project.editor.text(name) for name in ("mspp.yaml", "part.yaml", "share.sql")}
    for name in sound:
        folder.write(name, "a: [")
    for name, text in sound.items():
        editor = project.editor
        assert [error.file for error in editor.validation.errors] == [name]
        editor.save(proposal := editor.propose_text(name, text))
    assert (project.validate().errors, proposal.effects) == ([], [] if was_served else None)
    assert [event.detail["file"] for event in project.history(last=3)] == list(sound)


@pytest.mark.parametrize("in_the_editor", [False, True])
def test_mending_a_model_is_compared_with_its_latest_sound_state(folder, project, in_the_editor):
    recorder = GoodModelRecorder(working_model(folder.root)[0])
    first = project.editor.text("part.yaml")
    doubled = first.replace("SELECT", "SELECT 2 *")
    if in_the_editor:
        project.editor.save(project.editor.propose_text("part.yaml", doubled))
    else:
        folder.write("part.yaml", doubled)
        recorder.follow()
    project.update()
    folder.write("part.yaml", "a: [")
    recorder.follow()
    assert project.editor.propose_text("part.yaml", doubled).effects == []
    assert told(project.editor.propose_text("part.yaml", first))["totals 2020"][0] == "out_of_date"


def test_an_entry_that_one_person_removes_and_another_changes_is_a_conflict(project):
    base = project.editor.outline.entry("datasets", "other").value
    project.editor.save(project.editor.propose("datasets", "other", None, base=base))
    edit = "datasets", "other", base | {"title": "Other"}
    with pytest.raises(RefusedError, match="is now nothing") as refusal:
        project.editor.propose(*edit, base=base)
    project.editor.save(project.editor.propose(*edit, base=base, overrule=refusal.value.digest))
    with pytest.raises(RefusedError, match="yours is nothing"):
        project.editor.propose("datasets", "other", None, base=base)


def test_only_files_of_the_model_can_be_read_or_written(project):
    assert project.editor.files == ["mspp.yaml", "part.yaml", "share.sql"]
    for name in ("sales_2020.csv", "../x.yaml", ".mspp/repository.db"):
        with pytest.raises(UsageError, match="not a file of the model"):
            project.editor.propose_text(name, "")
        with pytest.raises(UsageError, match="not a YAML file of the model"):
            project.editor.propose("datasets", "n", {}, new=True, file=name)


def test_letters_in_another_encoding_are_not_lost_unnoticed(folder, project):
    (folder.root / "part.yaml").write_bytes(
        ("# Łódź\r\n" + project.editor.text("part.yaml")).encode("cp1250")
    )
    editor = project.editor
    with pytest.raises(UsageError, match="not UTF-8"):
        editor.propose_text("part.yaml", editor.text("part.yaml"))
    editor.save(editor.propose_text("part.yaml", "# Łódź\n" + PART))
    assert (folder.root / "part.yaml").read_bytes().startswith("# Łódź\r\n\r\n".encode())
