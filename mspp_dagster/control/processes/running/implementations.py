"""Carries out a computing process for one period: its queries, function, program or procedure."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy.exc import DBAPIError

from mspp_dagster.control.feeds.feed import errors_about
from mspp_dagster.control.feeds.tables import TableFeed
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.control.processes.outside_writes import MAY_HAVE_WRITTEN, writes_outside
from mspp_dagster.control.processes.recipes import ProcessCode
from mspp_dagster.control.watching.notes import changed_meanwhile_states, routine_notes
from mspp_dagster.control.watching.recorder import Seen
from mspp_dagster.engines.engine import Table, explained
from mspp_dagster.engines.quoting import parquet_scan
from mspp_dagster.errors import DataError, RunError
from mspp_dagster.formats.databases import procedures
from mspp_dagster.formats.databases.called_routines import called_by
from mspp_dagster.formats.databases.connections import Statement, is_postgres
from mspp_dagster.model.definitions import Collection, Process, TableOrigin
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.model.schema.engines import PROCESSES
from mspp_dagster.model.tables import Shape
from mspp_dagster.work.due.days import notes_of_columns
from mspp_dagster.work.items import RunOutput
from mspp_dagster.work.journal.notes import CHANGED, NO_NOTES, BuildNotes
from mspp_dagster.work.running.engine_choice import spark_for
from mspp_dagster.work.running.jobs import Job

_RECENT_RUNS = 10


@dataclass
class Implementation:
    """One run of a computing process's code, which writes each target to the job's path for it."""

    context: ProcessContext
    process: Process
    period: Period | None
    method: ProcessCode
    job: Job
    _notes_on_success: BuildNotes = NO_NOTES

    def run(self) -> RunOutput:
        """Run the code, and return its result value, rows and notes.

        Raises RunError for a value that is not listed.
        """
        if self.process.kind == "sql":
            return self._run_queries()
        with TemporaryDirectory(dir=self.job.tools.scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            results = {target: folder / f"out-{target}.parquet" for target in self.process.writes}
            if self.process.kind == "python":
                value = self._call_function(folder, results)
            elif self.process.kind == "command":
                value = self._run_program(folder, results)
            else:
                value = self._call_procedure()
            if value != 0 and value not in self.process.on_result:
                raise RunError(
                    f"It ended with the result value {value}, which is not listed under on_result."
                )
            rows = {self._target(target): self._store(target, path) for target, path in results.items()}
        return RunOutput(value, rows, self._notes_on_success)

    def _note(self, seen: Seen) -> None:
        """Record what the run read. A failure keeps that too, so that a change there is worth a new try."""
        context, job = self.context, self.job
        if context.history is None:  # A replay leaves no build.
            return
        earlier = job.notes_in_place(job.item.build_keys[0]).watched()
        states = context.watched.states_seen(seen, earlier, context.history.repository.identity)
        if seen.doubtful:
            # What other periods have settled holds here too, so that a new period need not run twice.
            runs = context.history.runs(job.item.name, last=_RECENT_RUNS)
            settled = [
                watched
                for run in runs
                for watched, state in BuildNotes(run.deliveries).watched().items()
                if state != CHANGED
            ]
            states |= changed_meanwhile_states(seen.doubtful, [*earlier, *settled])
        job.notes = BuildNotes.of_watched(
            {watched: state for watched, state in states.items() if state != CHANGED}
        )
        packages = BuildNotes.of_packages(context.packages.versions(seen.modules))
        self._notes_on_success |= BuildNotes.of_watched(states) | packages

    def _target(self, dataset: str) -> Collection:
        return Collection(dataset, label(self.period))

    def _run_queries(self) -> RunOutput:
        job, tables, rows = self.job, self._tables(), {}
        spark = spark_for(job, self.context.model.settings, self.process.name, PROCESSES)
        engine = spark or job.tools.engine
        for name, sql in self.method.queries.items():
            target, shape = self._target(name), self.context.model.datasets[name].shape
            with errors_about(f"The result for {name}"), self.context.days.clock_of(engine, [sql]):
                if last_days := self.context.last_days(self.process, name, self.period):
                    job.tools.engine.check_last_day(sql, tables, last_days)
                rows[target] = engine.run_query(sql, tables, shape, job.path(target), self.process.threads)
        notes = notes_of_columns(job.tools.engine, list(self.method.queries.values()), tables.values())
        versions = self.context.packages.versions(["duckdb", "pyspark"] if spark else ["duckdb"])
        return RunOutput(0, rows, notes | BuildNotes.of_packages(versions))

    def _call_function(self, folder: Path, results: dict[str, Path]) -> int:
        from mspp_dagster.control.python.call import Call
        from mspp_dagster.control.python.interpreter import Interpreter

        root, tools = self.context.model.root, self.job.tools
        call = Call(
            root,
            self.process.python,
            {(root / name).resolve(): text for name, text in self.method.modules.items()},
            frozenset((root / name).resolve() for name in self.method.used),
            self.period,
            reads=self._read_files(folder),
            writes=results,
            values=frozenset([0, *self.process.on_result]),
        )
        return tools.tool("python", lambda: Interpreter(tools.scratch)).call(call, self.job, self._note)

    def _run_program(self, folder: Path, results: dict[str, Path]) -> int:
        from mspp_dagster.control.processes.running.programs import CommandProgram
        from mspp_dagster.control.watching.scripts import ScriptReads

        period = self.period
        environment = {
            "MSPP_PERIOD": label(period),
            "MSPP_PERIOD_START": str(period.start) if period else "",
            "MSPP_PERIOD_END": str(period.end) if period else "",
            **{f"MSPP_IN_{alias.upper()}": str(path) for alias, path in self._read_files(folder).items()},
            **{f"MSPP_OUT_{name.upper()}": str(path) for name, path in results.items()},
            "TZ": "UTC",
            "PYTHONUNBUFFERED": "1",
        }
        # Bytecode is matched to its source by size and time in seconds, so it can outlive an edit.
        for script in (self.context.model.root / name for name in self.method.used if name.endswith(".py")):
            for bytecode in script.parent.glob(f"__pycache__/{script.stem}.*.pyc"):
                bytecode.unlink(missing_ok=True)
        program = self.job.tools.tool("program", CommandProgram)
        reads = ScriptReads(self.context.model.root, self.method.arguments, self.method.used, period)
        try:
            value = program.run(self.method.arguments, self.context.model.root, environment, self.job)
        finally:
            self._note(reads.seen())
        if writes_outside(self.context.model, self.process):
            self.job.log(MAY_HAVE_WRITTEN)
        return value

    def _call_procedure(self) -> int:
        procedure, period, job = self.process.procedure, self.period, self.job
        assert procedure is not None
        arguments: dict[str, Any] = {} if period is None else {"text": label(period), "date": period.start}
        if period is not None and period.frequency == "year":
            arguments["integer"] = period.year
        # Outside a transaction, so that the procedure may commit as it goes.
        with self.context.polls.database(procedure.connection).connect(autocommit=True) as connection:
            body = procedures.body_of(connection, procedure.name)
            if body != self.method.recipe.parts["the body of the procedure"]:
                raise DataError(f"{procedure.name} was edited a moment ago, and was not called. Try again.")
            called = called_by(connection, body)
            job.notes = routine_notes(procedure.connection, procedure.name, called)
            self._notes_on_success |= job.notes
            job.log(f"Calling {procedure.name} on {procedure.connection}.")
            statement, stays = job.tools.tool("statement", Statement), True
            try:
                return procedures.call(connection, procedure.name, arguments, job.log, statement)
            except DBAPIError:
                # PostgreSQL undoes a failed call, unless it has committed. SQL Server keeps each statement.
                commits = any(re.search(r"(?i)\bcommit\b", text) for text in (body, *called.values()))
                stays = commits or not is_postgres(connection)
                raise
            finally:
                if stays:
                    job.log(MAY_HAVE_WRITTEN)

    def _store(self, name: str, result: Path) -> int:
        target, dataset, job = self._target(name), self.context.model.datasets[name], self.job
        if isinstance(dataset.origin, TableOrigin) and self.process.kind != "python":
            feed = self.context.feed(name)
            assert isinstance(feed, TableFeed)
            return feed.load_as_it_is(target, job).rows
        if not result.is_file():
            raise RunError(
                f"The program did not write {name}. Write it as Parquet to the path in "
                f"MSPP_OUT_{name.upper()}."
            )
        with errors_about(f"The result for {name}"), explained():
            job.tools.engine.use_threads(None)
            return job.tools.engine.write(
                f"SELECT * FROM {parquet_scan(result)}", dataset.shape, job.path(target)
            )

    def _tables(self) -> dict[str, Table]:
        return {
            read.alias: self.job.read(self.context.model, read, self.period) for read in self.process.reads
        }

    def _read_files(self, folder: Path) -> dict[str, Path]:
        """Each read as one Parquet file."""
        files = {}
        for alias, table in self._tables().items():
            if len(table.parts) == 1 and not table.with_period:
                # A program may move or rewrite what it is given, which no file mode can prevent.
                stored, is_program = table.parts[0][1], self.process.kind == "command"
                files[alias] = (
                    shutil.copyfile(stored, folder / f"in-{alias}.parquet") if is_program else stored
                )
            else:
                files[alias], engine = folder / f"in-{alias}.parquet", self.job.tools.engine
                with explained():
                    engine.write(engine.select(table), Shape(), files[alias])
        return files
