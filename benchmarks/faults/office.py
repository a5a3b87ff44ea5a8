"""A small synthetic project with all four capabilities, and the steps of its working life."""

import io
import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from mspp_dagster import Project

PERIODS = ("2020", "2021")
MODEL = """\
name: office
periods: {from: 2020, to: 2021}
concepts: {firm: identifier, turnover: measure}
datasets:
  register:
    periods: none
    file: register.csv
    columns: {firm: {type: text, concept: firm}, weight: integer}
  returns:
    file: "returns_{period}.csv"
    columns: {firm: {type: text, concept: firm}, turnover: {type: integer, concept: turnover}}
    key: firm
  total: {}
  size: {}
processes:
  add_up:
    reads: [returns as r, register]
    writes: [total, size]
    sql:
      total: SELECT sum(turnover * weight) AS n FROM r JOIN register USING (firm)
      size: SELECT count(*) AS n FROM r JOIN register USING (firm)
    requires: {r: {quality: [normal, critical]}}
    notify: team@example.org
  flash: {kind: virtual, release: flash, sets: {total: {acceptance: accepted}}}
quality:
  Returns:
    reads: returns
    rules: {plausible: turnover < 900}
    dimensions:
      accuracy:
        metric: plausible.passed / plausible.total
        assess: {normal: [1, 1], critical: [0, 1]}
        actions: [{end: critical, type: email, params: {email_address: steward@example.org}}]
workflows:
  visits:
    log: {instance: firm, task: step, time: at}
"""


@dataclass(frozen=True)
class Step:
    name: str
    capability: str
    prepare: Callable[[Project, random.Random], None]
    """What a person does to the folder first. It is never interrupted."""
    act: Callable[[Project], object]
    """It is repeated after a fault, as its user would."""


def returns_of(project: Project) -> str:
    return "sales" if "renamed_from" in (project.root / "mspp.yaml").read_text() else "returns"


def edit(root: Path, old: str, new: str) -> None:
    text = (root / "mspp.yaml").read_text()
    assert old in text, old
    (root / "mspp.yaml").write_text(text.replace(old, new))


def _write(path: Path, header: str, rows: list[tuple[object, ...]]) -> None:
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [(header,), *rows]))


def _returns(period: str, implausible: bool = False) -> Callable[[Project, random.Random], None]:
    def deliver(project: Project, chance: random.Random) -> None:
        rows = [
            (f"F{firm}", chance.randrange(800))
            for firm in chance.sample(range(1, 60), chance.randint(20, 40))
        ]
        # F0 never changes, so that its correction meets no conflict.
        rows.append(("F0", 10))
        if implausible:
            rows.append(("F99", 5000))
        _write(project.root / f"returns_{period}.csv", "firm,turnover", rows)

    return deliver


def _register(project: Project, chance: random.Random) -> None:
    firms = [0, *chance.sample(range(1, 60), chance.randint(30, 50))]
    _write(
        project.root / "register.csv", "firm,weight", [(f"F{firm}", chance.randint(1, 9)) for firm in firms]
    )


def _everything(project: Project, chance: random.Random) -> None:
    for deliver in (_register, _returns("2020"), _returns("2021", implausible=True)):
        deliver(project, chance)


def _visits(month: int) -> Step:
    def deliver(project: Project, chance: random.Random) -> None:
        rows = [
            (
                f"F{chance.randrange(12)}",
                chance.choice(["call", "visit", "close"]),
                f"2020-0{month}-01T10:{minute:02}:00Z",
            )
            for minute in range(50)
        ]
        _write(project.root / f"visits_{month}.csv", "firm,step,at", rows)

    def load(project: Project) -> object:
        return project.events.load("visits", project.root / f"visits_{month}.csv")

    return Step(f"load the events of month {month}", "warehouse", deliver, load)


def _correct(project: Project) -> None:
    if not project.corrections():
        project.correct("returns", "2020", key={"firm": "F0"}, values={"turnover": 11}, reason="Checked")


def _definition(project: Project, _: random.Random) -> None:
    project.dq.export(message := io.BytesIO(), "Returns", "definition")
    (project.root / "theirs.xml").write_bytes(message.getvalue().replace(b"Returns", b"Theirs"))


def _tighten(project: Project, _: random.Random) -> None:
    edit(project.root, "turnover < 900", "turnover < 500")


def _rename(project: Project, _: random.Random) -> None:
    edit(project.root, "  returns:\n", "  sales:\n    renamed_from: returns\n")
    for before in ("reads: ", "reads: ["):
        edit(project.root, f"{before}returns", f"{before}sales")


def _nothing(*_: object) -> None:
    pass


STEPS = (
    Step("the first update", "control", _everything, Project.update),
    _visits(1),
    Step("release", "control", _nothing, lambda project: project.run("flash", "2020")),
    Step("correct a value", "control", _nothing, _correct),
    Step(
        "load and assess a delivery", "quality", _returns("2021"), lambda project: project.update("returns")
    ),
    _visits(2),
    Step("link a new register", "linkage", _register, lambda project: project.linkage.compute()),
    Step("assess under a new rule", "quality", _tighten, lambda project: project.dq.assess()),
    Step(
        "import a subject",
        "quality",
        _definition,
        lambda project: project.dq.import_files(project.root / "theirs.xml"),
    ),
    Step("link a new delivery", "linkage", _returns("2020"), lambda project: project.linkage.compute()),
    Step("back up", "upkeep", _nothing, lambda project: project.backup(project.root / "backup.zip")),
    Step("update after new deliveries", "control", _everything, Project.update),
    _visits(3),
    Step("prune", "upkeep", _nothing, lambda project: project.prune(older_than=timedelta(0))),
    Step(
        "restore",
        "upkeep",
        _nothing,
        lambda project: project.restore(project.root / "backup.zip", replace=True),
    ),
    Step("rename a dataset", "upkeep", _rename, Project.update),
)
UPDATE = STEPS[11]
