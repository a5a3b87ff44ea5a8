"""The one Spark application of this process. It starts when it is first needed, and ends with the process."""

import atexit
import os
import re
import secrets
import shutil
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mspp_dagster.engines.conforming import REFUSAL
from mspp_dagster.errors import DataError, RunError
from mspp_dagster.model.schema.engines import FIXED_CONFIG, SparkEntry

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_DEFAULTS = {
    "spark.app.name": "mspp",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "WARN",
    "spark.sql.catalogImplementation": "in-memory",
    # Spark takes a round for each level of a nested expression, and a rule's arithmetic can pass its 100.
    "spark.sql.analyzer.maxIterations": "2000",
    # A translated query nests a step in each other.
    "spark.driver.defaultJavaOptions": "-Xss16m",
    "spark.executor.defaultJavaOptions": "-Xss16m",
    # Spark runs a Python process for each core.
    "spark.executorEnv.POLARS_MAX_THREADS": "1",
}
_ON_THIS_MACHINE = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
_OF_THE_DATA = re.compile(
    r"\[(ARITHMETIC_OVERFLOW|CAST_|DIVIDE_BY|NUMERIC_VALUE|REMAINDER_BY|BINARY_ARITH|DATETIME_)"
)

_LOCK = threading.Lock()
_started: list[tuple[SparkEntry, "SparkSession"]] = []


def lack() -> str | None:
    """What this machine needs before it can run Spark."""
    if find_spec("pyspark") is None:
        return "PySpark is not installed. Next: pip install 'mspp-dagster[spark]'"
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home) / "bin") if home else None):
        return "Spark needs Java 17 or newer. Install it, or set JAVA_HOME."
    return None


def session_for(settings: SparkEntry) -> "SparkSession":
    with _LOCK:
        if _started and not _is_alive(_started[0][1]):
            stop()
        if not _started:
            _started.append((settings, _start(settings)))
        if _started[0][0] != settings:
            raise RunError("settings.spark has changed since this process started Spark. Restart it.")
        return _started[0][1]


def _is_alive(session: Any) -> bool:
    context = session.sparkContext
    process = context._gateway.proc
    return (process is None or process.poll() is None) and context._jsc and not context._jsc.sc().isStopped()


def _start(settings: SparkEntry) -> "SparkSession":
    if lacking := lack():
        raise RunError(lacking)
    from pyspark import SparkConf, SparkContext
    from pyspark.find_spark_home import _find_spark_home
    from pyspark.java_gateway import launch_gateway
    from pyspark.logger import PySparkLogger
    from pyspark.sql import SparkSession

    with warnings.catch_warnings():  # Its first call would import this, which warns of pandas. None is used.
        warnings.simplefilter("ignore", FutureWarning)
        import_module("pyspark.testing.utils")
    # It would print every failure's Java stack.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True
    folder = Path(tempfile.mkdtemp(prefix="mspp-spark-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    config = {**_DEFAULTS, "spark.master": settings.master, "spark.sql.warehouse.dir": str(folder)}
    environment = {"PYSPARK_PYTHON": settings.config.get("spark.pyspark.python", sys.executable)}
    if settings.master.startswith("local"):
        config |= _ON_THIS_MACHINE
        environment["SPARK_LOCAL_IP"] = "127.0.0.1"
    if settings.master.startswith("local-cluster"):
        # Its workers look for Spark in the environment, and keep their folders in its home.
        (home := folder / "home").mkdir()
        for name in ("jars", "bin", "python"):
            (home / name).symlink_to(Path(_find_spark_home()) / name)
        (home / "RELEASE").touch()
        environment |= {
            "SPARK_HOME": str(home),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_HOSTNAME": "localhost",
        }
    conf = SparkConf(loadDefaults=False).setAll(list((config | settings.config | FIXED_CONFIG).items()))
    log, on_interrupt = folder / "driver.log", signal.getsignal(signal.SIGINT)
    try:
        with _environment(environment), log.open("ab") as output:
            gateway = launch_gateway(conf, {"stdout": output, "stderr": output})  # type: ignore[no-untyped-call]
            session = SparkSession(SparkContext(conf=conf, gateway=gateway))
    except Exception as error:
        _forget_gateway()
        causes = re.findall(r"(?m)^(?:Error|Exception|.* ERROR )\b.*", log.read_text(errors="replace"))
        cause = causes[0] if causes else _first_line(error)
        raise RunError(f"Spark cannot start on {settings.master}: {cause}\nCheck settings.spark.") from None
    if threading.current_thread() is threading.main_thread():  # PySpark takes over Ctrl-C.
        signal.signal(signal.SIGINT, on_interrupt)
    atexit.register(stop)
    return session


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    """PySpark starts Java with this process's environment, and no other."""
    added = {name: value for name, value in values.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def stop() -> None:
    while _started:
        with suppress(Exception):  # Java may be gone already.
            _started.pop()[1].stop()
        _forget_gateway()


def _forget_gateway() -> None:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    gateway, SparkContext._gateway, SparkContext._jvm = SparkContext._gateway, None, None
    SparkContext._active_spark_context = SparkSession._instantiatedSession = SparkSession._activeSession = (
        None
    )
    if gateway is not None:
        gateway.shutdown()
        if gateway.proc is not None:
            gateway.proc.communicate()  # Java ends when its input does.


class Jobs:
    """What one thread has asked of Spark."""

    def __init__(self, settings: SparkEntry) -> None:
        self._settings = settings
        self._tag = f"mspp-{secrets.token_hex(8)}"
        self._running: SparkSession | None = None
        self._interrupted = False

    @contextmanager
    def running(self) -> Iterator["SparkSession"]:
        """The Spark session for a block, in which Spark's errors become the product's."""
        self._interrupted = False
        session = self._running = session_for(self._settings)
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        try:
            if self._interrupted:
                raise RunError("Interrupted.")
            session.sparkContext.setJobGroup(self._tag, "mspp", interruptOnCancel=True)
            yield session
        except (Py4JError, PySparkException, ConnectionError) as error:
            message = _first_line(error)
            if REFUSAL in message or _OF_THE_DATA.match(message):
                raise DataError(message.rpartition(REFUSAL)[2]) from None
            raise RunError(f"Spark failed: {message}") from None
        finally:
            self._running = None

    def interrupt(self) -> None:
        self._interrupted = True
        if session := self._running:
            with suppress(Exception):
                session.sparkContext.cancelJobGroup(self._tag)


def _first_line(error: Exception) -> str:
    """The innermost cause, without Spark's advice to switch off the checks that keep the engines equal."""
    whole = str(error)
    own = re.search(rf"{re.escape(REFUSAL)}.*?(?= SQLSTATE|$)", whole, re.MULTILINE)
    named = re.findall(r"\[[A-Z_.]{8,}\] .*", whole)
    causes = re.findall(r"(?m)^(?:Caused by)?: (.*)|^(\w+Error: .*)", whole)
    line = (
        own[0] if own else named[-1] if named else "".join(causes[-1]) if causes else whole.partition("\n")[0]
    )
    return line if own else re.split(r" (?:Use [`']try_|If necessary set|SQLSTATE)", line)[0][:500]
