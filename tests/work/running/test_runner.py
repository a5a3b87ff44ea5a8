import time

import pytest

from tests.site import names

ENDLESS = "SELECT sum(hash(i)) % 7 AS n FROM range(1000000000000) t(i)"


def test_one_failure_stops_only_what_depends_on_it(site):
    report = site.model("""
        datasets: {bad: {}, after_bad: {}, good: {}, after_good: {}}
        processes:
          make_bad: {writes: [bad], sql: "SELECT error('no luck') AS n"}
          follow_bad: {reads: [bad], writes: [after_bad], sql: FROM bad}
          make_good: {writes: [good], sql: SELECT 1 AS n}
          follow_good: {reads: [good], writes: [after_good], sql: FROM good}
    """).update()
    assert names(report.ran) == ["follow_good", "make_good"]
    assert (names(report.failed), names(report.waiting)) == (["make_bad"], ["follow_bad"])
    assert "no luck" in report.failed[0].error


def test_independent_work_runs_at_the_same_time(folder):
    folder.write(
        "meet.py",
        """
        import pathlib, time

        def meet(ctx):
            pathlib.Path(f"{ctx.period}.here").touch()
            while len(list(pathlib.Path().glob("*.here"))) < 2:
                time.sleep(0.01)
        """,
    )
    report = folder.model("""
        periods: {from: 2020, to: 2021}
        processes:
          meet: {python: "meet:meet", timeout: 30s}
    """).update()
    assert names(report.ran) == ["meet 2020", "meet 2021"]


def test_when_one_of_several_targets_fails_none_is_changed(site):
    site.write("source.csv", "n\n1\n")
    project = site.model("""
        datasets: {source: {file: source.csv}, copy: {}, inverse: {}}
        processes:
          both:
            reads: [source]
            writes: [copy, inverse]
            sql: {copy: FROM source, inverse: SELECT 1 / n AS x FROM source}
    """)
    project.update()
    site.write("source.csv", "n\n0\n")
    (failed,) = project.update().failed
    assert "column x holds inf" in failed.error
    assert (site.rows("copy"), site.rows("inverse"), len(site.stored_files())) == ([(1,)], [(1.0,)], 4)


@pytest.mark.parametrize("implementation", [f"sql: {ENDLESS}", "python: slow:sleep"])
def test_a_timeout_ends_the_run_and_the_worker_goes_on(folder, implementation):
    folder.write("slow.py", "import time\ndef sleep(ctx):\n    time.sleep(600)\n")
    project = folder.model(
        f"""
        datasets: {{slow: {{}}, quick: {{}}}}
        processes:
          make_slow:
            writes: [slow]
            timeout: 0.5s
            {implementation}
          make_quick: {{writes: [quick], sql: SELECT 1 AS n}}
        """,
        workers=1,
    )
    started = time.monotonic()
    report = project.update()
    assert "timed out after 0.5 s" in report.failed[0].error
    assert names(report.ran) == ["make_quick"]
    assert time.monotonic() - started < 30


@pytest.mark.parametrize(("retries", "succeeds"), [(1, False), (2, True)])
def test_a_run_is_tried_again_as_often_as_it_may(folder, retries, succeeds):
    folder.write(
        "flaky.py",
        """
        import os

        def third_time(ctx):
            with open("attempts", "a") as attempts:
                attempts.write("x")
            if os.path.getsize("attempts") < 3:
                raise ConnectionError("not yet")
        """,
    )
    report = folder.model(
        f"processes: {{flaky: {{python: 'flaky:third_time', retries: {retries}}}}}"
    ).update()
    assert (bool(report.ran), bool(report.failed)) == (succeeds, not succeeds)
    assert (folder.root / "attempts").read_text() == "x" * (retries + 1)
    assert folder.project.log("flaky")[0].log.count("flaky.py:7: ConnectionError: not yet") == 2


CHAIN = """
periods: {frequency: year, from: 2020, to: 2022}
datasets: {flow: {file: "flow_{period}.csv"}, stock: {periods: {from: 2019}}, report: {}}
processes:
  open: {periods: {to: 2019}, writes: [stock], sql: SELECT 0 AS n}
  carry:
    periods: {from: 2020}
    reads: [flow, stock@-1 as before]
    writes: [stock]
    sql: SELECT before.n + flow.n AS n FROM before CROSS JOIN flow
  accept: {kind: virtual, sets: {stock: {acceptance: accepted}}}
  publish: {reads: [stock], requires: {stock: {acceptance: accepted}}, writes: [report], sql: FROM stock}
"""


@pytest.fixture
def chain(site):
    for year in (2020, 2021, 2022):
        site.write(f"flow_{year}.csv", "n\n1\n")
    return site.model(CHAIN)


def test_an_update_of_one_collection_runs_its_upstream_and_nothing_else(chain):
    ran = names(chain.update("stock", period=2021).ran)
    assert ran == ["carry 2020", "carry 2021", "load_flow 2020", "load_flow 2021", "open 2019"]


def test_a_dry_run_foretells_the_update_and_changes_nothing(site, chain):
    foretold = chain.update(dry_run=True)
    assert (chain.history(), site.stored_files()) == ([], [])
    actual = chain.update()
    assert (names(foretold.ran), names(foretold.waiting)) == (names(actual.ran), names(actual.waiting))
    assert names(actual.waiting) == ["publish 2020", "publish 2021", "publish 2022"]


def test_force_reruns_but_never_skips_a_requirement(chain):
    chain.update()
    assert chain.run("carry", 2020).ran == []
    assert [ran.changed for ran in chain.run("carry", 2020, force=True).ran] == [False]
    assert chain.run("publish", 2020, force=True).waiting[0].reason == "stock 2020 is not accepted"


def test_a_series_thousands_of_periods_deep_needs_no_recursion(folder):
    project = folder.model("""
        periods: {frequency: day, from: 2000-01-01, to: 2012-12-31}
        datasets: {seed: {periods: none, file: seed.csv}, stock: {}}
        processes:
          open: {periods: {to: 2000-01-01}, reads: [seed], writes: [stock], sql: FROM seed}
          carry: {periods: {from: 2000-01-02}, reads: [stock@-1 as before], writes: [stock], sql: FROM before}
    """)
    (answer,) = project.why("stock", "2012-12-31")
    assert answer.causes[-1].reasons[-1] == "load_seed waits: seed.csv has not arrived"
    assert len(project.update().waiting) == len(project.impact("seed")) + 1 == 4750
