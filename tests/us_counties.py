"""The US Census Bureau's county estimates, in two vintages, read in place."""

from tests.site import shared


def set_up(site):
    site.model(shared("examples/us_counties/mspp.yaml").read_text())
    deliver(site, 2023)


def deliver(site, vintage):
    (site.root / "estimates.csv").write_bytes(
        shared(f"data/demography/co-est{vintage}-alldata.csv").read_bytes()
    )


def population(site, year):
    return sum(row["population"] for row in site.cli("show", "balance", "-p", year, "--json").json)
