"""Few corrections and many are laid over the data in different ways, to the same effect."""

import duckdb
import pytest

MODEL = "datasets: {people: {file: people.parquet, key: id}}"


@pytest.mark.parametrize("count", [3, 80])
def test_only_the_corrected_values_change_and_the_rows_keep_their_order(folder, count):
    rows = 250_000  # Several row groups, so several threads.
    people = f"SELECT range * 7 % 250007 AS id, range AS place, 'a' AS note FROM range({rows})"
    duckdb.sql(people).write_parquet(str(folder.root / "people.parquet"))
    project = folder.model(MODEL)
    project.update()
    places = range(rows - 1, 0, -(rows // count))
    edits = folder.root / "edits.csv"
    edits.write_text("id,note\n" + "".join(f"{place * 7 % 250007},n{place}\n" for place in places))
    assert folder.cli("correct", "people", "--from", edits, "--reason", "Checked").code == 0
    stored = project.show("people").to_pandas()
    assert stored["place"].tolist() == list(range(rows))
    assert stored["note"][stored["note"] != "a"].to_dict() == {place: f"n{place}" for place in places}
