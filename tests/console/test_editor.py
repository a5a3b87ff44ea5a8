import lxml.html
import pytest

from mspp_dagster.console.pages.editor.forms import DATASET, FORMS, PROCESS
from mspp_dagster.model.yaml.rewriting import parsed, rewritten
from tests.console.clients import MARKUP
from tests.site import REPOSITORY

MODEL = f"""
    # The survey.
    periods: {{frequency: year, from: 2020, to: 2021}}
    include: [part.yaml]
    datasets:
      sales:
        title: "{MARKUP}"  # shown everywhere
        file: sales_{{period}}.csv
        read: {{delimiter: ",", missing: [n/a]}}
        columns:
          shop: text  # with its zeros
          amount: {{type: integer, description: "In euros, net"}}
        key: shop
      shops: {{periods: none, file: sales_2020.csv, description: "two\\n  lines </textarea>", key: ["shop"]}}
      totals:
    processes:
      accept: {{kind: virtual, reads: totals, sets: {{totals: {{acceptance: accepted}}}}}}
"""
PART = """
    processes:
      total:  # by hand
        reads: [sales]
        requires: {sales: {timeliness: current}}
        writes: [totals]
        on_result: {0: {}}
        sql: |
          SELECT sum(amount) AS amount
          FROM sales
"""


@pytest.fixture
def served(folder, console):
    for year in (2020, 2021):
        folder.write(f"sales_{year}.csv", "shop,amount\na,1\nb,2\n")
    folder.write("part.yaml", PART)
    project = folder.model(MODEL)
    project.update()
    project.run("accept", "2020")
    return console(folder)


class Filling:
    """A form, filled in and posted as a browser without scripts would."""

    def __init__(self, served, address):
        self.client, self.address = served.client("engineer"), address
        self._show(self.client.get(address))

    def _show(self, answer):
        assert (answer.status_code, MARKUP in answer.text) == (200, False), answer.text
        page = lxml.html.fromstring(answer.text)
        self.text, self.values = " ".join(page.text_content().split()), {}
        for form in page.xpath("//form[@class='editing']"):
            for area in form.iter("textarea"):
                area.text = area.text.removeprefix("\n").replace("\n", "\r\n")
            for name, value in form.form_values():
                self.values.setdefault(name, []).append(value)

    def post(self, do="check", values=None):
        self._show(self.client.post(self.address, data=self.values | (values or {}) | {"do": do}))
        return self.text


def files(folder):
    return "".join((folder.root / name).read_text() for name in ("mspp.yaml", "part.yaml"))


def test_a_form_that_is_left_alone_changes_nothing_and_markup_stays_text(served):
    addresses = [f"dataset?name={name}" for name in ("sales", "shops", "totals")] + ["file?name=mspp.yaml"]
    addresses += [
        f"{form}?name={name}" for form in ("process", "requirements") for name in ("total", "accept")
    ]
    for address in addresses:
        assert "Nothing differs" in Filling(served, f"/editor/{address}").post(), address
    assert MARKUP in Filling(served, "/editor").text
    for show in ("processes", "requirements", "files"):
        assert ("part.yaml" if show == "files" else "total") in Filling(served, f"/editor?show={show}").text


@pytest.mark.parametrize(
    ("form", "entry", "typed", "wanted"),
    [
        (DATASET, {"periods": "none"}, {"periods.frequency": "year"}, {"periods": {"frequency": "year"}}),
        (
            DATASET,
            {"periods": {"to": "2020"}},
            {"periods.frequency": "none", "periods.to": ""},
            {"periods": "none"},
        ),
        (DATASET, {"read": {"sheet": "a", "skip": "1"}}, {"other": ""}, {"read": {"sheet": "a"}}),
        (DATASET, {"key": ["a,b"]}, {"title": " T "}, {"key": ["a,b"], "title": "T"}),
        (DATASET, {"periods": "yearly", "titel": "T"}, {"other": "title: T"}, {"title": "T"}),
        (
            DATASET,
            {"periods": {"frequency": ["a"]}},
            {"title": "T"},
            {"periods": {"frequency": ["a"]}, "title": "T"},
        ),
        (DATASET, "nonsense", {"file": "a.csv"}, {"file": "a.csv"}),
        (
            DATASET,
            {"columns": {"a": {"concept": "c", "party": "p"}, "b": "text"}},
            {"columns": [["b", "date", "", ""], ["a", "", "c, d", ""]]},
            {"columns": {"b": "date", "a": {"concept": ["c", "d"], "party": "p"}}},
        ),
        (
            PROCESS,
            {"requires": {"a": {}}},
            {"on_result": [["1", "a", "s", "v"]]},
            {"requires": {"a": {}}, "on_result": {"1": {"a": {"s": "v"}}}},
        ),
    ],
)
def test_only_touched_fields_count_whatever_the_entry_is_like(form, entry, typed, wanted):
    assert repr(form.applied(form.states(entry) | typed, entry)) == repr(wanted)


