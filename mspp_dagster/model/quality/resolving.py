"""Turns subject entries into subjects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from mspp_dagster.errors import Problem, suggest
from mspp_dagster.model.periods.period import Span
from mspp_dagster.model.quality import actions
from mspp_dagster.model.quality.bands import Band, Bands
from mspp_dagster.model.quality.dqmdl import Metric, parse_metric, share_passed
from mspp_dagster.model.quality.entries import (
    ActionEntry,
    ContextEntry,
    DimensionEntry,
    SubjectEntry,
    same_name,
)
from mspp_dagster.model.quality.subjects import DEFAULT, Dimension, Subject, Use, runs
from mspp_dagster.model.reads import Read
from mspp_dagster.model.resolution.datasets import resolve_periods
from mspp_dagster.model.resolution.resolver import ModelContext, Resolver
from mspp_dagster.model.schema.values import is_address
from mspp_dagster.model.statuses import NORMAL, WARNING
from mspp_dagster.model.yaml.document import Place

MAX_NAME = 200

_ALL_OR_WARNING = Bands(
    (Band(NORMAL, Fraction(1), Fraction(1)), Band(WARNING, Fraction(0), Fraction(1))),
    "normal 1, warning below",
)


@dataclass
class SubjectResolver(Resolver):
    """The resolver of one subject's entry, which collects its problems as it goes."""

    name: str
    entry: SubjectEntry
    place: Place
    whole: bool
    around: ModelContext
    problems: list[Problem]
    imported: int = 0
    """The version of an imported one. It names no file, and what its actions cannot deliver is no error."""

    def __post_init__(self) -> None:
        super().__init__("subject")

    def resolve(self, read_texts: Sequence[str]) -> Subject:
        entry = self.entry
        self._check_names("subject", [self.name], self.place)
        linked = [
            dimension.linkage.right
            for dimension in entry.dimensions.values()
            if dimension.linkage and read_texts
        ]
        read_texts = [*read_texts, *(name for name in dict.fromkeys(linked) if name not in read_texts)]
        reads = self._reads(read_texts)
        if len(reads) < len(read_texts):
            reads = []
        elif reads and (reads[0].offset or reads[0].pinned):
            self._report(
                self.place / "reads", f"judges its first read, so {reads[0]} cannot have an offset or a pin."
            )
            reads = []
        periods = self._periods(reads)
        if entry.sql and not self.imported and (query := self._query(entry.sql, self.place / "sql")):
            entry = entry.model_copy(update={"sql": query.template})
        self._check_rules(bool(read_texts))
        self._check_names("scope", entry.scopes, self.place / "scopes")
        self._check_names("dimension", entry.dimensions, self.place / "dimensions")
        dimensions = {
            name: self._dimension(name, dimension, reads) for name, dimension in entry.dimensions.items()
        }
        if not dimensions:
            own = [name for name, rule in entry.rules.items() if reads and runs(rule)]
            metric = share_passed(own or entry.rules)
            dimensions["validity"] = Dimension("validity", metric, {DEFAULT: Use(_ALL_OR_WARNING)})
        fitting = tuple(read for read in self._counted_in(reads, periods) if self._fits(read, periods))
        return Subject(self.name, self.place, entry, fitting, periods, dimensions, self.imported)

    def _periods(self, reads: list[Read]) -> Span | None:
        try:
            if reads:
                return self._narrowed(self.entry.periods, [self.around.datasets[reads[0].dataset]])
            if self.entry.periods is None or self.entry.reads:
                return None
            return resolve_periods(
                self.entry.periods, self.around.default_periods, self.around.today, self.around.files
            )
        except ValueError as error:
            self._report(self.place / "periods", f"has wrong periods: {error}")
            reads.clear()
            return None

    def _check_names(self, noun: str, names: Iterable[str], at: Place) -> None:
        seen: dict[str, str] = {}
        for name in names:
            if not same_name(name) or len(name) > MAX_NAME or not name.isprintable():
                self._report(
                    at / name, f"needs a name of 1 to {MAX_NAME} printable characters for each {noun}."
                )
            elif same_name(name) in seen:
                advice = "Letter case, spaces and underscores do not tell names apart."
                self._report(at / name, f'has the {noun} "{seen[same_name(name)]}" twice. {advice}')
            seen[same_name(name)] = name

    def _check_rules(self, has_reads: bool) -> None:
        entry, at = self.entry, self.place / "rules"
        self._check_names("rule", entry.rules, at)
        if not entry.rules and not entry.dimensions:
            self._lacks("has neither rules nor dimensions. mspp dq suggest proposes some.")
        for name, rule in entry.rules.items():
            if sum(map(bool, (rule.sql, rule.unique, rule.english is not None))) != 1:
                self._report(at / name, f"needs exactly one of sql, unique and english for its rule {name}.")
        if (entry.sql or any(map(runs, entry.rules.values()))) and not has_reads and not self.imported:
            self._lacks("has SQL and nothing to run it on. Name the dataset that it judges under reads.")

    def _dimension(self, name: str, entry: DimensionEntry, reads: list[Read]) -> Dimension:
        at = self.place / "dimensions" / name
        self._check_names("context", entry.contexts, at / "contexts")
        uses = {DEFAULT: self._use(name, entry, at, reads)}
        uses |= {
            key: self._use(name, context, at / "contexts" / key, reads)
            for key, context in entry.contexts.items()
        }
        return Dimension(name, self._metric(name, entry, at / "metric"), uses)

    def _metric(self, name: str, entry: DimensionEntry, at: Place) -> Metric | None:
        if entry.metric is None or (entry.lang or "dqmdl").lower() != "dqmdl" or not self.whole:
            return None
        try:
            return parse_metric(entry.metric, self.entry.rules)
        except ValueError as error:
            self._report(at, f"has a wrong metric for {name}. {error}")
            return None

    def _use(self, name: str, entry: DimensionEntry | ContextEntry, at: Place, reads: list[Read]) -> Use:
        has_owners = bool(reads and self.around.datasets[reads[0].dataset].owners)
        for index, action in enumerate(() if self.imported else entry.actions):
            self._check_action(action, at / "actions" / index, has_owners)
        try:
            return Use(Bands.of(entry.assess), entry.actions)
        except ValueError as error:
            self._report(at / "assess", f"cannot assess {name}. {error}")
            return Use(_ALL_OR_WARNING)

    def _check_action(self, action: ActionEntry, at: Place, has_owners: bool) -> None:
        if actions.kind(action) == actions.EMAIL:
            if not actions.addresses(action) and not has_owners:
                self._report(at, "mails nobody. Add params: {email_address: steward@example.org}.")
            for address in actions.addresses(action):
                if not is_address(address):
                    self._report(at / "params", f'mails "{address}", which is not a mail address.')
        channel, known = actions.parameter(action, "channel"), self.around.channels
        if actions.kind(action) == actions.ALERT and channel and channel not in known:
            self._report(
                at / "params",
                f'alerts "{channel}", which is not under settings.channels.{suggest(channel, known)}',
            )
