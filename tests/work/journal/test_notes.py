"""A build's notes are stored under the keys that earlier releases used, and read back as they were made."""

import json

import pytest

from mspp_dagster.model.definitions import Collection
from mspp_dagster.work.journal.notes import (
    CHANGED,
    NO_NOTES,
    BuildNotes,
    FileFacts,
    NotedGrade,
    Respelling,
    WatchedInput,
    WatchedKind,
)

RATES = WatchedInput(WatchedKind.PROJECT_FILE, "my rates.csv")
TOKEN = WatchedInput(WatchedKind.VARIABLE, "TOKEN", "5a17")
WATCHED = {
    "./my rates.csv": RATES,
    "watched variable 5a17 TOKEN": TOKEN,
    "watched file 5a17 ../my rates.csv": WatchedInput(WatchedKind.PRIVATE_FILE, "../my rates.csv", "5a17"),
    "watched name a b": WatchedInput(WatchedKind.PRESENCE, "a b"),
    "watched own run.log": WatchedInput(WatchedKind.OWN_FILE, "run.log"),
    'watched listing ["*.csv", "x*"]': WatchedInput.listing(("*.csv", "x*")),
    'watched routine ["dwh", "p", "v"]': WatchedInput.routine("dwh", "p", "v"),
}
OTHERS = [
    (BuildNotes.of_deliveries({"d": "1f"}), {"d": "1f"}),
    (BuildNotes.of_members("*.csv", {"a.csv": "1f"}), {"*.csv<a.csv": "1f"}),
    (
        BuildNotes.of_file_facts("d", FileFacts(1.5, {"a": ["1f", 2]}, arrived=1.25)),
        {"files of d": '[1.5,{"a":["1f",2]},{},1.25]'},
    ),
    (
        BuildNotes.of_respelling("d", Respelling(["n"], [])),
        {"respelled:d": '{"numbers": ["n"], "times": []}'},
    ),
    (BuildNotes.of_absences({"d": "late"}), {"absence of d": "late"}),
    (BuildNotes.of_refusal("why"), {"refused delivery": "why"}),
    (BuildNotes.of_corrections({"d": "1 2"}), {"corrections of d": "1 2"}),
    (BuildNotes.of_uncorrected("d", {"a": "1f"}), {"uncorrected d": '{"a": "1f"}'}),
    (BuildNotes.of_day("2024-05-01"), {"the day": "2024-05-01"}),
    (BuildNotes.of_unpinned([Collection("d", "2020")]), {"unpinned d 2020": ""}),
    (BuildNotes.of_kept_offsets(), {"kept offsets": ""}),
    (BuildNotes.of_packages({"duckdb": "1"}), {"version of package duckdb": "1"}),
    (
        BuildNotes.of_grades([NotedGrade("a", "b", "normal", None)]),
        {"grades": '[["a", "b", "normal", null]]'},
    ),
    (BuildNotes.of_sound_arithmetic(), {"sound arithmetic": ""}),
    (BuildNotes.of_latest_message(7), {"the messages": "7"}),
    (BuildNotes.of_zone("UTC"), {"zone:": "UTC"}),
]


@pytest.mark.parametrize(("notes", "stored"), OTHERS)
def test_each_kind_keeps_its_stored_form(notes, stored):
    assert notes.as_json() == json.dumps(stored)


@pytest.mark.parametrize(("key", "watched"), WATCHED.items())
def test_a_watched_input_keeps_its_key_and_is_read_back(key, watched):
    text = BuildNotes.of_watched({watched: "1f"}).as_json()
    assert text == json.dumps({key: "1f"})
    assert BuildNotes.from_json(text).watched() == {watched: "1f"}


def test_file_facts_of_an_earlier_release_have_no_zeros():
    assert BuildNotes({"files of d": "[1.5,{}]"}).file_facts("d") == FileFacts(1.5, {}, {})


def test_a_file_that_changed_during_the_run_has_no_copy():
    assert BuildNotes.of_watched({RATES: "1f", TOKEN: "2e"}).project_files() == {"my rates.csv": "1f"}
    assert BuildNotes.of_watched({RATES: CHANGED}).project_files() == {}


def test_only_what_a_run_would_note_otherwise_is_outdated():
    built = BuildNotes.of_deliveries({"gone": "1", "same": "2", "new": "3"}) | BuildNotes.of_day("2024-05-01")
    built |= BuildNotes.of_watched({RATES: "4", TOKEN: "5"})
    present = BuildNotes.of_deliveries({"same": "2", "new": "6"}) | BuildNotes.of_day("2024-05-02")
    expected = BuildNotes.of_deliveries({"new": "3"}) | BuildNotes.of_watched({TOKEN: "5"})
    assert built.outdated(present, {RATES: None, TOKEN: "7"}.get) == expected
    assert not built.outdated(NO_NOTES, built.watched().get)


def test_a_rename_changes_the_keys_of_that_dataset_alone():
    def notes_of(name):
        starts = [
            "",
            "absence of ",
            "corrections of ",
            "uncorrected ",
            "respelled:",
            "files of ",
            "unpinned ",
        ]
        keys = [*(start + name for start in starts), f"unpinned {name} 2020", "old_too", "./old"]
        return BuildNotes(dict.fromkeys(keys, "old"))

    assert notes_of("old").renamed("old", "new", has_outputs=True) == notes_of("new")


def test_renaming_a_dataset_called_grades_leaves_an_assessment_its_results():
    grades = BuildNotes.of_grades([NotedGrade("a", "b", "normal", 1.0)])
    before, after = (grades | BuildNotes.of_unpinned([Collection(name, "")]) for name in ("grades", "marks"))
    assert before.renamed("grades", "marks", has_outputs=False) == after


def test_a_dataset_called_grades_can_be_corrected(folder):
    folder.write("grades.csv", "id,mark\n1,a\n2,b\n")
    folder.write("edits.csv", "id,mark\n1,c\n")
    project = folder.model("datasets: {grades: {file: grades.csv, key: id}}")
    project.update()
    assert (
        folder.cli("correct", "grades", "--from", folder.root / "edits.csv", "--reason", "Checked").code == 0
    )
    assert project.show("grades").to_pandas()["mark"].tolist() == ["c", "b"]


def test_a_folder_of_deliveries_may_be_called_watched(folder):
    folder.write("watched folder/a.csv", "n\n1\n")
    folder.model('datasets: {sales: {file: "watched folder/*.csv"}}').update()
    assert set(folder.timeliness().values()) == {"current"}
