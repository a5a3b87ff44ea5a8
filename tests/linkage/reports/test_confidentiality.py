import itertools
import tempfile
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mspp_dagster import Actor, Project, UsageError
from tests import differencing
from tests.linkage.bank import bank
from tests.site import Site

pytestmark = pytest.mark.slow

MINIMUM = 3
EDGES = [("DE", "EA"), ("PT", "EA"), ("MT", "EA"), ("EA", "EU"), ("PL", "EU"), ("DE", "G7"), ("US", "G7")]
COUNTRIES = ["DE", "PT", "MT", "EA", "PL", "US", "XX", ""]
MODEL = f"""
concepts:
  id: identifier
  country: {{role: stratum, hierarchy: regions}}
  sector: stratum
  amount: {{role: measure, aggregates: [sum, count, mean]}}
linkage: {{minimum_identifiers: {MINIMUM}, roles: [analyst]}}
datasets:
  regions: {{file: regions.csv}}
  loans:
    file: loans.csv
    columns:
      id: {{type: integer, concept: id}}
      country: {{type: text, concept: country}}
      sector: {{type: text, concept: sector}}
      amount: {{type: integer, concept: amount}}
  firms: {{file: firms.csv, columns: {{id: {{type: integer, concept: id}}}}}}
  banks: {{file: banks.csv, columns: {{id: {{type: integer, concept: id}}}}}}
"""


def build(site, loans, firms, banks=(1,)):
    site.write("regions.csv", "member,parent\n" + "".join(f"{area},{above}\n" for area, above in EDGES))
    site.write(
        "loans.csv", "id,country,sector,amount\n" + "".join(",".join(map(str, row)) + "\n" for row in loans)
    )
    for name, held in (("firms", firms), ("banks", banks)):
        site.write(f"{name}.csv", "id\n" + "".join(f"{value}\n" for value in [999, *held]))
    assert site.model(MODEL).update().failed == []


def viewed(site, *names, roles=(), **options):
    with Project.open(site.root, actor=Actor("viewer", frozenset(roles))) as project:
        return project.linkage.report(*names, **options)


def test_a_small_cell_is_withheld_with_the_smallest_that_would_give_it_away(folder):
    sizes = {"MT": 1, "PT": 4, "DE": 5, "PL": 6}
    countries = [country for country, size in sizes.items() for _ in range(size)]
    build(folder, [(number, country, "S", 10) for number, country in enumerate(countries)], range(16))

    def cells(rates):
        return {
            rate.stratum_value: rate.total
            for rate in rates
            if rate.aggregate == "sum" and rate.stratum != "sector"
        }

    assert cells(viewed(folder, "loans", "firms", roles=["analyst"]))["MT"] == 10
    assert cells(viewed(folder, "loans", "firms")) == {None: 160, "EU": 160, "EA": 100, "DE": 50, "PL": 60}
    result = folder.cli("linkage", "report", "loans", "firms", "--protected", "--json")
    assert [tuple(row.values())[:11] for row in result.json] == [
        rate[:11] for rate in viewed(folder, "loans", "firms")
    ]
    assert "fewer than 3 identifiers" in result.err


def test_one_unlinked_identifier_shows_in_neither_direction(folder):
    build(folder, [(number, "DE", "S", 10) for number in range(10)], [*range(9), 50, 51, 52])
    for names in (("loans", "firms"), ("firms", "loans")):
        assert {(rate.linked, rate.rate, rate.suppressed) for rate in viewed(folder, *names)} == {
            (None, None, True)
        }
    assert viewed(folder, "loans", "firms").rows[0].total == 10


def test_a_viewer_gets_no_old_rates_no_unions_and_no_records(folder):
    project = bank(folder, "linkage: {minimum_identifiers: 1}")
    folder.edit("{type: text, concept: country}", "{type: text, concept: lei}")
    project.update()
    assert {rate.right_column for rate in project.linkage.report("entities")} == {
        "debtor",
        "debtor_country",
        None,
    }
    assert {rate.right_column for rate in viewed(folder, "entities")} == {"debtor", "debtor_country"}
    with Project.open(folder.root, actor=Actor("viewer", frozenset())) as viewer:
        for verb in (lambda: viewer.linkage.explain("loans", "entities"), viewer.linkage.suggest):
            with pytest.raises(UsageError, match="reads the records"):
                verb()
        assert ".parquet" not in viewer.linkage.sql("loans", "entities")
    folder.write("entities.csv", "lei,opened,closed\nA,,\n")
    assert (len(viewed(folder)), "withheld, as they are not current" in viewed(folder).caveats[0]) == (
        0,
        True,
    )


