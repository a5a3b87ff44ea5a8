import re

import pytest

from mspp_dagster.errors import StorageError
from mspp_dagster.storage.store import Store
from tests.site import REPOSITORY

DATABASE = "postgresql://mspp:hidden@127.0.0.1:1/mspp"
BROKER = "redis://:hidden@127.0.0.1:1/0"
KEYS = {"endpoint": "http://127.0.0.1:1", "access_key": "key", "secret_key": "hidden"}


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"broker": BROKER, "store": {"folder": "/mnt/x"}}, "cannot use SQLite"),
        ({"broker": BROKER, "repository": DATABASE}, "broker needs store"),
        ({"broker": "amqp://a:hidden@127.0.0.1"}, "write it like redis://"),
        ({"broker": "redis://:hidden/x@127.0.0.1"}, "write it like redis://"),
        ({"store": {"cache": "1GB"}}, "either folder or s3"),
        ({"store": {"folder": "x", "s3": "s3://bucket"}}, "either folder or s3"),
        ({"store": {"folder": "x", **KEYS}}, "endpoint is for s3"),
        ({"store": {"folder": ".mspp/data"}}, "cannot be in .mspp"),
        ({"store": {"folder": "x", "cache": "much"}}, "not an amount of disk space"),
        ({"store": {"s3": "s3://bucket", **KEYS, "aws_credentials": True}}, "either access_key"),
        ({"store": {"s3": "s3://key:hidden@bucket", **KEYS}}, "like s3://bucket/folder"),
        ({"store": {"s3": "s3://bucket/../other", **KEYS}}, "like s3://bucket/folder"),
        ({"store": {"s3": "s3://bucket", **KEYS, "endpoint": "http://a:hidden@127.0.0.1"}}, "without a user"),
    ],
)
def test_what_cannot_work_is_refused_without_repeating_a_secret(folder, settings, told):
    folder.model("name: a", **settings)
    done = folder.cli("validate")
    assert (done.code, told in done.err, "hidden" in done.err) == (2, True, False), done.err


def test_the_secrets_are_kept_out_of_logs(folder):
    store = {"s3": "s3://bucket", **KEYS, "secret_key": "one"}
    model = folder.model(
        "name: a", repository=DATABASE, store=store, broker="redis://:two@127.0.0.1:1"
    ).model()
    assert model.passwords == {"hidden", "one", "two"}
    assert "'one'" not in repr(model.settings)


@pytest.mark.parametrize("name", ["../x", "/etc/x", "a/../../x", "a\\x"])
def test_a_name_cannot_lead_out_of_the_store(folder, name):
    with pytest.raises(StorageError, match="cannot be the name"):
        Store(folder.root).put(name, folder.write("x", ""))


def test_a_worker_says_why_it_cannot_start(folder, postgres, tmp_path):
    def refusal(state):
        return folder.spawn("worker", "--state", state).communicate(timeout=120)[1]

    folder.model("name: a")
    assert "no settings.broker" in refusal(tmp_path / "state")
    assert "is in the project" in refusal(folder.root / "state")
    assert "holds other files" in refusal(tmp_path)
    folder.model("name: a", repository=postgres.new_database(), broker=BROKER, store={"folder": "."})
    told = refusal(tmp_path / "state")
    assert ("The broker cannot be used" in told, "hidden" in told, "Traceback" in told) == (
        True,
        False,
        False,
    )


def test_nothing_takes_the_local_folder_for_the_store():
    """On one machine the slip would go unnoticed."""
    slip = re.compile(r"\bStore\([\w.]+\)(?!\.folder)|\bRepository\(Store\(")
    package = REPOSITORY / "mspp_dagster"
    found = {path.name for path in package.rglob("*.py") if slip.search(path.read_text(encoding="utf-8"))}
    assert found <= {"opening.py", "last_good_model.py", "pending.py", "server.py"}
