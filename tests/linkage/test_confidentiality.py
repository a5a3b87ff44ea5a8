import itertools
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mspp_dagster import Actor, Project, UsageError
from tests.linkage.bank import bank
from tests.site import Site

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
    site.write("regions.csv", "member,parent\n" + "".join(f"{one},{above}\n" for one, above in EDGES))
    site.write(
        "loans.csv", "id,country,sector,amount\n" + "".join(",".join(map(str, row)) + "\n" for row in loans)
    )
    for name, held in (("firms", firms), ("banks", banks)):
        site.write(f"{name}.csv", "id\n" + "".join(f"{one}\n" for one in [999, *held]))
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
            one.stratum_value: one.total
            for one in rates
            if one.aggregate == "sum" and one.stratum != "sector"
        }

    assert cells(viewed(folder, "loans", "firms", roles=["analyst"]))["MT"] == 10
    assert cells(viewed(folder, "loans", "firms")) == {None: 160, "EU": 160, "EA": 100, "DE": 50, "PL": 60}
    result = folder.cli("linkage", "report", "loans", "firms", "--protected", "--json")
    assert [tuple(one.values())[:11] for one in result.json] == [
        one[:11] for one in viewed(folder, "loans", "firms")
    ]
    assert "fewer than 3 identifiers" in result.err


def test_one_unlinked_identifier_shows_in_neither_direction(folder):
    build(folder, [(number, "DE", "S", 10) for number in range(10)], [*range(9), 50, 51, 52])
    for names in (("loans", "firms"), ("firms", "loans")):
        assert {(one.linked, one.rate, one.suppressed) for one in viewed(folder, *names)} == {
            (None, None, True)
        }
    assert viewed(folder, "loans", "firms").rows[0].total == 10


def test_a_viewer_gets_no_old_rates_no_unions_and_no_records(folder):
    project = bank(folder, "linkage: {minimum_identifiers: 1}")
    folder.edit("{type: text, concept: country}", "{type: text, concept: lei}")
    project.update()
    assert {one.right_column for one in project.linkage.report("entities")} == {
        "debtor",
        "debtor_country",
        None,
    }
    assert {one.right_column for one in viewed(folder, "entities")} == {"debtor", "debtor_country"}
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
    return {country}.union(*(within(above) for one, above in EDGES if one == country))


def derivable(visible, groups):
    """Every union of the groups whose sum is a linear combination of the visible sums."""
    unions, visible = np.array(list(itertools.product([0, 1], repeat=len(groups)))), np.array(visible, float)
    rest = unions - unions @ np.linalg.pinv(visible) @ visible
    return [set(itertools.compress(groups, one)) for one in unions[np.abs(rest).max(axis=1) < 1e-7]]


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
            one
            for right in held
            for by in ("country", "sector")
            for one in viewed(site, "loans", right, by=[by])
        ]

    for right, (column, stratum), weighted in itertools.product(
        held, [(1, "country"), (2, "sector")], [False, True]
    ):
        # The unknowns are the linked and the unlinked part of each value's own rows.
        groups = list(itertools.product({row[column] for row in loans}, [False, True]))
        own = [one for one in seen if one.stratum in (None, stratum) and bool(one.measure) == weighted]
        visible = [[holds(one, value) for value, _ in groups] for one in own if one.total is not None]
        visible += [
            [holds(one, value) and is_linked for value, is_linked in groups]
            for one in own
            if one.right == right and not one.suppressed
        ]
        counted = [row for row in loans if row[3] != "" or not weighted]
        for union in derivable(visible, groups) if visible else ():
            behind = {row[0] for row in counted if (row[column], row[0] in held[right]) in union}
            assert not behind or len(behind - {""}) >= MINIMUM
