"""The files that a copy of the project's folder may write: those that were copied with it."""

from pathlib import Path

from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.opening import require_home
from mspp_dagster.storage.repository import Repository


def leads_outside(root: Path, path: Path) -> bool:
    """Whether a path ends outside the project's folder, by its spelling or through a link."""
    return not path.resolve().is_relative_to(root.resolve())


def require_own(model: Model, repository: Repository, path: Path) -> None:
    """Refuse a file or folder that a copy shares with the original. The home may write anywhere."""
    if leads_outside(model.root, path):
        require_home(model, repository, str(path.resolve()))
