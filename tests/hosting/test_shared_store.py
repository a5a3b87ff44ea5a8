import os
import shutil
import time
from contextlib import closing, contextmanager

import pytest

from mspp_dagster.errors import StorageError
from mspp_dagster.project.cache import ProjectCache
from mspp_dagster.project.unattended import UnattendedProject
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.opening import open_store
from mspp_dagster.storage.shared import cache, mutex
from mspp_dagster.storage.store import STATE_VARIABLE
from tests.hosting.servers import SECRET_KEY, free_ports
from tests.site import Site, names

MODEL = """
periods: {frequency: year, from: 2020, to: 2021}
datasets:
  flow: {file: "flow_{period}.csv", columns: {id: text, n: integer}, key: [id]}
  total: {}
processes:
  add_up: {reads: [flow], writes: [total], python: "adding:add_up", uses: [factor.txt]}
quality:
  flows:
    reads: [flow]
    rules: {small: n < 5}
    dimensions: {accuracy: {metric: small.failed, assess: {normal: [0, 9], critical: [10, 99]}}}
workflows:
  visits: {log: {instance: visit, task: step, time: at}}
"""
ADDING = """
def add_up(ctx):
    return ctx.read("flow")[["n"]].sum().to_frame().T * int(open("factor.txt").read())
"""


def fill(site, **settings):
    site.write("adding.py", ADDING)
    site.write("factor.txt", "10")
    site.write("visits.csv", "visit,step,at\n1,in,2020-01-01 10:00\n1,out,2020-01-01 11:00\n")
    for year in (2020, 2021):
        site.write(f"flow_{year}.csv", "id,n\na,1\nb,7\n")
    site.model(MODEL, **settings)


def build(site):
    for command in [
        ("update",),
        ("correct", "flow", "-p", "2020", "--key", "id=a", "--set", "n=2", "--reason", "A typing slip"),
        ("update",),
        ("events", "load", "visits", site.root / "visits.csv"),
    ]:
        done = site.cli(*command)
        assert done.code == 0, done.err


def require_all_readable(site):
    assert site.rows("total", "2020") == [(90,)]
    assert [
        row["id"] for row in site.cli("dq", "violations", "flows", "small", "-p", "2020", "--json").json
    ] == ["b"]
    assert site.cli("events", "timeline", "visits", "1").code == 0
    site.write("factor.txt", "11")
    assert site.cli("reproduce", "total", "-p", "2020").code == 0
    site.write("factor.txt", "10")
    assert site.cli("verify").code == 0


on_both = pytest.mark.parametrize("place", ["folder", "s3"], indirect=True)


@pytest.fixture
def place(request, tmp_path):
    if getattr(request, "param", "s3") == "s3":
        return request.getfixturevalue("s3").new_store()
    (tmp_path / "mount").mkdir()
    return {"folder": str(tmp_path / "mount")}


@pytest.fixture
def office(tmp_path, postgres, place):
    with closing(Site(tmp_path / "project", postgres.new_database())) as site:
        fill(site, store=place, quiet="0s")
        yield site


@pytest.fixture
def elsewhere(office, tmp_path, monkeypatch):
    """The same project on a machine that has never seen it."""

    @contextmanager
    def machine(name="other"):
        with monkeypatch.context() as patch, closing(Site(office.root)) as site:
            patch.setenv("MSPP_PROJECT", str(office.root))
            patch.setenv(STATE_VARIABLE, str(tmp_path / name))
            yield site

    return machine


def store_of(site):
    return open_store(site.project.model())


def stored(site):
    return sorted(file.name for file in store_of(site).files())


@on_both
def test_every_kind_of_file_is_there_for_a_machine_that_built_none(office, elsewhere):
    build(office)
    subfolders = {"flow", "total", "quality.details", "uncorrected.data", "used.files", "events.visits"}
    assert {name.partition("/")[0] for name in stored(office)} == subfolders
    assert office.stored_files() == []
    shutil.rmtree(office.root / ".mspp")
    with elsewhere() as other:
        require_all_readable(other)
        assert other.project.update().ran == []
        with closing(ProjectCache(office.root)) as project_cache:
            assert project_cache.repository(project_cache.model()).is_used()
    assert not (office.root / ".mspp").exists()


