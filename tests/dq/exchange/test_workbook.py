import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mspp_dagster.dq.exchange.message_files import read_messages, write_workbook
from mspp_dagster.errors import UsageError
from mspp_dagster.model.quality.entries import SubjectEntry
from mspp_dagster.model.schema.periods_entry import NO_PERIODS
from tests.dq.exchange.subjects import NAMES, TEXTS, subjects

TYPED = {
    "notes": [["Subject", "to discuss"]],
    "SUBJECTS": [
        ["Our subjects"],
        [],
        [None, "scopes", "Owner", " SUBJECT "],
        [None, "region; sex", "x", "Births"],
    ],
    "rules": [
        ["Rule", "Expression", "Language", "Subject", "Unique"],
        ["Plausible age", "age < 60", "SQL", "births"],
        [],
        ["Once", None, None, None, "id, day"],
    ],
    "Dimensions": [
        ["Subject", "Dimension", "Metric"],
        ["Births", "accuracy", "1 - Once.failed / Once.total"],
    ],
    "Bands": [
        ["Subject", "Dimension", "Band", "Low", "High", "Context"],
        ["Births", "Accuracy", "Normal", 0.97, 1],
        [None, None, "critical", 0, "0,92"],
    ],
    "Actions": [
        ["Subject", "Dimension", "End", "Type", "Recovery", "email_address", "parameter: cc"],
        ["Births", "accuracy", "Critical", "Email", True, "a@example.org", 7],
    ],
}
MEANT = SubjectEntry.model_validate(
    {
        "scopes": ["region", "sex"],
        "rules": {"Plausible age": "age < 60", "Once": {"unique": ["id", "day"]}},
        "dimensions": {
            "accuracy": {
                "metric": "1 - Once.failed / Once.total",
                "assess": {"normal": ["0.97", "1"], "critical": ["0", "0.92"]},
                "actions": [
                    {
                        "end": "critical",
                        "type": "email",
                        "recovery": True,
                        "params": {"email_address": "a@example.org", "cc": "7"},
                    }
                ],
            }
        },
    }
)


def read(path):
    return {message.subject: message.entry for message in read_messages(path, path.parent, lambda _: None)}


def saved(tmp_path, sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book["Bands"]["D4"].number_format = "0.0%"
    book.save(tmp_path / "b.xlsx")
    return tmp_path / "b.xlsx"


def with_row(sheet, *row):
    return TYPED | {sheet: [*TYPED[sheet], row]}


ENTRIES = subjects(TEXTS | st.sampled_from(["⟦a⟧", "<r>&</r>"]), NAMES).filter(
    lambda entry: entry != SubjectEntry()
)


@settings(max_examples=40)
@given(entries=st.dictionaries(NAMES, ENTRIES, min_size=1, max_size=2))
def test_subjects_survive_a_round_trip(entries, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "trip.xlsx"
    write_workbook(entries, path)
    back = read(path)
    assert back == entries
    assert all(
        (back[name].periods is NO_PERIODS) == (entry.periods is NO_PERIODS) for name, entry in entries.items()
    )


def test_a_workbook_is_read_as_people_type_it(tmp_path):
    [message] = read_messages(saved(tmp_path, TYPED), tmp_path, lambda _: None)
    assert (message.subject, message.entry) == ("Births", MEANT)
    assert (message.header.change, message.place) == ("update", "b.xlsx, sheet SUBJECTS, row 4")


def test_an_opendocument_workbook_is_read_too(tmp_path):
    def row(values):
        texts = ["" if value is None else escape(str(value)) for value in values]
        cells = "".join(f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in texts)
        return f"<table:table-row>{cells}</table:table-row>"

    tables = [
        f'<table:table table:name="{name}">{"".join(map(row, rows))}</table:table>'
        for name, rows in TYPED.items()
    ]
    with zipfile.ZipFile(tmp_path / "b.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", f"<office:spreadsheet>{''.join(tables)}</office:spreadsheet>")
    assert read(tmp_path / "b.ods") == {"Births": MEANT}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (0.935, "0.935"),
        (1 - 0.07, "0.93"),
        ("93,5 %", "0.935"),
        ("93%", "0.93"),
        ("0,930", "0.930"),
        (1e-7, "0.0000001"),
    ],
)
def test_a_number_is_read_as_it_was_meant(typed, meant, tmp_path):
    path = saved(tmp_path, with_row("Bands", None, None, "warning", typed, 0.96))
    assert read(path)["Births"].dimensions["accuracy"].assess.warning == [(meant, "0.96")]


