"""The last bytes of a delivered text file, which show a cut that its typed rows do not."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from blake3 import blake3

from mspp_dagster.control.intake.received import DIGEST_LENGTH, DeliveredFile, LoadedFile
from mspp_dagster.formats.readers import InputFile, unpacked
from mspp_dagster.formats.readers.format_detection import Format, format_of
from mspp_dagster.model.definitions import Dataset

_READABLE_WHEN_CUT = (Format.DELIMITED, Format.SDMX_CSV, Format.FIXED_WIDTH, Format.EUROSTAT)
"""The reader of any other format refuses a file that stops inside a record."""
_PACKING_MARGIN = 64
"""By how many bytes a text that is a little shorter may be larger once it is packed."""
_LAST_BYTES = 1 << 14
_LINES_COMPARED = 20
_MOST_ZEROS = 20


def open_ending(file: DeliveredFile, earlier: LoadedFile, dataset: Dataset, scratch: Path) -> list[bytes]:
    """The last lines of a text that may have shrunk and that stops within a line. Else there are none."""
    if earlier.size is not None and file.size >= earlier.size + _PACKING_MARGIN:
        return []
    with TemporaryDirectory(dir=scratch) as folder:
        text = unpacked(InputFile(file.path, file.name, dataset.shape, dataset.options), Path(folder))
        has_not_shrunk = text.path == file.path and earlier.size is not None and file.size >= earlier.size
        if has_not_shrunk or format_of(text) not in _READABLE_WHEN_CUT:
            return []
        with text.path.open("rb") as opened:
            opened.seek(max(0, text.path.stat().st_size - _LAST_BYTES))
            ending = opened.read().replace(b"\0", b"")  # UTF-16 and UTF-32 pad with zeros.
    return [] if ending.endswith((b"\n", b"\r")) else ending.splitlines()


def lacks_usual_decimals(ending: list[bytes], rows: int) -> bool:
    """Whether the rows above the last all end in as many decimals, and the last does not."""
    *above, last = ending[-min(rows, _LINES_COMPARED) :]
    found = re.search(rb"([.,])([0-9]+)$", above[-1]) if len(above) > 1 else None
    if found is None:
        return False
    usual = re.compile(rb"[%b][0-9]{%d}$" % (found[1], len(found[2])))
    return all(map(usual.search, above)) and not usual.search(last)


def lost_only_zeros(file: DeliveredFile, earlier: LoadedFile) -> bool:
    """Whether it is the earlier file without the last zeros of its last number, as 5,5 is of 5,50."""
    lost = (earlier.size or 0) - file.size
    rests = [
        (mark + "0" * zeros + line_end).encode(encoding)
        for mark in ("", ".", ",")
        for zeros in range(1, _MOST_ZEROS)
        for line_end in ("\n", "\r\n", "\r")
        for encoding in ("ascii", "utf-16-le", "utf-16-be")
    ]
    fitting = [rest for rest in rests if len(rest) == lost]
    if not fitting or earlier.digest is None:
        return False
    start = blake3()
    with file.path.open("rb") as opened:
        while block := opened.read(1 << 20):
            start.update(block)
    return any(
        start.copy().update(rest).hexdigest().startswith(earlier.digest[:DIGEST_LENGTH]) for rest in fitting
    )
