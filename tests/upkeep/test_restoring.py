"""What a restore does not take back: accounts, releases, and the way to undo it."""

import os
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from mspp_dagster import RefusedError
from tests.upkeep.offices import revise, tables
from tests.upkeep.test_renaming import rename_returns

PASSWORD = "a long enough password"


def test_going_back_keeps_todays_users_tokens_and_logins(office, backup):
    users = office.project.users
    for name in ("gone", "demoted", "careful"):
        users.add(name, ["analyst"], PASSWORD)
    ended = [users.new_token("gone"), users.new_token("careful"), users.log_in("demoted", PASSWORD)]
    standing = [users.new_token("demoted")]
    office.project.backup(backup)
    users.remove("gone")
    users.revoke("careful")
    users.log_out(ended[2])
    users.change("demoted", roles=["viewer"])
    users.change("careful", password=f"{PASSWORD}, anew")
    users.add("new", ["viewer"])
    standing += [users.new_token("new"), users.log_in("demoted", PASSWORD)]
    today, changes = users.all(), account_changes(office)

    assert office.project.restore(backup, replace=True).users_from_backup == []
    users = office.project.users
    assert (users.all(), account_changes(office)) == (today, changes)
    assert [users.holder_of(secret) for secret in ended] == [None] * 3
    assert [users.holder_of(secret).name for secret in standing] == ["demoted", "new", "demoted"]
    assert (users.log_in("careful", PASSWORD), office.project.verify().ok) == (None, True)


def account_changes(site):
    return [(event.at, event.detail) for event in site.project.history() if event.event == "user"]


def test_undoing_a_restore_brings_no_user_back_either(local, backup):
    local.project.backup(backup)
    local.project.users.add("gone", ["analyst"])
    undo = local.project.restore(backup, replace=True).replaced
    local.project.users.remove("gone")
    local.project.restore(undo, replace=True)
    assert local.project.users.all() == []


def test_on_a_new_machine_users_and_tokens_come_along_but_no_login(local, backup, elsewhere):
    users = local.project.users
    users.add("clerk", ["viewer"], PASSWORD)
    token, login = users.new_token("clerk"), users.log_in("clerk", PASSWORD)
    local.project.backup(backup)
    assert "as the backup has them: clerk" in elsewhere.cli("restore", backup).err
    users = elsewhere.project.users
    assert (users.holder_of(token).name, users.holder_of(login)) == ("clerk", None)


def test_a_standby_takes_over_what_a_later_backup_knows_of_users(local, backup, elsewhere):
    local.project.users.add("gone", ["analyst"])
    local.project.backup(backup)
    elsewhere.cli("restore", backup)
    elsewhere.project.users.add("caretaker", ["admin"])
    local.project.users.remove("gone")
    local.project.users.add("new", ["viewer"])
    local.project.backup(backup)
    assert elsewhere.project.restore(backup, replace=True).users_from_backup == ["new"]
    assert [user.name for user in elsewhere.project.users.all()] == ["caretaker", "new"]


@pytest.mark.parametrize(("own", "kept"), [([], ["clerk"]), (["chief"], ["chief"])])
def test_another_history_brings_its_users_only_where_there_are_none(local, backup, elsewhere, own, kept):
    local.project.users.add("clerk", ["viewer"])
    local.project.backup(backup)
    elsewhere.model("datasets: {a: {}}\nprocesses: {b: {writes: a, sql: SELECT 1 AS n}}").update()
    for name in own:
        elsewhere.project.users.add(name, ["admin"])
    elsewhere.project.restore(backup, replace=True)
    assert [user.name for user in elsewhere.project.users.all()] == kept


def test_going_back_past_a_release_must_be_asked_for(office, backup):
    office.project.backup(backup)
    assert office.project.run("flash", 2021).ran
    before = tables(office)
    refused = office.cli("restore", backup, "--replace")
    assert (refused.code, "1 release: flash of total 2021 (version 1" in refused.err) == (3, True)
    assert (office.cli("restore", backup, "--lose-releases").code, tables(office)) == (2, before)

    done = office.cli("restore", backup, "--replace", "--lose-releases", "--json").json
    assert [(lost["release"], lost["period"]) for lost in done["lost_releases"]] == [("flash", "2021")]
    assert "flash of total 2021" in office.project.history()[-1].detail["lost releases"]
    office.project.restore(done["replaced"], replace=True)
    assert tables(office) == before


def test_a_release_of_a_dataset_that_was_renamed_since_is_not_lost(local, backup):
    local.project.backup(backup)
    local.edit("total: {}", "sums: {renamed_from: total}")
    local.edit("writes: total", "writes: sums")
    local.edit("{total:", "{sums:")
    rename_returns(local)
    local.project.update()
    assert local.project.restore(backup, replace=True).lost_releases == []
    assert local.rows("sums", 2020, release="flash") == [(80,)]


def test_accounts_and_releases_are_salvaged_from_a_damaged_repository(local, backup):
    local.project.users.add("gone", ["analyst"])
    local.project.backup(backup)
    local.project.users.remove("gone")
    local.project.run("flash", 2021)
    local.close()
    with closing(sqlite3.connect(path := local.root / ".mspp/repository.db")) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'mspp_runs'").fetchone()
        (size,) = database.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"ruined" * 100)

    with pytest.raises(RefusedError, match="flash of total 2021"):
        local.project.restore(backup, replace=True)
    assert local.project.restore(backup, replace=True, lose_releases=True).replaced.suffix == ".db"
    assert (local.project.users.all(), local.project.verify().ok) == ([], True)


def visit(site, firm):
    events = site.write("more.csv", f"firm,step,at\n{firm},call,2020-05-01T10:00:00Z\n")
    site.project.events.load("visits", events)


def test_the_files_of_the_undo_copy_outlast_updates_loads_and_prunes(office, backup):
    revise(office, 5)
    office.project.backup(backup)
    revise(office, 7)
    visit(office, "A")
    before = tables(office)
    undo = office.project.restore(backup, replace=True).replaced

    def work_for_long(turnover):
        revise(office, turnover)
        for path in office.stored_files():
            os.utime(path, (0, 0))
        visit(office, "AB"[turnover % 2])
        return office.project.prune(older_than=timedelta(0), unnamed=True)

    assert [str(undo) in work_for_long(turnover).for_undoing for turnover in (9, 10)] == [True, True]
    redo = office.project.restore(undo, replace=True)
    assert (redo.damage, tables(office), office.project.verify().ok) == ([], before, True)

    for copy in undo.parent.iterdir():
        copy.unlink()
    assert work_for_long(11).files > 0
    assert office.project.verify().ok


def test_a_model_that_only_its_owner_could_read_comes_back_so(local, backup, elsewhere):
    (local.root / "mspp.yaml").chmod(0o600)
    local.project.backup(backup)
    elsewhere.cli("restore", backup)
    assert (elsewhere.root / "mspp.yaml").stat().st_mode & 0o777 == 0o600