IN_CONTEXT = ["Births", "accuracy", "normal", 0.99, 1, "publication"]


@pytest.mark.parametrize(
    ("sheets", "said"),
    [
        (with_row("Bands", None, None, "warning", "1,050", 2), "Bands, row 4: .* decimals or thousands"),
        (with_row("Bands", None, None, "warning", "high", 2), 'Bands, row 4: "high" is not a number'),
        (with_row("Bands", None, None, "warning", "=1-0.07", 2), "Bands, row 4: the formula has no stored"),
        (with_row("Bands", None, None, "warning", 0.9), "Bands, row 4: High is empty"),
        (with_row("Bands", None, None, "warnig", 0, 1), 'Bands, row 4: .* Did you mean "warning"'),
        (with_row("Bands", "Birth", None, "warning", 0, 1), 'Bands, row 4: .* Did you mean "Births"'),
        (with_row("Bands", None, "acuracy", "warning", 0, 1), 'Bands, row 4: .* Did you mean "accuracy"'),
        (TYPED | {"Bands": [*TYPED["Bands"], IN_CONTEXT, IN_CONTEXT[:-1]]}, "Bands, row 5: .* may belong"),
        (with_row("rules", "plausible_age", "true", "sql"), "rules, row 5: .* defined twice"),
        (with_row("rules", "New", "age > 0"), "rules, row 5: Language is empty"),
        (with_row("Actions", None, None, "any", "alert", "maybe"), "Actions, row 3: .* yes or no"),
        (with_row("SUBJECTS", None, None, None, "Source: the panel"), "SUBJECTS, row 5: .* if it is a note"),
        (TYPED | {"Bands": [[*TYPED["Bands"][0][:-1], "Contxt"]]}, 'Bands, row 1: .* Write "Context"'),
        (TYPED | {"Bands": [TYPED["Bands"][0][:3]]}, 'Bands, row 1: there is no column "Low"'),
        (TYPED | {"Bands": [[*TYPED["Bands"][0], "low"]]}, "Bands, row 1: .* twice"),
        (TYPED | {"More": TYPED["rules"]}, "More, row 1: .* headings of the sheet Rules"),
    ],
)
def test_a_fault_is_told_with_its_sheet_and_row(sheets, said, tmp_path):
    with pytest.raises(UsageError, match=f"^b.xlsx, sheet {said}"):
        read(saved(tmp_path, sheets))


def test_the_template_guides_and_can_be_filled_in(tmp_path):
    path = tmp_path / "t.xlsx"
    write_workbook({}, path)
    with pytest.raises(UsageError, match="lists a subject"):
        read(path)
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["Guide", "Subjects", "Data items", "Rules", "Dimensions", "Bands", "Actions"]
    lists = {validation.formula1 for validation in book["Bands"].data_validations.dataValidation}
    assert {'"normal,warning,critical"', "Subjects!$A$2:$A$2000"} <= lists
    book["Subjects"].append(["Births"])
    book["Rules"].append(["Births", "Filled", "sql", "age > 0"])
    book.save(path)
    assert read(path) == {"Births": SubjectEntry(rules={"Filled": "age > 0"})}


def test_text_never_becomes_a_formula_and_is_never_cut(tmp_path):
    write_workbook({"=A1": SubjectEntry(description="{=1+1}")}, tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx")["Subjects"][2][:2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=A1", "s"), ("{=1+1}", "s")]
    with pytest.raises(UsageError, match="longer than a cell"):
        write_workbook({"s": SubjectEntry(description="x" * 40_000)}, tmp_path / "long.xlsx")
    assert not (tmp_path / "long.xlsx").exists()


def test_a_damaged_workbook_is_refused(tmp_path):
    path = saved(tmp_path, TYPED)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UsageError, match=r"^b\.xlsx: "):
        read(path)
