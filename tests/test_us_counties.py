from tests.us_counties import deliver, population, set_up


def test_a_new_vintage_moves_the_published_total(site):
    set_up(site)
    assert site.cli("update").code == 0
    assert population(site, 2023) == 334_914_895
    assert {"35013": "Doña Ana County"}.items() <= {
        row[0]: row[1] for row in site.rows("balance", 2023)
    }.items()

    deliver(site, 2024)
    assert site.cli("update").code == 0
    assert population(site, 2023) == 336_806_231
    assert len(site.cli("diff", "balance", "-p", 2023, "--json").json[0]["changed"]) == 3_121


def test_an_archived_year_keeps_the_old_vintage(site):
    set_up(site)
    for command in (
        ["update"],
        ["run", "accept_balance", "-p", 2021],
        ["run", "archive_balance", "-p", 2021],
    ):
        assert site.cli(*command).code == 0

    deliver(site, 2024)
    assert site.cli("update").code == 0
    assert population(site, 2021) == 332_048_977
    assert population(site, 2023) == 336_755_448
    assert site.status("balance", 2021).held_back
