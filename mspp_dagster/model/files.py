"""The files that make up a model: YAML, queries, macros and Python modules."""

import glob
import json
from pathlib import Path

from mspp_dagster.model.byte_order_marks import UTF8_OPTIONAL_MARK


class ModelFiles:
    """The contents of a model's files.

    Reads each file once and remembers it, so that one model is never a mix of two edits. What was read can be
    recorded, and a model loaded again from the record after the files changed.
    """

    def __init__(self, root: Path, record: str | None = None) -> None:
        self.root = root
        recorded = json.loads(record) if record else {}
        # Latin-1 maps bytes to text one to one, whatever the file's own encoding.
        self._contents: dict[str, str | None] = recorded.get("contents", {})
        self._matches: dict[str, list[str]] = recorded.get("matches", {})

    def find(self, name: str) -> bytes | None:
        """A file's bytes, or None when there is no such file. Raises OSError for one that cannot be read."""
        if name not in self._contents:
            path = self.root / name
            self._contents[name] = path.read_bytes().decode("latin-1") if path.is_file() else None
        content = self._contents[name]
        return None if content is None else content.encode("latin-1")

    def read(self, name: str) -> bytes:
        content = self.find(name)
        if content is None:
            raise FileNotFoundError(2, "there is no such file", name)
        return content

    def text(self, name: str) -> str:
        """A file's text, from UTF-8 with or without a byte-order mark.

        Line ends are made alike, so they are no edit.
        """
        return self.read(name).decode(UTF8_OPTIONAL_MARK).replace("\r\n", "\n")

    def matching(self, pattern: str) -> list[str]:
        if pattern not in self._matches:
            found = glob.glob(pattern, root_dir=self.root, recursive=True)  # noqa: PTH207 (may be absolute)
            self._matches[pattern] = sorted(found)
        return self._matches[pattern]

    def names(self) -> list[str]:
        """The names of all the files that have been read or looked for."""
        return list(self._contents)

    def replaced(self, name: str, content: bytes) -> "ModelFiles":
        """A draft: the files as they were read here, with other content in one."""
        draft = ModelFiles(self.root)
        draft._contents = self._contents | {name: content.decode("latin-1")}
        draft._matches = dict(self._matches)
        return draft

    def record(self) -> str:
        return json.dumps({"contents": self._contents, "matches": self._matches}, sort_keys=True)

    def is_as_on_disk(self) -> bool:
        disk = ModelFiles(self.root)
        try:
            return all(disk.find(name) == self.find(name) for name in self.names()) and all(
                disk.matching(pattern) == found for pattern, found in list(self._matches.items())
            )
        except OSError:
            return False
