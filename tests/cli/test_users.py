import io

PASSWORD = "a long enough password"


def test_users_are_added_changed_and_removed_on_the_record(site, monkeypatch):
    site.model("datasets: {a: {file: a.csv}}", console={"roles": {"auditor": ["view", "records"]}})
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\n"))
    assert site.cli("user", "add", "Clerk", "--role", "auditor").code == 0
    token = site.cli("user", "token", "clerk", "--label", "nightly").out.strip()
    assert site.cli("user", "list", "--json").json == [
        {"name": "clerk", "roles": ["auditor"], "rights": ["records", "view"], "tokens": ["nightly"]}
    ]
    users = site.project.users
    assert (users.holder_of(token).name, users.log_in("clerk", "wrong")) == ("clerk", None)
    assert users.log_in("clerk", PASSWORD)
    stored = b"".join(path.read_bytes() for path in (site.root / ".mspp").glob("repository.db*"))
    assert token.encode() not in stored
    assert PASSWORD.encode() not in stored

    assert (
        site.cli("user", "set", "clerk", "--role", "operator,approver").out
        == "Changed clerk: approver, operator.\n"
    )
    assert site.cli("user", "remove", "clerk").code == 0
    assert users.holder_of(token) is None
    changes = [event.detail["change"] for event in site.project.history()]
    assert changes == ["added", "given a token", "given roles", "removed"]


def test_slips_are_named(folder, monkeypatch):
    folder.model("datasets: {a: {file: a.csv}}").users.add("clerk", ["viewer"])
    monkeypatch.setattr("sys.stdin", io.StringIO("short\n"))
    for arguments, message in [
        (["add", "other"], "A password needs 10"),
        (["add", "CLERK", "--no-password"], "There is a user clerk already"),
        (["add", "a b", "--no-password"], "cannot name a user"),
        (["set", "clerk", "--role", "aprover"], 'Did you mean "approver"'),
        (["token", "clark"], 'Did you mean "clerk"'),
        (["revoke", "clerk"], 'has no token "default"'),
    ]:
        output = folder.cli("user", *arguments)
        assert (output.code, message in output.err) == (2, True)
