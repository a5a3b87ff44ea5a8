"""Commands and pages that only read change no history, even while a rename waits."""

import gc

import pytest
import sqlalchemy as sa

from mspp_dagster.storage.schema import state
from tests.console.clients import running_console
from tests.console.test_rights import crawl
from tests.upkeep.offices import tables
from tests.upkeep.test_renaming import rename_returns

pytestmark = pytest.mark.slow

QUESTIONS = [
    "status",
    "status sales",
    "why total",
    "impact sales",
    "show sales",
    "show total --release flash",
    "diff sales -p 2020",
    "versions sales",
    "corrections",
    "releases",
    "revisions total --from flash",
    "log load_sales",
    "outbox",
    "dq report",
    "dq rules sales",
    "dq violations sales plausible",
    "dq alerts",
    "linkage report",
    "linkage explain sales register -p 2020",
    "events report visits",
    "events why -p 2020",
    "reproduce total -p 2020 --release flash",
    "prune --dry-run --older-than 0s",
    "validate",
]
OTHERS = ["history sales", "update --dry-run", "update --trial", "verify", "events report mspp"]


def history(site):
    """The facts that the journal feeds into the warehouse are a cache."""
    return {name: rows for name, rows in tables(site).items() if "workflow" not in name}


def test_questions_change_nothing_and_answer_as_they_do_once_the_history_has_moved(office):
    before, old_model = history(office), (office.root / "mspp.yaml").read_text()
    rename_returns(office, alias=" as returns")
    answers = [office.cli(*question.split()) for question in QUESTIONS + OTHERS]
    assert [answer for answer in answers if answer.code] == []
    assert "The history of returns would move to sales." in office.cli("update", "--dry-run").err

    new_model = (office.root / "mspp.yaml").read_text()
    office.write("mspp.yaml", old_model)
    assert (history(office), office.project.update().ran) == (before, [])

    office.write("mspp.yaml", new_model)
    office.project.session().follow_renames()
    assert [office.cli(*question.split()) for question in QUESTIONS] == answers[: len(QUESTIONS)]
    gc.collect()
    assert list((office.root / ".mspp/tmp").glob("renamed-*")) == []


def test_making_a_session_writes_nothing_while_a_rename_waits(local):
    stored, before = local.project.session().repository, history(local)
    old_model = (local.root / "mspp.yaml").read_text()
    with stored.reading() as connection:
        state_before = connection.execute(sa.select(state)).one()
    rename_returns(local, alias=" as returns")

    session = local.project.session()
    assert session.pending_renames == {"returns": "sales"}
    assert "sales" in {collection.dataset for collection in session.board.heads}
    with stored.reading() as connection:  # Every writing transaction takes a revision.
        assert connection.execute(sa.select(state)).one() == state_before
    local.write("mspp.yaml", old_model)
    assert history(local) == before


def test_pages_change_nothing_and_keep_up_while_a_rename_waits(local):
    old_model = (local.root / "mspp.yaml").read_text()
    with running_console(local) as console:
        client, before = console.client(), history(local)
        rename_returns(local, alias=" as returns")
        pages = crawl(client, "/datasets/sales")
        assert {link for link, page in pages.items() if page.status_code >= 500} == set()
        assert pages["/datasets/sales"].status_code == 200
        new_model = (local.root / "mspp.yaml").read_text()
        local.write("mspp.yaml", old_model)
        assert history(local) == before

        local.write("mspp.yaml", new_model)
        assert client.get("/api/status?dataset=sales&period=2021").json()[0]["version"] == 1
        local.write("2021.csv", "firm,sector,turnover\nA,trade,7\n")
        local.project.update()
        assert client.get("/api/status?dataset=sales&period=2021").json()[0]["version"] == 2


def test_a_project_that_reads_this_one_does_not_move_its_history(local, tmp_path):
    rename_returns(local, alias=" as returns")
    reader = type(local)(tmp_path / "reader")
    reader.model("""
        periods: {from: 2020, to: 2020}
        datasets: {theirs: {project: ../project, dataset: sales}}
    """).update()
    assert reader.rows("theirs", 2020) == local.rows("sales", 2020)
    assert local.project.session().pending_renames == {"returns": "sales"}
    reader.close()
