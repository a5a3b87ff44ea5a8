"""Creates the demo and takes it through two years of production."""

from pathlib import Path

from mspp_dagster.errors import MsppError, UsageError
from mspp_dagster.project.project import Project
from mspp_dagster.templates.copying import template_files, write_files
from mspp_dagster.templates.supply_chain import supply_chain_files
from mspp_dagster.templates.synthetic import BAD_DELIVERY, QUARTERS, synthetic_files


def create_demo(root: Path) -> None:
    if root.is_dir() and any(root.iterdir()):
        raise UsageError(f"{root} is not empty. Name a new folder for the demo. Nothing was changed.")
    write_files(root, template_files("population") | synthetic_files() | supply_chain_files())


def build_demo(project: Project) -> None:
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
        project.run("archive_balance", "2013-Q4..2014-Q4"),
        project.update(),
    ]
    project.events.poll()
    for failed in (failed for report in reports for failed in report.failed):
        raise MsppError(f"The demo could not be built: {failed.process} failed: {failed.error}")