def within(country):
    return {country}.union(*(within(above) for area, above in EDGES if area == country))


def derivable(visible, groups):
    """Every union of the groups whose sum is a linear combination of the visible sums."""
    unions, visible = np.array(list(itertools.product([0, 1], repeat=len(groups)))), np.array(visible, float)
    rest = unions - unions @ np.linalg.pinv(visible) @ visible
    return [set(itertools.compress(groups, union)) for union in unions[np.abs(rest).max(axis=1) < 1e-7]]


def holds(rate, value):
    return rate.stratum is None or rate.stratum_value in within(value or None)


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=True))
def test_no_sum_or_difference_of_visible_figures_isolates_fewer_than_the_minimum(random):
    loans, firms = [], set()
    for place, country in enumerate(random.sample(COUNTRIES, 6)):
        first, share = random.choice([0, 20 * place, 20 * place]), random.choice([0, 0.5, 1, 1])
        for number in range(first, first + random.choice([1, 2, 3, 8, 12])):
            firms |= {number} if random.random() < share else set()
            amount, sector = random.choice([1] * 9 + [""]), random.choice("AAAAAAABBBBBC")
            loans.append((random.choice([number] * 19 + [""]), country, sector, amount))
    held = {"firms": firms, "banks": set(random.sample(range(120), 60))}
    with tempfile.TemporaryDirectory() as scratch, closing(Site(Path(scratch))) as site:
        build(site, loans, *held.values())
        # Asked for one by one, as a viewer who looks for differences would.
        seen = [
            rate
            for right in held
            for by in ("country", "sector")
            for rate in viewed(site, "loans", right, by=[by])
        ]

    for right, (column, stratum), weighted in itertools.product(
        held, [(1, "country"), (2, "sector")], [False, True]
    ):
        # The unknowns are the linked and the unlinked part of each value's own rows.
        groups = list(itertools.product({row[column] for row in loans}, [False, True]))
        own = [rate for rate in seen if rate.stratum in (None, stratum) and bool(rate.measure) == weighted]
        visible = [[holds(rate, value) for value, _ in groups] for rate in own if rate.total is not None]
        visible += [
            [holds(rate, value) and is_linked for value, is_linked in groups]
            for rate in own
            if rate.right == right and not rate.suppressed
        ]
        counted = [row for row in loans if row[3] != "" or not weighted]
        for union in derivable(visible, groups) if visible else ():
            behind = {row[0] for row in counted if (row[column], row[0] in held[right]) in union}
            assert not behind or len(behind - {""}) >= MINIMUM


def two_registers(site, old, new, periods="none"):
    """Each side is a list of (id, country). `periods` are those of the old one."""
    for name, rows in (("old", old), ("new", new)):
        site.write(f"{name}.csv", "id,country\n" + "".join(f"{key},{country}\n" for key, country in rows))
    columns = "columns: {id: {concept: id}, country: {concept: country}}"
    file = "old.csv" if periods == "none" else "old{period}.csv"
    site.write("old2024.csv", (site.root / "old.csv").read_text())
    project = site.model(f"""
        concepts: {{id: identifier, country: stratum}}
        datasets:
          old: {{periods: {periods}, file: "{file}", {columns}}}
          new: {{file: new.csv, {columns}}}
    """)
    assert project.update().failed == []
    return [
        {rate.stratum_value: (rate.total, rate.linked) for rate in viewed(site, *names)}
        for names in (("old", "new"), ("new", "old"))
    ]


EITHER_PERIODS = pytest.mark.parametrize("periods", ["none", "{frequency: year, from: 2024, to: 2024}"])


@EITHER_PERIODS
def test_the_other_direction_does_not_give_away_one_that_left(folder, periods):
    old, new = ([(number, "DE") for number in numbers] for numbers in (range(20), range(1, 40)))
    there, back = two_registers(folder, old, new, periods)
    assert (there[None], back[None]) == ((20, None), (39, None))


@EITHER_PERIODS
def test_the_other_direction_does_not_give_away_a_cell_of_a_shared_stratum(folder, periods):
    # For each country, how many are in both, in the old alone and in the new alone. One left Germany.
    sizes = {"DE": (30, 1, 9), "FR": (20, 6, 20), "PT": (10, 12, 7), "PL": (40, 15, 15)}
    old, new = (
        [
            (f"{country}{group}{number}", country)
            for country, counts in sizes.items()
            for group in (0, side)
            for number in range(counts[group])
        ]
        for side in (1, 2)
    )
    there, back = two_registers(folder, old, new, periods)
    assert there == {None: (134, 100), "DE": (31, None), "FR": (26, None), "PL": (55, 40), "PT": (22, 10)}
    assert back == {None: (151, 100), "DE": (39, None), "FR": (40, None), "PL": (55, 40), "PT": (17, 10)}


