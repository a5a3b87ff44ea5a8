"""Which version a returned file was exported from, when the file does not say.

A cell that differs from the version in place is an edit, or else a value that has been replaced since the
export. The version that the file is closest to tells which. In doubt, nothing is taken.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mspp_dagster.control.corrections.applying import shown
from mspp_dagster.control.corrections.edits import WantedValues
from mspp_dagster.control.corrections.stored import record_name
from mspp_dagster.errors import UsageError

ExportedValues = dict[str, str | None]
"""By column, the values that an edited record had in the exported version."""


@dataclass
class Comparison:
    """How a returned file's rows differ from one version, by their lines."""

    columns: list[str]
    """Those that were compared."""
    ignored: list[str]
    """The file's columns that cannot be corrected."""
    edited: dict[int, tuple[WantedValues, ExportedValues]] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row is no record of this version."""

    @property
    def cells(self) -> set[tuple[int, str]]:
        """The line and column of each value that differs."""
        return {(line, column) for line, (wanted, _) in self.edited.items() for column in wanted.values}

    @property
    def distance(self) -> tuple[int, int, int]:
        """How far the file is from this version: unknown records count first, then ignored columns, then
        cells.
        """
        return len(self.faults), len(self.ignored), len(self.cells)

    def agrees_on(self, line: int, column: str) -> bool:
        """Whether this cell was compared, and has the value that the version has."""
        is_edited = line in self.edited and column in self.edited[line][0].values
        return column in self.columns and line not in self.faults and not is_edited


def name_the_version(latest: int) -> str:
    """The advice, for an error, on how to say which version a file was exported from."""
    return (
        "Say which version it was exported from, with --version or in a column _version. "
        f"The version in place is {latest}."
    )


def closest_versions(comparisons: Mapping[int, Comparison]) -> list[int]:
    """The versions that the file differs least from, oldest first.

    Raises UsageError if an edit to the oldest would bring back a value from before it.
    """
    least = min(comparison.distance for comparison in comparisons.values())
    closest = sorted(version for version, found in comparisons.items() if found.distance == least)
    base, latest = comparisons[closest[0]], comparisons[max(comparisons)]
    earlier = sorted((version for version in comparisons if version < closest[0]), reverse=True)
    for line, column in sorted(base.cells):
        version = next((number for number in earlier if comparisons[number].agrees_on(line, column)), None)
        if version and not latest.agrees_on(line, column):
            wanted = base.edited[line][0]
            raise UsageError(
                f"{wanted.place}{column} of {record_name(wanted.key)} is {shown(wanted.values[column])}, "
                f"as in version {version}, so the file may be older than the data. Nothing was corrected. "
                f"{name_the_version(max(comparisons))}"
            )
    return closest
