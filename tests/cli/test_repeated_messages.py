MODEL = """
periods: {frequency: month, from: 2024-01, to: 2024-06}
datasets: {made: {}, used: {}}
processes:
  make: {writes: made, sql: SELECT 1 AS n}
  approve: {kind: virtual, sets: {made: {acceptance: accepted}}}
  use: {reads: made, requires: {made: {acceptance: accepted}}, writes: used, sql: SELECT m FROM made}
"""


def test_a_trouble_that_many_periods_share_is_told_once_with_one_next_step(folder):
    folder.model(MODEL)
    assert (
        "use 2024-01 waits: made 2024-01 is not accepted.\n"
        "  Likewise in 5 more periods, up to 2024-06.\n"
        "  Next: mspp run approve -p 2024-01..2024-06\n"
    ) in folder.cli("update").out
    assert len(folder.cli("update", "--json").json["waiting"]) == 6

    folder.project.run("approve", "2024-03")
    assert "  Next: mspp run approve -p 2024-01\n" in folder.cli("update").out

    folder.project.run("approve", "2024")
    errors = folder.cli("update").err
    assert (errors.count("failed:"), errors.count("Likewise in 5 more periods")) == (1, 1)