QUARTERS = ["2024-Q1", "2024-Q2", "2024-Q3"]
TREE = {"north": {"a", "b", "c"}, "south": {"d", "e"}, "isle": {"f"}}


def register_and_deaths(site, sizes, living=20):
    """`sizes` has, for a quarter and a region, how many of the dead are in the register and how many not."""
    site.write(
        "tree.csv",
        "member,parent\n" + "".join(f"{leaf},{top}\n" for top in TREE for leaf in sorted(TREE[top])),
    )
    register = [f"{region}{number},{region}\n" for region in "abcdef" for number in range(living)]
    dead = {quarter: [] for quarter in QUARTERS}
    for (quarter, region), (linked, unlinked) in sizes.items():
        lines = [f"{quarter}{region}{number},{region}\n" for number in range(linked + unlinked)]
        dead[quarter] += lines
        register += lines[:linked]
    site.write("persons.csv", "id,region\n" + "".join(register))
    for quarter, lines in dead.items():
        site.write(f"deaths_{quarter}.csv", "id,region\n" + "".join(lines))
    columns = "columns: {id: {concept: id}, region: {concept: region}}"
    project = site.model(f"""
        concepts: {{id: identifier, region: {{role: stratum, hierarchy: tree}}}}
        datasets:
          tree: {{file: tree.csv}}
          persons: {{file: persons.csv, {columns}}}
          deaths:
            periods: {{frequency: quarter, from: 2024-Q1, to: 2024-Q3}}
            file: "deaths_{{period}}.csv"
            {columns}
    """)
    assert project.update().failed == []


def ordinary_deaths():
    return {(quarter, region): (30, 10) for quarter in QUARTERS for region in "abcdef"}


def linked_in_register(site):
    return {rate.stratum_value: rate.linked for rate in viewed(site, "persons", "deaths")}


def test_a_long_period_withholds_what_one_of_its_short_ones_does(folder):
    register_and_deaths(folder, ordinary_deaths() | {("2024-Q2", "d"): (30, 1)})
    assert {value for value, linked in linked_in_register(folder).items() if linked is None} == {"d", "e"}
    quarterly = viewed(folder, "deaths", "persons")
    assert {(rate.period, rate.stratum_value) for rate in quarterly if rate.suppressed} == {
        ("2024-Q2", "d"),
        ("2024-Q2", "e"),
    }


def test_large_cells_are_shown_in_both_directions_and_all_periods(folder):
    register_and_deaths(folder, ordinary_deaths())
    assert viewed(folder).rows == folder.project.linkage.report().rows


def test_short_periods_do_not_add_up_to_what_the_long_one_withholds(folder):
    register_and_deaths(folder, ordinary_deaths(), living=1)
    assert linked_in_register(folder)["a"] is None
    assert {rate.linked for rate in viewed(folder, "deaths", "persons") if rate.stratum_value == "a"} == {
        None
    }


def test_a_long_period_does_not_give_away_a_short_one_that_is_not_current(folder):
    register_and_deaths(folder, ordinary_deaths())
    with (folder.root / "deaths_2024-Q2.csv").open("a") as file:
        file.write("a0,a\n")
    folder.project.linkage.compute("persons", "deaths")
    assert set(linked_in_register(folder).values()) == {None}
    folder.project.linkage.compute()
    assert linked_in_register(folder)[None] == 541


@pytest.mark.parametrize("seed", range(12))
def test_no_sum_or_difference_across_directions_and_periods_gives_a_withheld_cell(folder, seed):
    chance = Random(seed)
    choices = [(30, 10)] * 12 + [(0, 0), (0, 0), (0, 9), (9, 0), (30, 2), (1, 9), (1, 0)]
    sizes = {cell: chance.choice(choices) for cell in ordinary_deaths()}
    register_and_deaths(folder, sizes, living=chance.choice([20, 20, 20, 3]))
    seen = [
        *viewed(folder, "persons", "deaths"),
        *(rate for quarter in QUARTERS for rate in viewed(folder, "deaths", "persons", quarter)),
    ]
    assert sorted(seen, key=repr) == sorted(viewed(folder), key=repr)
    shown, withheld = differencing.linked_cells(
        (folder.project.linkage.report(), seen), lambda value: TREE.get(value, {value})
    )
    assert shown
    assert withheld
    assert differencing.derivable(shown, withheld) == []
