import shutil
from datetime import timedelta

import pytest

from mspp_dagster.storage import store
from tests.upkeep.offices import execute, spoil


def test_each_stored_file_is_named_when_it_is_altered_or_gone(local):
    assert local.cli("verify").out == "No damage: 22 files and 10 versions.\n"
    for path in local.stored_files():
        name, content = f"{path.parent.name}/{path.name}", path.read_bytes()
        spoil(path)
        assert [damage.file for damage in local.project.verify().damage] == [name]
        path.unlink()
        output = local.cli("verify")
        assert (output.code, f"its file is missing ({name})" in output.out) == (1, True)
        path.write_bytes(content)


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        (
            "DELETE FROM mspp_versions WHERE dataset = 'total' AND version = 1",
            "(total, 2020, flash) of mspp_releases",
        ),
        (
            "DELETE FROM mspp_versions WHERE dataset = 'register' AND version = 1",
            "version 1 of register is missing",
        ),
        ("DELETE FROM mspp_heads WHERE dataset = 'total'", "its row of mspp_heads is missing"),
        ("UPDATE mspp_heads SET version = 1 WHERE dataset = 'total'", "later than the version in place"),
        ("DELETE FROM mspp_runs WHERE id = 21", "(returns, register, 2020) of mspp_linkage"),
        ("UPDATE mspp_recipes SET parts = replace(parts, 'sum(', 'max(')", "no longer matches its digest"),
        ("DELETE FROM mspp_corrections", "a correction that it applied is missing"),
        ("DELETE FROM mspp_subjects", "of mspp_assessments: its row of mspp_subjects"),
        ("DELETE FROM mspp_workflows", "of mspp_workflow_files"),
        ("UPDATE mspp_versions SET files = '{}' WHERE dataset = 'total'", "though it was released as flash"),
        ("UPDATE mspp_assessments SET parts = '[{' WHERE id = 2", "assessment 2 of raw_returns 2021"),
        ("UPDATE mspp_state SET last_run = 3", "fewer runs"),
    ],
)
def test_a_broken_reference_is_named(local, statement, named):
    execute(local, statement)
    output = local.cli("verify")
    assert (output.code, named in output.out) == (1, True)


def test_a_damaged_version_is_never_shown(local):
    old, new = (
        local.root / ".mspp/data" / next(iter(version.files))
        for version in local.project.versions("total", 2020)
    )
    new.unlink()
    new.write_bytes(old.read_bytes())
    for verb in ("show", "diff"):
        output = local.cli(verb, "total", "-p", 2020)
        assert (output.code, output.out, "no longer matches its checksum" in output.err) == (1, "", True)


USING = """
datasets: {rate: {}}
processes: {look_up: {writes: rate, python: "steps:look_up", uses: [declared.txt]}}
"""


def use_files(site, **texts):
    site.write(
        "steps.py",
        """
        import pandas as pd

        def look_up(ctx):
            return pd.DataFrame({"n": [len(open(name).read()) for name in ("declared.txt", "opened.txt")]})
        """,
    )
    for name, text in texts.items():
        site.write(f"{name}.txt", text)
    assert site.model(USING).update().failed == []


def test_the_lost_copy_of_a_used_file_is_named_and_can_be_mended(site, backup):
    use_files(site, declared="1", opened="22")
    site.project.backup(backup)
    shutil.rmtree(site.root / ".mspp/data/used.files")
    assert sorted(damage.what for damage in site.project.verify().damage) == [
        f"the copy of {name}.txt, which version 1 of rate used" for name in ("declared", "opened")
    ]
    assert (site.project.restore(backup, files=True).files, site.project.verify().ok) == (2, True)


def test_no_copy_is_missed_that_was_never_made_or_that_only_a_pruned_version_used(folder, monkeypatch):
    monkeypatch.setattr(store, "MAX_COPY", 2)
    use_files(folder, declared="1", opened="too large")
    (copy,) = (folder.root / ".mspp/data/used.files").iterdir()
    use_files(folder, declared="22", opened="larger still")
    folder.project.prune(older_than=timedelta(0))
    copy.unlink()
    assert folder.project.verify().ok
