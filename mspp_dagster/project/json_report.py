"""A run report as JSON. The names of these classes are those of their schemas in OpenAPI."""

from dataclasses import dataclass

from mspp_dagster.work.running.reports import Condemned, Failed, RunReport


@dataclass
class Ran:
    """A run that succeeded."""

    process: str
    period: str | None
    changed: bool | None


@dataclass
class Waiting:
    """Work that could not run, with the reason and the command that would help."""

    process: str
    period: str | None
    reason: str
    next: str | None


@dataclass
class Work:
    """What ran, what failed and what waits."""

    ran: list[Ran]
    failed: list[Failed]
    waiting: list[Waiting]
    condemned: list[Condemned]
    warnings: list[str]

    @staticmethod
    def of(report: RunReport) -> "Work":
        """The public fields of a report."""
        return Work(
            [Ran(run.process, run.period, run.changed) for run in report.ran],
            report.failed,
            [Waiting(wait.process, wait.period, wait.reason, wait.next) for wait in report.waiting],
            report.condemned,
            report.warnings,
        )
