"""Turns process entries into processes."""

import re
from dataclasses import dataclass

from mspp_dagster.errors import Problem, suggest
from mspp_dagster.model.definitions import Kind, Process, Query, Setting, TableOrigin
from mspp_dagster.model.periods.file_names import argument, file_name
from mspp_dagster.model.periods.period import Span
from mspp_dagster.model.reads import Read
from mspp_dagster.model.resolution.datasets import resolve_periods
from mspp_dagster.model.resolution.origins import connection_problem
from mspp_dagster.model.resolution.resolver import ModelContext, Resolver
from mspp_dagster.model.resolution.status_rules import StatusRules
from mspp_dagster.model.schema import model_file
from mspp_dagster.model.yaml.document import Place

_IMPLEMENTATIONS: tuple[Kind, ...] = ("sql", "python", "command", "procedure", "publish")
_COMPUTING = _IMPLEMENTATIONS[:-1]
_ONLY_FOR: dict[str, tuple[Kind, ...]] = {
    **{kind: (kind,) for kind in _IMPLEMENTATIONS},
    "threads": ("sql",),
    "release": ("virtual",),
    "four_eyes": ("virtual",),
    "idempotent": ("command", "procedure"),
    "writes": (*_COMPUTING, "external"),
    "uses": (*_COMPUTING, "external"),
    "timeout": _COMPUTING,
    "retries": _COMPUTING,
    "retry_delay": _COMPUTING,
}


