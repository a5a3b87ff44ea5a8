import pytest

MODEL = """
periods: {frequency: day, from: "2024-05-02", to: "2024-05-02", except: holidays.csv}
datasets:
  sales: {file: "in/**/sales_*.csv"}
  total: {}
processes:
  add_up:
    reads: sales
    writes: total
    uses: ["weights_{period}.csv", tables]
    command: [program, --list=codes.csv]
workflows:
  orders: {sources: {log: {follow: events.csv}, old: {file: "*.xes"}}}
"""
INPUTS = [
    "holidays.csv",
    "in/SALES_1.csv",
    "weights_2024-05-02.csv",
    "tables/a/b.csv",
    "codes.csv",
    "events.csv",
]


@pytest.fixture
def project(folder):
    for name in [*INPUTS, "earlier.csv", "old.xes"]:
        folder.write(name, "day\n2024-05-01\n")
    folder.model(MODEL).update("sales")
    return folder


def test_an_export_overwrites_no_file_that_the_project_reads(project):
    commands = [("show", "sales", "-o", project.root / name) for name in INPUTS]
    for command in [*commands, ("events", "export", "orders", "-o", project.root / "old.xes")]:
        output = project.cli(*command)
        assert (output.code, "is part of the project" in output.err) == (2, True), command
        assert command[-1].read_text() == "day\n2024-05-01\n"
    assert project.cli("show", "sales", "-o", project.root / "earlier.csv").code == 0
