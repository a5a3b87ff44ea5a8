"""Resolves what a process requires of statuses and what it sets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mspp_dagster.errors import suggest
from mspp_dagster.model.definitions import Requirement, Setting
from mspp_dagster.model.reads import Read
from mspp_dagster.model.schema import model_file
from mspp_dagster.model.statuses import ARCHIVAL, QUALITY, SOURCE_DEFAULTS, is_derived
from mspp_dagster.model.yaml.document import Place


@dataclass(frozen=True)
class StatusRules:
    """The names that one process may use in `requires`, `on_start`, `on_result` and `sets`."""

    statuses: Mapping[str, tuple[str, ...]]
    reads: Sequence[Read]
    targets: Sequence[str]
    """What it writes or, for a virtual process, what it sets."""
    virtual: bool
    report: Callable[[Place, str], None]
    excused: Callable[[str], bool]
    """Whether a name is unusable for a reason that has been reported already."""

    def requirements(
        self, requires: Mapping[str, Mapping[str, list[str]]], at: Place, releases: bool
    ) -> list[Requirement]:
        found = [
            Requirement(read, status, allowed)
            for read in self.reads
            for status, allowed in SOURCE_DEFAULTS.items()
        ]
        if releases:  # What is released must be fit to read, whether the process reads it or not.
            unread = (Read(name, name) for name in self.targets if Read(name, name) not in self.reads)
            found += [Requirement(read, QUALITY, SOURCE_DEFAULTS[QUALITY]) for read in unread]
        for name, conditions in requires.items():
            own = [read for read in self.reads if read.alias == name]
            for read in own or self._look_up(name, at / name, "requires"):
                for status, allowed in conditions.items():
                    if not self._known(status, allowed, at / name / status):
                        continue
                    if not own and name in self.targets:
                        self._check_first_run(name, status, allowed, at / name / status)
                    found = [old for old in found if (old.read, old.status) != (read, status)]
                    found.append(Requirement(read, status, tuple(allowed)))
        return found

    def settings(
        self, settings: model_file.Settings, at: Place, on_start: bool = False
    ) -> tuple[Setting, ...]:
        found = []
        for name, values in settings.items():
            for read in self._look_up(name, at / name, "sets"):
                for status, value in values.items():
                    place = at / name / status
                    if is_derived(status):
                        self.report(place, f"cannot set {status}, which follows from the data.")
                    elif status == "acceptance" and on_start and value != "none":
                        self.report(place, f"cannot make {name} {value} before it has run. Use sets.")
                    elif (status, value) == ("acceptance", ARCHIVAL) and name not in self.targets:
                        self.report(place, f"cannot archive its source {name}. Use a virtual process.")
                    elif self._known(status, [value], place):
                        found.append(Setting(read, status, value))
        return tuple(found)

    def _look_up(self, name: str, at: Place, verb: str) -> list[Read]:
        if name in self.targets:
            return [Read(name, name)]
        reads = [read for read in self.reads if read.alias == name]
        reads = reads or [read for read in self.reads if read.dataset == name]
        if not reads and not self.excused(name):
            hint = suggest(name, [*(read.alias for read in self.reads), *self.targets])
            self.report(at, f'{verb} a status of "{name}", which it neither reads nor writes.{hint}')
        return reads

    def _known(self, status: str, values: Sequence[str], at: Place) -> bool:
        if status not in self.statuses:
            self.report(at, f'names "{status}", which is not a status.{suggest(status, self.statuses)}')
            return False
        if not values:
            self.report(at, f"allows no value of {status}, so it could never run.")
        wrong = [value for value in values if value not in self.statuses[status]]
        for value in wrong:
            hint = suggest(value, self.statuses[status])
            self.report(at, f'names "{value}", which is not a value of {status}.{hint}')
        return not wrong

    def _check_first_run(self, name: str, status: str, allowed: Sequence[str], at: Place) -> None:
        default = self.statuses[status][0]
        if not self.virtual and default not in allowed:
            aliases = [read.alias for read in self.reads if read.dataset == name]
            advice = f'For the period that it reads, name "{aliases[0]}".' if aliases else f"Allow {default}."
            self.report(
                at, f"could never run: the {status} of its target {name} starts as {default}. {advice}"
            )