@dataclass
class ProcessResolver(Resolver):
    """The resolver of one process's entry, which collects its problems as it goes."""

    name: str
    entry: model_file.ProcessEntry
    place: Place
    whole: bool
    around: ModelContext
    problems: list[Problem]
    targets_known: bool = True
    """Whether it is certain which collections the process writes."""

    def __post_init__(self) -> None:
        super().__init__("process")

    def resolve(self) -> Process:
        entry = self.entry
        kind = self._kind()
        reads = self._reads(entry.reads)
        writes = [] if kind == "virtual" else self._writes(kind)
        targets = self._set_datasets() if kind == "virtual" else writes
        published = [read.dataset for read in reads[:1]] if kind == "publish" else []
        periods = self._periods(targets or published or self._set_sources(reads))
        reads = self._counted_in(reads, periods)
        if any(read.pinned for read in reads) and kind in ("virtual", "publish"):
            self._report(self.place / "reads", f"is a {kind} process, so it cannot pin a read.")
        rules = StatusRules(
            self.around.statuses,
            reads,
            targets,
            kind == "virtual",
            self._report,
            lambda name: name in self._excused or not self.whole,
        )
        self._check_database_use(kind, reads, writes)
        fitting = [read for read in reads if self.targets_known and self._fits(read, periods)]
        return Process(
            self.name,
            self.place,
            kind,
            periods,
            title=entry.title,
            description=entry.description,
            reads=tuple(fitting),
            writes=tuple(writes if self.targets_known else ()),
            queries=self._queries() if kind == "sql" and self.targets_known else {},
            python=self._python() if kind == "python" else "",
            command=self._command(periods) if kind == "command" and self.targets_known else (),
            procedure=entry.procedure if kind == "procedure" else None,
            publish=entry.publish if kind == "publish" else None,
            idempotent=entry.idempotent,
            uses=self._uses(periods) if self.targets_known else (),
            requirements=tuple(
                rules.requirements(entry.requires, self.place / "requires", bool(entry.release))
            ),
            release=self._release(),
            on_start=rules.settings(entry.on_start, self.place / "on_start", on_start=True),
            on_result=self._on_result(rules),
            roles=tuple(entry.roles),
            four_eyes=entry.four_eyes,
            notify=tuple(dict.fromkeys(entry.notify)),
            enabled=entry.enabled,
            auto=entry.auto,
            timeout=entry.timeout,
            retries=entry.retries,
            retry_delay=entry.retry_delay,
            threads=entry.threads,
            all_reads_known=self.whole and len(fitting) == len(entry.reads),
        )

    def _kind(self) -> Kind:
        entry = self.entry
        given = [kind for kind in _IMPLEMENTATIONS if getattr(entry, kind) is not None]
        kind: Kind = entry.kind if entry.kind != "automatic" else given[0] if given else "sql"
        if kind == "sql" and entry.sql is None and entry.enabled:
            self._lacks(f"has no implementation. Give it {', '.join(_IMPLEMENTATIONS)} or a kind.")
        for key, kinds in _ONLY_FOR.items():
            if key in entry.model_fields_set and getattr(entry, key) and kind not in kinds and self.whole:
                self._report(self.place / key, f"is a {kind} process, so it cannot have {key}.")
        return kind

    def _writes(self, kind: Kind) -> list[str]:
        names = list(dict.fromkeys(self.entry.writes))
        at = self.place / "writes"
        writes = [name for index, name in enumerate(names) if self._is_dataset(name, at / index, "writes")]
        self.targets_known &= writes == names and (self.whole or bool(names))
        if not names and kind in ("sql", "external"):
            self._lacks("writes nothing. List its targets under writes.")
        return writes

    def _set_names(self) -> dict[str, Place]:
        entry, place = self.entry, self.place
        groups = [(entry.on_start, place / "on_start"), (entry.sets, place / "sets")]
        groups += [
            (group or {}, place / "on_result" / str(value)) for value, group in entry.on_result.items()
        ]
        return {name: at / name for group, at in groups for name in group}

    def _set_datasets(self) -> list[str]:
        named = self._set_names()
        if not named:
            self._lacks(
                "is virtual but sets no status. Add one, like sets: {balance: {acceptance: accepted}}."
            )
        names = [name for name, at in named.items() if self._is_dataset(name, at, "sets a status of")]
        self.targets_known &= bool(names)
        return names

    def _set_sources(self, reads: list[Read]) -> list[str]:
        """For a process that writes nothing: the sources that it judges, else the first that it reads."""
        plain = [read for read in reads if not read.offset]
        named = self._set_names()
        judged = [read.dataset for read in plain if read.alias in named or read.dataset in named]
        if judged or self.entry.periods is not None:
            return judged
        return [read.dataset for read in plain if self.around.datasets[read.dataset].periods is not None][:1]

    def _periods(self, targets: list[str]) -> Span | None:
        if not self.targets_known:
            return None
        try:
            if targets:
                return self._narrowed(self.entry.periods, [self.around.datasets[name] for name in targets])
            if self.entry.periods is None and self.entry.reads:
                return None
            return resolve_periods(
                self.entry.periods, self.around.default_periods, self.around.today, self.around.files
            )
        except ValueError as error:
            self._report(self.place / "periods", f"has wrong periods: {error}")
            self.targets_known = False
            return None

    def _on_result(self, rules: StatusRules) -> dict[int, tuple[Setting, ...]]:
        entry = self.entry
        groups = {
            value: rules.settings(group or {}, self.place / "on_result" / str(value))
            for value, group in entry.on_result.items()
        }
        if entry.sets:
            if 0 in groups:
                self._report(self.place / "sets", "has both sets and on_result for 0. Keep one of the two.")
            groups[0] = rules.settings(entry.sets, self.place / "sets")
        return groups

    def _queries(self) -> dict[str, Query]:
        sql, writes, at = self.entry.sql, self.entry.writes, self.place / "sql"
        if sql is None or not writes:
            return {}
        if isinstance(sql, str):
            if len(set(writes)) > 1:
                self._report(at, f"has several targets, so sql takes one query each: {{{writes[0]}: ...}}.")
            texts = {writes[0]: (sql, at)}
        else:
            texts = {target: (text, at / target) for target, text in sql.items()}
            for target in texts.keys() - set(writes):
                hint = suggest(target, writes)
                self._report(at / target, f'has a query for "{target}", which it does not write.{hint}')
            for target in set(writes) - texts.keys():
                self._report(at, f"has no query for its target {target}.")
        queries = {target: self._query(text, place) for target, (text, place) in texts.items()}
        return {target: query for target, query in queries.items() if query is not None}

    def _release(self) -> str | None:
        name = self.entry.release
        if name is not None and not re.fullmatch(r"\w[\w .-]{0,99}", name.replace("{date}", "0")):
            advice = "Use letters, digits, spaces, dots and dashes, and {date} for the day of the release."
            self._report(self.place / "release", f'cannot call a release "{name}". {advice}')
        return name and name.strip()

    def _python(self) -> str:
        name = self.entry.python or ""
        module, _, function = name.partition(":")
        if not all(part.isidentifier() for part in [*module.split("."), function]) or module.endswith(".py"):
            self._report(self.place / "python", f'names "{name}". Write module:function, like rates:compute.')
            return ""
        return name

    def _command(self, periods: Span | None) -> tuple[str, ...]:
        try:
            for text in self.entry.command or ():
                argument(text, None if periods is None else periods.first)
        except ValueError as error:
            self._report(self.place / "command", f"has a wrong argument. {error}")
            return ()
        return tuple(self.entry.command or ())

    def _check_database_use(self, kind: Kind, reads: list[Read], writes: list[str]) -> None:
        entry = self.entry
        for key, use in (("procedure", entry.procedure), ("publish", entry.publish)):
            if use is not None and (problem := connection_problem(use.connection, self.around.connections)):
                self._report(self.place / key, problem)
        if kind == "publish" and (len(entry.reads) != 1 or any(read.offset for read in reads)):
            self._lacks("publishes what it reads, so it needs exactly one read, without an offset.")
        tables = any(isinstance(self.around.datasets[name].origin, TableOrigin) for name in writes)
        if entry.retries and not entry.idempotent and (kind == "procedure" or (kind == "command" and tables)):
            self._report(
                self.place / "retries", "writes to a database, so it needs idempotent: true to be retried."
            )

    def _uses(self, periods: Span | None) -> tuple[str, ...]:
        for index, pattern in enumerate(self.entry.uses):
            try:
                file_name(pattern, None if periods is None else periods.first)
            except ValueError as error:
                self._report(self.place / "uses" / index, f'uses "{pattern}". {error}')
                return ()
        return tuple(self.entry.uses)
