"""Carries out a process for one period: loads its files, or runs its queries or its function."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.control.python.call import Call
from mspp_dagster.control.python.interpreter import Interpreter
from mspp_dagster.control.recipes import Method
from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods import Period, label
from mspp_dagster.model.tables import Shape
from mspp_dagster.storage.engine import Table, explained
from mspp_dagster.storage.quoting import parquet_scan
from mspp_dagster.storage.stacking import Strictness
from mspp_dagster.work.items import OPENED, Product
from mspp_dagster.work.jobs import Job


def load_files(model: Model, files: Mapping[Collection, str], job: Job, value: int) -> Product:
    return Product(value, {target: _load(model, target, name, job) for target, name in files.items()})


def _load(model: Model, target: Collection, name: str, job: Job) -> int:
    from mspp_dagster.storage.readers import Delivery, read

    dataset, engine = model.datasets[target.dataset], job.bench.loader

    def write(sql: str) -> int:
        with _about(name):
            return engine.write(sql, dataset.shape, job.path(target))

    job.log(f"Loading {name}.")
    delivery = Delivery(model.root / name, name, dataset.shape, dataset.options)
    with explained():
        return read(delivery, engine.connection, job.bench.scratch, write)


def run_queries(model: Model, process: Process, period: Period | None, method: Method, job: Job) -> Product:
    tables, rows = _tables(model, process, period, job), {}
    for name, sql in method.queries.items():
        target = Collection(name, label(period))
        with _about(f"The result for {name}"):
            shape = model.datasets[name].shape
            rows[target] = job.bench.engine.run_query(sql, tables, shape, job.path(target), process.threads)
    return Product(0, rows)


def call_function(model: Model, process: Process, period: Period | None, method: Method, job: Job) -> Product:
    bench = job.bench
    with TemporaryDirectory(dir=bench.scratch, ignore_cleanup_errors=True) as folder:
        call = Call(
            model.root,
            process.python,
            {(model.root / name).resolve(): text for name, text in method.modules.items()},
            frozenset((model.root / name).resolve() for name in method.used),
            period,
            reads={
                alias: _as_one_file(table, Path(folder, f"in-{alias}.parquet"), job)
                for alias, table in _tables(model, process, period, job).items()
            },
            writes={name: Path(folder, f"out-{name}.parquet") for name in process.writes},
            values=frozenset([0, *process.on_result]),
        )
        value, opened = bench.tool("python", lambda: Interpreter(bench.scratch)).call(call, job)
        rows = {}
        for name, path in call.writes.items():
            target = Collection(name, label(period))
            with _about(f"The result for {name}"), explained():
                bench.engine.use_threads(None)
                sql, shape = f"SELECT * FROM {parquet_scan(path)}", model.datasets[name].shape
                rows[target] = bench.engine.write(sql, shape, job.path(target))
    return Product(value, rows, {OPENED + name: digest for name, digest in opened.items()})


def _tables(model: Model, process: Process, period: Period | None, job: Job) -> dict[str, Table]:
    tables = {}
    for read in process.reads:
        source = model.datasets[read.dataset]
        table = job.table(model.collections(read, period), read.can_span(process.frequency, source.frequency))
        tables[read.alias] = replace(table, strictness=Strictness(source.name, source.optional_columns))
    return tables


def _as_one_file(table: Table, spare: Path, job: Job) -> Path:
    if len(table.parts) == 1 and not table.with_period:
        return table.parts[0][1]
    engine = job.bench.engine
    with explained():
        engine.write(engine.select(table), Shape(), spare)
    return spare


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{subject}: {error}") from None
