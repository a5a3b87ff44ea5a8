"""Unpacking gzip and zip. A member's name never becomes a path: only a plain suffix is kept."""

import gzip
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mspp_dagster.formats.readers.delivery import InputFile, printable, shown
from mspp_dagster.formats.readers.limits import TOO_LARGE, allowance
from mspp_dagster.storage.files.companions import COMPANION_SUFFIXES

_NOT_DATA = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|(readme|licen[cs]e)[^/]*$|thumbs\.db$)|/$"
    rf"|\.(pdf|md|html?|docx?|xsd|shp|shx|prj|sbn|sbx|cdx|mdx|shp\.xml|{'|'.join(COMPANION_SUFFIXES)})$",
    re.IGNORECASE,
)


def gunzipped(delivery: InputFile, folder: Path) -> InputFile:
    name = delivery.path.stem if delivery.path.suffix.lower() in (".gz", ".gzip") else delivery.path.name
    target, room = _target(name, folder), allowance(delivery.path.stat().st_size)
    try:
        with gzip.open(delivery.path) as packed, target.open("wb") as file:
            while block := packed.read(1 << 20):
                if (room := room - len(block)) < 0:
                    raise delivery.error(TOO_LARGE)
                file.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise delivery.error("the gzip file is damaged or cut short.") from None
    return replace(delivery, path=target)


@contextmanager
def opened_zip(delivery: InputFile) -> Iterator[zipfile.ZipFile]:
    """A delivered zip or workbook, open for the block.

    `zipfile` stops at a member's stated size, so the stated sizes can be trusted.
    """
    damaged = delivery.error("the file is damaged or cut short.")
    try:
        archive = zipfile.ZipFile(delivery.path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise damaged from None
    with archive:
        members, size = archive.infolist(), delivery.path.stat().st_size
        if sum(member.file_size for member in members) > allowance(size):
            raise delivery.error(TOO_LARGE)
        if any(member.flag_bits & 1 for member in members):
            raise delivery.error("the file is encrypted. Deliver it without a password.")
        # The other methods are unpacked without a bound on memory.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise delivery.error("its compression method is not supported. Pack it with Deflate.")
        if len(set(archive.namelist())) < len(members) or any(m.header_offset < 0 for m in members):
            raise damaged
        try:
            yield archive
        except (zipfile.BadZipFile, EOFError, zlib.error, NotImplementedError, UnicodeDecodeError):
            raise damaged from None


def unzipped(delivery: InputFile, folder: Path) -> InputFile:
    with opened_zip(delivery) as archive:
        member = _member(archive.namelist(), delivery)
        wanted = [member]
        if member.lower().endswith(".dbf"):
            beside = {member[:-3].lower() + suffix for suffix in COMPANION_SUFFIXES}
            wanted += [name for name in archive.namelist() if name.lower() in beside]
        for name in wanted:
            with archive.open(name) as packed, _target(name, folder).open("wb") as file:
                shutil.copyfileobj(packed, file)
    return replace(
        delivery,
        path=_target(member, folder),
        name=f"{delivery.name}, member {printable(member)}",
        options=replace(delivery.options, member=None),
    )


def _member(names: list[str], delivery: InputFile) -> str:
    data = [name for name in names if not _NOT_DATA.search(name)]
    listed = ", ".join(map(shown, data[:20])) or "no data file"
    if not (given := delivery.options.member):
        if len(data) != 1:
            raise delivery.error(f"it holds {listed}. Name the one to read with `member` under `read:`.")
        return data[0]
    found = [given] if given in names else [name for name in data if PurePosixPath(name).name == given]
    if len(found) != 1:
        raise delivery.error(f"`member` is {shown(given)}, but the file holds {listed}.")
    return found[0]


def _target(name: str, folder: Path) -> Path:
    suffix = re.search(r"\.[a-z0-9]{1,10}\Z", name.lower())
    return folder / f"unpacked{suffix[0] if suffix else ''}"
