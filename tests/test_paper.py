"""The usage example of the MSPP paper (Statistics Poland, 2018), paragraphs 18 to 30."""

Q1 = "2014-Q1"
EVENTS = ["births", "deaths", "migrations"]
RATES = ["birth_rates", "death_rates", "migration_rates"]

MODEL = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q1}
datasets:
  opening: {periods: none, file: opening.csv}
  births: {file: "births_{period}.csv"}
  deaths: {file: "deaths_{period}.csv"}
  migrations: {file: "migrations_{period}.csv"}
  balance: {periods: {from: 2013-Q4}}
  birth_rates: {}
  death_rates: {}
  migration_rates: {}
processes:
  collect_births: {kind: external, writes: [births]}
  collect_deaths: {kind: external, writes: [deaths]}
  collect_migrations: {kind: external, writes: [migrations]}
  open_balance: {periods: {to: 2013-Q4}, reads: [opening], writes: [balance], sql: FROM opening}
  prepare_balance:
    periods: {from: 2014-Q1}
    reads: [births, deaths, migrations, balance@-1 as previous]
    writes: [balance]
    sql: SELECT previous.n + births.n - deaths.n + migrations.n AS n FROM previous, births, deaths, migrations
  accept_balance: {kind: virtual, reads: [balance], sets: {balance: {acceptance: accepted}}}
  archive_balance:
    kind: virtual
    reads: [balance]
    requires: {balance: {acceptance: [accepted]}}
    sets: {balance: {acceptance: archival}}
  prepare_birth_rates: &rates
    reads: [births as events, balance]
    requires: {balance: {acceptance: [accepted, archival]}}
    writes: [birth_rates]
    sql: SELECT 1000 * events.n / balance.n AS rate FROM events, balance
  prepare_death_rates: {<<: *rates, reads: [deaths as events, balance], writes: [death_rates]}
  prepare_migration_rates: {<<: *rates, reads: [migrations as events, balance], writes: [migration_rates]}
"""


def test_the_papers_walkthrough(site):
    def done(*command):
        return site.cli(*command, "-p", Q1).code == 0

    def refusal(*command):
        output = site.cli(*command, "-p", Q1)
        assert output.code == 3
        return output.err

    def collect(events, count):
        assert done("start", f"collect_{events}")
        site.write(f"{events}_{Q1}.csv", f"n\n{count}\n")
        assert done("finish", f"collect_{events}")

    def not_current():
        return [dataset for dataset, timeliness in site.timeliness(Q1).items() if timeliness != "current"]

    site.model(MODEL)
    site.write("opening.csv", "n\n1000\n")
    site.cli("update")

    # 18. Only the balance for 2013-Q4 is current, and nothing but the collecting may start.
    assert site.status("balance", "2013-Q4").timeliness == "current"
    assert set(site.timeliness(Q1).values()) == {"out_of_date"}
    for process in ["prepare_balance", "accept_balance", "archive_balance", *(f"prepare_{r}" for r in RATES)]:
        assert "cannot run" in refusal("run", process)

    # 19. With births and deaths in, the balance still lacks migrations.
    collect("births", 30)
    collect("deaths", 20)
    assert not_current() == ["migrations", "balance", *RATES]
    assert "migrations 2014-Q1 is not built" in refusal("run", "prepare_balance")

    # 20. A long-term process is started, and cannot be started twice.
    assert done("start", "collect_migrations")
    assert "Next: mspp finish collect_migrations -p 2014-Q1" in refusal("start", "collect_migrations")
    assert "being written by collect_migrations" in refusal("run", "prepare_balance")

    # 21 and 22. Finishing it lets the balance be prepared.
    site.write(f"migrations_{Q1}.csv", "n\n5\n")
    assert done("finish", "collect_migrations")
    assert done("run", "prepare_balance")
    assert not_current() == RATES
    assert site.rows("balance", Q1) == [(1015,)]

    # 23 and 24. The indicators wait for the acceptance, and then everything is current.
    assert "balance 2014-Q1 is not accepted" in refusal("run", "prepare_birth_rates")
    assert done("run", "accept_balance")
    assert all(done("run", f"prepare_{rates}") for rates in RATES)
    assert not_current() == []

    # 25. Corrected deaths put the balance and all three indicators out of date.
    collect("deaths", 22)
    assert [name for name, state in site.timeliness(Q1).items() if state == "out_of_date"] == [
        "balance",
        *RATES,
    ]

    # 26. The balance must be prepared and accepted again.
    assert done("run", "prepare_balance")
    assert "balance 2014-Q1 is not accepted" in refusal("run", "prepare_death_rates")
    assert done("run", "accept_balance")

    # 27 and 28. It is archived, and the indicators are brought up to date.
    assert done("run", "archive_balance")
    assert all(done("run", f"prepare_{rates}") for rates in RATES)
    assert not_current() == []

    # 29. Corrected migrations now reach only their own indicator.
    collect("migrations", 9)
    assert not_current() == ["migration_rates"]

    # 30. Nothing collected affects the archived balance, and it cannot be prepared again.
    for events in EVENTS:
        collect(events, 99)
    balance = site.status("balance", Q1)
    assert (balance.timeliness, balance.acceptance, balance.held_back) == ("current", "archival", True)
    assert "balance 2014-Q1 is archival" in refusal("run", "prepare_balance", "--force")
    assert site.rows("balance", Q1) == [(1013,)]
