"""The verbs that look after what is stored: backup, restore, verify, prune, move and adopt."""

import os
from abc import abstractmethod
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mspp_dagster.errors import ModelError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.project.last_good_model import last_good_model, storage_model
from mspp_dagster.project.session import check_model
from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.storage.home import read_home, write_home
from mspp_dagster.storage.opening import home_here, open_repository, open_store
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.work.journal.plain_entries import note
from mspp_dagster.work.notifications.outbox import read_messages

if TYPE_CHECKING:
    from mspp_dagster.upkeep.backing_up import Backup
    from mspp_dagster.upkeep.moving import Moved
    from mspp_dagster.upkeep.pruning import Pruning
    from mspp_dagster.upkeep.restoring import Restored
    from mspp_dagster.upkeep.verifying import Verification

KEPT_BY_DEFAULT = timedelta(days=30)
"""For how long a replaced version stays, unless a prune says otherwise."""


@dataclass(frozen=True)
class Adopted:
    """What `adopt` did."""

    home: Path
    previous: Path | None
    """Where the project was at home. None if that was here already."""
    waiting: int
    """The messages in the outbox, which the next update sends from here."""


class UpkeepVerbs(Verbs):
    """The part of `Project` that looks after the repository and the store as a whole."""

    @abstractmethod
    def close(self) -> None:
        """Close the open repository, as a restore or a move must do first."""

    def backup(self, file: str | os.PathLike[str]) -> "Backup":
        """Write the repository, the store and the model to one zip, as of one moment. Work may go on."""
        from mspp_dagster.upkeep.backing_up import back_up
        from mspp_dagster.upkeep.model_files import ModelInspector

        inspector = ModelInspector(
            lambda model, problems: check_model(model, problems).errors, last_good_model
        )
        model = self._usable_model()
        store = open_store(model)
        with closing(open_repository(model)) as repository:
            return back_up(model, repository, store, Path(file), inspector)

    def verify(self, file: str | os.PathLike[str] | None = None) -> "Verification":
        """Check every file against its checksum, and every reference: of the project, or of a backup."""
        from mspp_dagster.storage.copies.backup_files import BackupReader
        from mspp_dagster.upkeep.unpacking import Unpacked
        from mspp_dagster.upkeep.verifying import verify

        if file is not None:
            with closing(BackupReader(Path(file))) as backup, TemporaryDirectory() as scratch:
                return Unpacked(backup, Path(scratch)).verify()
        model = self._usable_model()
        store = open_store(model)
        with closing(open_repository(model)) as repository:
            return verify(repository, store)

    def restore(
        self,
        file: str | os.PathLike[str],
        *,
        replace: bool = False,
        files: bool = False,
        lose_releases: bool = False,
    ) -> "Restored":
        """Bring a backup back, into the repository that the settings name.

        One that holds work which the backup lacks is refused, unless `replace` is set, and one that holds a
        later release takes `lose_releases` too. Users and tokens stay as they are. With `files`, only the
        store's missing and damaged files are brought back. A folder without a model gets the backup's: open
        it with `missing_ok`.
        """
        from mspp_dagster.storage.copies.backup_files import BackupReader
        from mspp_dagster.upkeep import restoring, unpacking

        if replace and files:
            raise UsageError("Give only one of --replace and --files.")
        if lose_releases and not replace:
            raise UsageError("--lose-releases goes with --replace.")
        with (
            closing(BackupReader(Path(file))) as backup,
            TemporaryDirectory(prefix="restore-", dir=Store(self.root).folder) as folder,
        ):
            scratch = Path(folder)
            if files:
                store = open_store(model := self._usable_model())
                with closing(Repository(store.folder, model.settings.repository, paired=False)) as repository:
                    return restoring.restore_files(backup, repository, store, scratch)
            unpacked = unpacking.Unpacked(backup, scratch)
            is_empty = not (self.root / MODEL_FILE).exists()
            model_files = unpacking.unpack_model(backup, self.root, scratch) if is_empty else []
            if is_empty and (reason := self._reason_to_check_model()):
                warning = f"Only the model is restored so far: {reason} Then run the same command again."
                return restoring.Restored(
                    backup.manifest.created, model_files=model_files, warnings=[warning]
                )
            self.close()
            model = self.model()
            consent = restoring.Consent(replace, lose_releases)
            restored = restoring.restore(unpacked, model, open_store(model), scratch, self.actor, consent)
        restored.model_files = model_files
        return restored

    def prune(
        self,
        *datasets: str,
        older_than: timedelta = KEPT_BY_DEFAULT,
        unnamed: bool = False,
        dry_run: bool = False,
    ) -> "Pruning":
        """Remove the data of replaced versions, of these datasets or of all that are in the model.

        It never removes a version that is in place, one that was ever accepted or released, one that is
        pinned, or one that those were built from. It also spares what was in place within `older_than`.
        `unnamed` also removes files of which the repository knows nothing.
        """
        from mspp_dagster.upkeep.pruning import PruneTarget, prune

        session = self.session()
        if not dry_run:
            session.repository.require_writable()
            session.store.require_home()
            session.follow_renames()
        target = PruneTarget(session.model, session.repository, session.store, session.writer, session.actor)
        return prune(target, datasets, older_than, unnamed, dry_run)

    def move(self) -> "Moved":
        """Move the repository from SQLite to the empty PostgreSQL database that the settings name."""
        from mspp_dagster.upkeep.moving import move

        self.close()
        model = self.model()
        return move(model, open_store(model), self.actor)

    def adopt(self) -> Adopted:
        """Make this folder the project's home, after a move to another disk or machine, or a new deployment.

        From then on it writes to the project's tables and mail, and only it writes to a shared repository
        or store.
        """
        model = self.model()
        here = home_here(model)
        # After the loss of a machine, the data comes back only once the folder may restore it.
        with closing(open_repository(model, without_data=True)) as repository:
            repository.only_home_writes(None)
            with repository.reading() as connection:
                before = read_home(connection)
            was_home = before is None or before.why_not(model.root) is None
            # The store first: if this is cut short, neither folder can write, and it can be run again.
            open_store(model).claim_for(here, take_over=True)
            previous = None if before is None or was_home else Path(before.path)
            if previous is not None:
                with repository.writing() as connection:
                    write_home(connection, here)
                    note(connection, self.actor, "adopted", home=here.path, previous=str(previous))
            waiting = sum(message.state == "waiting" for message in read_messages(repository))
        return Adopted(model.root, previous, waiting)

    def _usable_model(self) -> Model:
        """The model, or else one that only finds the storage.

        A broken edit must not stop the nightly backup.
        """
        try:
            return self.model()
        except ModelError:
            return storage_model(self.root)

    def _reason_to_check_model(self) -> str | None:
        """Why a restored model must be checked first, or None.

        A backup must not choose the server that is written to.
        """
        try:
            settings = self.model().settings
        except ModelError as error:
            return f"it does not load ({error.problems[0]}). Mend that."
        if settings.repository is not None or settings.store is not None:
            return (
                f"its settings name a server or a store. "
                f"Check in {MODEL_FILE} that it is the one to restore into."
            )
        return None
