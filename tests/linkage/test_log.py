from tests.linkage.bank import MONTHS, bank


def test_the_log_shows_the_runs_of_a_pair(folder):
    project = bank(folder)
    project.update()
    folder.write("regions.csv", "member,parent\nDE,EA\nEA,DE\n")
    project.update()
    assert [run.period for run in project.log("linkage:loans.entities")] == MONTHS
    assert "runs in a circle" in folder.cli("log", "linkage:loans.entities", "-p", "2024-02").out
    assert len(project.log("linkage:loans.entities", "2024-02", last=None)) == 2
    assert len(project.log("linkage:entities.loans")) == 1
    for name, message in (
        ("linkage:loans", "linkage:LEFT.RIGHT"),
        ("linkage:loans.regions", "no identifier"),
    ):
        result = folder.cli("log", name)
        assert (result.code, message in result.err) == (2, True)
