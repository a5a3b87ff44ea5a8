"""Files that come back without saying which version they were exported from."""

import duckdb
import openpyxl
import pytest

from mspp_dagster import UsageError

MODEL = "datasets: {sales: {file: sales.csv, columns: {shop: text, amount: integer}, key: shop}}"


def text(amounts):
    return "shop,amount\n" + "".join(f"{shop},{amount}\n" for shop, amount in amounts.items())


@pytest.fixture
def deliver(folder):
    project = folder.model(MODEL)

    def deliver(**amounts):
        folder.write("sales.csv", text(amounts))
        project.update()

    deliver(a=100, b=200, c=300)
    return deliver


@pytest.fixture
def send(folder):
    def send(version=None, **amounts):
        path = folder.write("back.csv", text(amounts))
        return folder.project.correct_from("sales", path, reason="Checked", version=version)

    return send


def amounts(folder):
    return dict(folder.rows("sales"))


def edit_first_amount(path):
    if path.suffix == ".csv":
        path.write_text(path.read_text().replace("a,100", "a,101"))
    elif path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        book.active["B2"] = 101
        book.save(path)
    else:
        duckdb.sql(f"SELECT shop, if(shop = 'a', 101, amount) AS amount FROM '{path}'").pl().write_parquet(
            path
        )


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_an_old_export_gives_its_edit_and_leaves_the_newer_delivery(folder, deliver, tmp_path, name):
    folder.project.show("sales").export(path := tmp_path / name)
    deliver(a=100, b=999, d=400)
    edit_first_amount(path)
    result = folder.cli("correct", "sales", "--from", path, "--reason", "Checked")
    assert (result.code, amounts(folder)) == (0, {"a": 101, "b": 999, "d": 400})
    assert "fits version 1 of sales" in result.err


def test_a_fresh_export_gives_its_edits_without_a_warning(folder, deliver, send):
    deliver(a=100, b=999, c=333)
    assert send(a=101, b=998, c=333).report.warnings == []
    assert amounts(folder) == {"a": 101, "b": 998, "c": 333}


def test_an_edit_to_a_redelivered_value_waits_until_the_version_is_named(folder, deliver, send):
    deliver(a=150, b=200, c=300)
    with pytest.raises(UsageError, match=r"in version 1, which the file may come from.*--version"):
        send(a=101, b=200, c=300)
    with pytest.raises(UsageError, match="when the file was made"):
        send(a=101, version=1)
    send(a=101, version=2)
    assert amounts(folder)["a"] == 101


def test_edits_that_match_the_redelivery_do_not_pass_an_old_value_off_as_an_edit(folder, deliver, send):
    deliver(a=111, b=999, c=333)
    with pytest.raises(UsageError, match="as in version 1"):
        send(a=111, b=200, c=333)
    assert amounts(folder)["b"] == 999


def test_a_corrected_value_can_be_corrected_again_and_the_same_file_acts_once(folder, deliver, send):
    send(a=101)
    send(a=102)
    assert (send(a=102).corrections, amounts(folder)["a"]) == ([], 102)


def test_an_old_export_does_not_undo_a_colleagues_correction(folder, deliver, send):
    send(b=222)
    send(a=101, b=200, c=300)
    assert amounts(folder) == {"a": 101, "b": 222, "c": 300}


def test_a_version_that_is_gone_cannot_be_ruled_out(folder, deliver, send):
    (first,) = (folder.root / ".mspp/data/sales").iterdir()
    deliver(a=100, b=999, c=300)
    first.unlink()
    with pytest.raises(UsageError, match="no longer stored"):
        send(a=101, b=200, c=300)
