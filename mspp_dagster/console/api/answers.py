"""Results on their way out: JSON or a file, with what their reader should know in the headers."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from mspp_dagster.console.scratch import Scratch
from mspp_dagster.errors import RefusedError
from mspp_dagster.project.json_results import spell

_PIECE = 1 << 18
_WARNINGS, _WARNING_LENGTH = 6, 400
"""A proxy may refuse more than 4 kB of headers."""


def pieces(document: Any) -> Iterator[bytes]:
    held, size = list[str](), 0
    for text in spell(document):
        held.append(text)
        size += len(text)
        if size > _PIECE:
            yield "".join(held).encode(errors="replace")
            held, size = [], 0
    yield "".join([*held, "\n"]).encode(errors="replace")


def answer(
    document: Any, caveats: Sequence[str] = (), warnings: Sequence[str] = (), status: int = 200
) -> Response:
    """`caveats` say why it is not current, or not all."""
    rest = pieces(document)
    first = next(rest)  # While an error can still have its status.
    if len(first) <= _PIECE:
        return told(
            Response(b"".join([first, *rest]), status, media_type="application/json"), caveats, warnings
        )
    return told(
        StreamingResponse(chain([first], rest), status, media_type="application/json"), caveats, warnings
    )


def told(response: Response, caveats: Sequence[str], warnings: Sequence[str] = ()) -> Response:
    if caveats:
        response.headers["Mspp-Current"] = "false"
    everything = [*caveats, *warnings]
    more = [f"There are {len(everything) - _WARNINGS:,} more."] if len(everything) > _WARNINGS else []
    for text in (*everything[:_WARNINGS], *more):
        while len(spelled := json.dumps(text)) > _WARNING_LENGTH:
            text = text[: min(len(text), _WARNING_LENGTH) - 20] + "..."
        response.headers.append("Mspp-Warning", spelled.replace("\x7f", "\\u007f"))
    return response


def require_current(caveats: Sequence[str], stale: bool) -> None:
    """Rows cannot say that they are stale, and a script may not look at headers."""
    if caveats and not stale:
        more = f", and {len(caveats) - 3:,} more" if len(caveats) > 3 else ""
        raise RefusedError(f"{'; '.join(caveats[:3])}{more}. Add stale=true to have it anyway.")


class WholeFile(FileResponse):
    """A file as a response that ignores ranges: a download that was resumed could join two versions."""

    def __init__(self, path: Path, scratch: Scratch, status: int = 200, is_download: bool = True) -> None:
        super().__init__(path, status, {"Accept-Ranges": "none"}, filename=path.name if is_download else None)
        self._scratch = scratch
        """It lasts as long as this refers to it."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [header for header in scope["headers"] if header[0] != b"range"]
        await super().__call__({**scope, "headers": headers}, receive, send)


def download(
    name: str, write: Callable[[Path], Sequence[str] | None], caveats: Sequence[str] = ()
) -> Response:
    """`write` may return warnings. The file is whole before its first byte is sent."""
    scratch = Scratch()
    path = scratch.place(name)
    warnings, response = write(path) or (), WholeFile(path, scratch)
    response.background = BackgroundTask(scratch.remove)
    return told(response, caveats, warnings)
