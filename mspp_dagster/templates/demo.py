"""Creates the demo and takes it through two years of production."""

from pathlib import Path

from mspp_dagster.errors import MsppError, UsageError
from mspp_dagster.project.project import Project
from mspp_dagster.templates.copying import template_files, write_files
from mspp_dagster.templates.demo_history import backdate_history
from mspp_dagster.templates.supply_chain import supply_chain_files
from mspp_dagster.templates.synthetic import BAD_DELIVERY, QUARTERS, synthetic_files


def create_demo(root: Path) -> None:
    if root.is_dir() and any(root.iterdir()):
        raise UsageError(f"{root} is not empty. Name a new folder for the demo. Nothing was changed.")
    write_files(root, template_files("population") | synthetic_files() | supply_chain_files())


def build_demo(project: Project) -> None:
    """Take a new demo through its quarters, and give that history synthetic times."""
    is_new = not project.session().history.events(last=1)
    delivery = project.root / "deliveries" / f"{BAD_DELIVERY}.csv"
    good = delivery.read_bytes()
    delivery.write_bytes((project.root / "faulty" / delivery.name).read_bytes())
    reports = [
        project.start("collect_migrations", QUARTERS),
        project.finish("collect_migrations", QUARTERS),
        project.update(),
    ]
    delivery.write_bytes(good)
    reports += [
        project.update(),
        project.run("accept_balance", "2013-Q4..2015-Q4"),
        project.update(),
        project.run("archive_balance", "2013-Q4..2014-Q4"),
    ]
    for failed in (failed for report in reports for failed in report.failed):
        raise MsppError(f"The demo could not be built: {failed.process} failed: {failed.error}")
    if is_new:  # The environment can name a repository that has a real history.
        backdate_history(project.session().repository)
    project.events.poll()