def test_a_trial_and_a_failed_run_leave_nothing_in_the_store(office):
    office.project.update()
    before = store_of(office).files()
    office.write("flow_2020.csv", "id,n\na,3\n")
    office.write("factor.txt", "20")
    assert office.cli("update", "--trial").code == 0
    office.write("flow_2020.csv", "id,n\na,three\n")
    assert office.cli("update", "flow").code == 1
    assert store_of(office).files() == before


def test_no_version_is_named_while_the_store_is_away_and_automation_resumes(office, monkeypatch):
    office.project.update()
    office.write("flow_2020.csv", "id,n\na,3\n")

    def refuse(*_):
        raise StorageError("It is away.")

    with monkeypatch.context() as patch:
        patch.setattr(type(store_of(office)._backend), "put", refuse)
        (failed,) = office.project.update().failed
    assert failed.error == "It could not reach its storage. It is away. Version 1 is still in place."
    assert (office.status("flow", "2020").version, office.timeliness("2020")["flow"]) == (1, "out_of_date")
    assert "add_up 2020" in names(UnattendedProject(office.project.session()).catch_up().ran)


def test_a_damaged_copy_is_fetched_again_and_a_damaged_original_is_replaced_by_force(office, elsewhere):
    office.project.update()
    store, content = store_of(office), office.project.versions("flow", "2020")[0].content
    (name,), (copy,) = content.files, store.paths(content)
    copy.chmod(0o644)
    copy.write_bytes(b"damaged")
    assert not office.project.run("add_up", "2020", force=True).failed

    with elsewhere() as other:
        store_of(other).put(name, office.root / "factor.txt")
        assert (
            "no longer matches its checksum"
            in other.project.run("add_up", "2020", force=True).failed[0].error
        )
    assert office.cli("verify").code == 1
    office.project.run("load_flow", "2020", force=True)
    with elsewhere() as other:
        assert other.rows("flow", "2020") == [("a", 1), ("b", 7)]


def test_the_cache_keeps_its_limit_except_for_files_in_use(office, place, tmp_path):
    office.model(MODEL, store=place | {"cache": "1MB"}).update()
    store, kept = store_of(office), []
    for _ in range(4):
        (tmp_path / "new.bin").write_bytes(os.urandom(400_000))
        kept.append(store.keep(tmp_path / "new.bin", "some.files", 0))
    paths = [store.paths(content)[0] for content in kept]
    assert all(path.exists() for path in paths)

    for mark in store.data.glob("*/*.used"):
        os.utime(mark, (time.time() - 2 * cache.IN_USE_SECONDS,) * 2)
    store.keep_cached(kept[:1])
    (tmp_path / "new.bin").write_bytes(os.urandom(400_000))
    store.keep(tmp_path / "new.bin", "some.files", 0)
    assert [path.exists() for path in paths] == [True, False, False, False]
    assert all(map(store.is_intact, kept))


@on_both
def test_a_backup_restores_into_a_new_store_and_prune_removes_from_it(
    office, elsewhere, place, postgres, tmp_path
):
    build(office)
    assert office.cli("backup", tmp_path / "all.zip").code == 0
    before = stored(office)
    store_of(office).remove(before[0])
    assert before[0] in office.cli("verify", "--json").out
    assert office.cli("restore", tmp_path / "all.zip", "--files").code == 0
    assert stored(office) == before

    (tmp_path / "second").mkdir()
    second = place | ({"s3": place["s3"] + "-2"} if "s3" in place else {"folder": str(tmp_path / "second")})
    office.database = postgres.new_database()
    office.model(MODEL, store=second)
    done = office.cli("restore", tmp_path / "all.zip")
    assert (done.code, stored(office)) == (0, before), done.err
    assert office.cli("prune", "--older-than", "0").code == 0
    assert {name.partition(".")[0] for name in set(before) - set(stored(office))} >= {"total/2020"}
    with elsewhere() as other:
        require_all_readable(other)