def test_every_entry_of_the_demo_and_the_examples_passes_through_its_forms_untouched():
    seen = 0
    for path in [*REPOSITORY.glob("examples/**/*.yaml"), *REPOSITORY.glob("mspp_dagster/templates/*/*.yaml")]:
        text = path.read_text(encoding="utf-8")
        for form in FORMS.values():
            for name, entry in parsed(text).get(form.section, {}).items():
                again = form.applied(form.states(entry), entry)
                assert rewritten(text, (form.section, name), again) == text, (path, name)
                seen += 1
    assert seen > 40


def test_only_what_was_shown_is_saved_and_a_change_made_meanwhile_is_kept(folder, served):
    before, form = files(folder), Filling(served, "/editor/dataset?name=sales")
    assert "Nothing was saved yet" in form.post("save", {"deadline": "10d"})
    assert "Nothing was saved yet" in form.post("save", {"deadline": "20d"})
    assert "cannot be saved" in form.post("save", {"deadline": "soon"})
    assert "not valid YAML" in form.post("check", {"deadline": "20d", "other": "a: ["})
    form.post("check", {"other": "read: {missing: [n/a]}"})
    folder.edit("key: shop", "key: [shop, amount]")
    assert "changed by someone else" in form.post("save")
    assert (form.values["deadline"], "deadline" in files(folder)) == (["20d"], False)
    assert "Saved dataset sales in mspp.yaml" in form.post("save")
    assert files(folder) == before.replace("key: shop\n", "key: [shop, amount]\n    deadline: 20d\n")


def test_entries_are_added_required_and_removed(folder, served):
    before, form = files(folder), Filling(served, "/editor/process")
    assert "There is a process total already" in form.post("check", {"new": "total"})
    form.post(
        "check",
        {"new": "copy", "into": "part.yaml", "reads.0": "totals", "writes.0": "copies", "sql": "FROM totals"},
    )
    assert "Saved process copy in part.yaml" in form.post("save")
    form = Filling(served, "/editor/requirements?name=copy")
    assert "totals 2021 is not accepted has to wait" in form.post(
        "check", {"requires": "totals|acceptance|accepted"}
    )
    form.post("save")
    assert [run.period for run in folder.project.update().ran] == ["2020"]
    form = Filling(served, "/editor/process?name=copy")
    assert "leaves the model" in form.post("check removal")
    form.post("save removal")
    assert files(folder) == before + "datasets: {}\n"


def test_the_manuals_example_runs(demo, monkeypatch):
    monkeypatch.chdir(demo.root.parent)
    exec(
        (REPOSITORY / "docs" / "editor.md")
        .read_text(encoding="utf-8")
        .split("```")[1]
        .removeprefix("python"),
        {},
    )
    assert demo.project.model().datasets["births"].deadline.days == 15


def test_in_a_browser_a_query_is_edited_and_a_broken_model_is_mended(folder, served, page):
    faults = served.log_in(page, "engineer")

    def press(name):
        with page.expect_event("load"):
            page.get_by_role("button", name=name, exact=True).press("Enter")

    page.goto(f"{served.url}/editor?show=processes")
    faults.clear()
    page.get_by_role("link", name="total", exact=True).click()
    page.get_by_label("Source").last.fill("shops")
    assert page.get_by_label("Source").count() == 3
    page.get_by_label("SQL").fill("SELECT 2 * sum(amount) AS amount\nFROM sales")
    press("Check")
    assert "1 approval at risk" in page.get_by_label("Impact").inner_text()
    page.get_by_role("button", name="Remove this row").nth(1).click()
    assert page.get_by_role("button", name="Save").is_disabled()
    press("Check")
    page.get_by_label("Comment for the journal").fill(MARKUP)
    press("Save")
    assert (folder.root / "part.yaml").read_text() == folder.write(
        "wanted", PART.replace("SELECT", "SELECT 2 *")
    ).read_text()
    entry = folder.project.history(last=1)[0]
    assert (entry.actor, entry.detail["comment"]) == ("engineer", MARKUP)

    folder.edit("reads: [sales]", "reads: [sales]]", "part.yaml")
    page.reload()
    page.get_by_role("link", name="Go to the line").click()
    page.wait_for_load_state()
    page.keyboard.type("    reads: [sales]")
    press("Check")
    press("Save")
    assert (folder.project.validate().errors, faults) == ([], [])
