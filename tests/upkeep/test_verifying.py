import pytest

from tests.upkeep.offices import execute, spoil


def test_each_stored_file_is_named_when_it_is_altered_or_gone(local):
    assert local.cli("verify").out == "No damage: 22 files and 10 versions.\n"
    for path in local.stored_files():
        name, content = f"{path.parent.name}/{path.name}", path.read_bytes()
        spoil(path)
        assert [one.file for one in local.project.verify().damage] == [name]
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
        local.root / ".mspp/data" / next(iter(one.files)) for one in local.project.versions("total", 2020)
    )
    new.unlink()
    new.write_bytes(old.read_bytes())
    for verb in ("show", "diff"):
        output = local.cli(verb, "total", "-p", 2020)
        assert (output.code, output.out, "no longer matches its checksum" in output.err) == (1, "", True)
