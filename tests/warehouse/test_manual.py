"""What the warehouse's pages show is run."""

import shlex

import pytest

from tests.test_docs import DOCS, blocks


@pytest.mark.parametrize("page", ["warehouse.md", "mappings.md"])
def test_every_workflow_in_the_manual_is_valid(folder, page):
    for fragment in blocks(DOCS / page, "yaml"):
        assert (
            folder.model(fragment, connections={"erp": "sqlite://", "bi": "sqlite://"}).validate().errors
            == []
        )


def test_the_commands_in_the_manual_run_on_the_demo(folder):
    assert folder.cli("demo", ".", "--no-serve").code == 0
    for line in "".join(blocks(DOCS / "warehouse.md", "sh")).splitlines():
        output = folder.cli(*shlex.split(line)[1:])
        assert (output.code, len(output.out.splitlines()) > 3) == (0, True), line
    report = folder.project.events.report("ordering")
    assert (report.instances, report.rejected) == (300, 0)