@pytest.mark.parametrize(("place", "from_sqlite"), [("s3", True), ("folder", False)], indirect=["place"])
def test_a_project_moves_from_one_machine_to_a_shared_store(office, elsewhere, place, from_sqlite):
    database, office.database = office.database, None if from_sqlite else office.database
    office.model(MODEL)
    build(office)
    office.database = database
    office.model(MODEL, store=place)
    assert "mspp move" in office.cli("update").err
    done = office.cli("move")
    assert done.code == 0, done.err
    shutil.rmtree(office.root / ".mspp")
    with elsewhere() as other:
        require_all_readable(other)


def test_a_project_that_left_its_store_can_move_back(folder):
    (folder.root / "mount").mkdir()
    for number in (1, 2):
        model = f"datasets: {{one: {{}}}}\nprocesses: {{make: {{writes: one, sql: SELECT {number} AS n}}}}"
        folder.model(model).update()
        assert folder.model(model, store={"folder": "mount"}).move().files == 1
    assert (folder.rows("one"), folder.project.verify().ok) == ([(2,)], True)


def test_a_store_serves_one_repository(office, place, postgres, tmp_path):
    office.project.update()
    with closing(Site(tmp_path / "stranger", postgres.new_database())) as stranger:
        fill(stranger, store=place)
        assert "belongs to another repository" in stranger.cli("update").err


def test_an_empty_mount_point_is_not_taken_for_the_store(folder, tmp_path):
    (mount := tmp_path / "mount").mkdir()
    fill(folder, store={"folder": "../mount"})
    folder.project.update()
    mount.rename(tmp_path / "unmounted")
    mount.mkdir()
    folder.write("flow_2020.csv", "id,n\na,3\n")
    assert "Check that it is mounted" in folder.project.update().failed[0].error
    assert "that it is mounted" in folder.cli("verify").err
    assert list(mount.iterdir()) == []


@pytest.mark.parametrize("place", ["folder"], indirect=True)
def test_machines_take_turns_and_a_silent_one_loses_its_turn(office, elsewhere, monkeypatch):
    with elsewhere() as other:
        theirs = store_of(other)
    monkeypatch.setattr(mutex, "SILENCE_SECONDS", 1)
    with store_of(office).lock("mirror"):
        time.sleep(1.5)
        with theirs.lock("mirror", wait=False) as is_theirs:
            assert not is_theirs
    monkeypatch.setattr(mutex, "_keep_alive", lambda *_: None)
    with store_of(office).lock("mirror"), theirs.lock("mirror") as is_theirs:
        assert is_theirs


def test_a_file_of_several_parts_arrives_whole_and_can_be_touched(folder, s3, tmp_path):
    store = open_store(folder.model(MODEL, store=s3.new_store()).model())
    (large := tmp_path / "large").write_bytes(os.urandom(1 << 20) * 40)
    store.put("a/large", large)
    (before,) = store.files()
    time.sleep(1.1)
    store.touch("a/large")
    assert store.files()[0].modified > before.modified
    with store.fetch("a/large") as path, store.fetch("a/missing") as missing:
        assert (checksum(path), missing) == (checksum(large), None)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"secret_key": SECRET_KEY + "x"}, "access is denied"),
        ({"s3": "s3://absent/x"}, "the bucket does not exist"),
        ({"endpoint": None}, "Could not connect"),
    ],
)
def test_a_store_that_cannot_be_used_is_explained_without_its_key(folder, s3, change, told):
    closed = {"endpoint": f"http://127.0.0.1:{free_ports(1)[0]}"}
    fill(folder, store=s3.new_store() | (closed if "endpoint" in change else change))
    done = folder.cli("update")
    assert (done.code, told in done.err, SECRET_KEY in done.err) == (1, True, False), done.err


def test_aws_credentials_are_looked_for_only_when_asked(folder, s3, monkeypatch):
    place = s3.new_store()
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", place.pop("access_key"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", place.pop("secret_key"))
    fill(folder, store=place)
    assert folder.cli("update").code == 2
    fill(folder, store=place | {"aws_credentials": True})
    assert folder.cli("update").code == 0


def test_another_project_reads_from_the_store(office, tmp_path):
    office.project.update()
    shutil.rmtree(office.root / ".mspp")
    with closing(Site(tmp_path / "reader")) as reader:
        reader.model("""
            periods: {frequency: year, from: 2020, to: 2021}
            datasets: {total: {project: ../project}}
        """).update()
        assert reader.rows("total", "2021") == [(80,)]
