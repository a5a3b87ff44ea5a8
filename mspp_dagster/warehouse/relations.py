"""A workflow's relations, each a set of immutable files that only ever gains new ones.

A file is sorted by the column that it is searched by, so a search reads few of its row groups. Small files
are merged as they pile up, which keeps their number logarithmic.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from mspp_dagster.warehouse.workflow_store import WorkflowFile, WorkflowStore

FACTS = ("instances", "events", "executions")
"""A load writes all rows of each instance that it touches. They replace those of earlier postings."""

_SEARCHED = ("instance_key", "posting", "id", "time", "arrival", "name", "key", "_key", "instance")
_ROW_GROUP = 16_384
_FAN_IN = 8
_TIERS = (2_048, 16_384, 131_072)
"""Files below the same number of rows are merged with each other, and larger ones never."""


class Relations:
    """Reads, searches and adds to the relations in one workflow's store, as Polars frames."""

    def __init__(self, workflow_store: WorkflowStore) -> None:
        self.workflow_store = workflow_store

    def read(self, relation: str) -> pl.DataFrame:
        """All the rows of a relation. Without rows it has no columns either."""
        return self._read(self.workflow_store.of(relation), pl.lit(True))

    def find(self, relation: str, column: str, values: pl.Series) -> pl.DataFrame:
        """The rows that have one of the values."""
        if not (files := self.workflow_store.of(relation)) or not (values := values.drop_nulls()).len():
            return pl.DataFrame()
        return self._read(files, pl.col(column).is_in(values.unique().implode()), column)

    def _read(
        self, files: Sequence[WorkflowFile], wanted: pl.Expr, column: str | None = None
    ) -> pl.DataFrame:
        scans = [
            pl.scan_parquet(self.workflow_store.path(file), glob=False, hive_partitioning=False)
            for file in files
        ]
        searched = [
            scan.filter(wanted) for scan in scans if column is None or column in scan.collect_schema()
        ]
        return stacked(pl.collect_all(searched))

    def add(self, relation: str, frame: pl.DataFrame) -> None:
        """Add rows as a new file, which counts once the store is committed."""
        if frame.height:
            path = self.workflow_store.new_file()
            _write(frame, path)
            self.workflow_store.keep(relation, path, frame.height)

    def keys(self, dimension: str, names: pl.Series, tidy: bool = False) -> pl.Series:
        """The surrogate key of each name. A new name gets the next one, in order of appearance, and keeps it
        for good.

        With `tidy`, padding and the way in which accents are composed make no other name.
        """

        def look_up(distinct: pl.Series) -> pl.Series:
            if tidy and not (plain := tidied(distinct)).equals(distinct):
                return self.keys(dimension, plain)
            relation = f"names.{dimension}"
            known = self.find(relation, "name", distinct)
            new = distinct.filter(~distinct.is_in(known["name"].implode())) if known.height else distinct
            first = self.workflow_store.rows(relation) + 1
            added = new.to_frame("name").with_row_index("key", first)
            self.add(relation, added)
            if not known.height:
                return added["key"]
            both = pl.concat([known, added])
            return distinct.to_frame("name").join(both, on="name", how="left", maintain_order="left")["key"]

        return recoded(names, look_up)

    def names(self, dimension: str) -> dict[int, str]:
        """The names of a dimension, by key."""
        return dict(self.read(f"names.{dimension}").iter_rows())

    def merge_small_files(self) -> None:
        """Merge a relation's files wherever enough of a like size have piled up."""
        for relation in dict.fromkeys(file.relation for file in self.workflow_store.files):
            for floor, ceiling in zip((0, *_TIERS), _TIERS, strict=False):
                files = [file for file in self.workflow_store.of(relation) if floor <= file.rows < ceiling]
                if len(files) >= _FAN_IN:
                    merged = _condensed(relation, self._read(files, pl.lit(True)))
                    self.workflow_store.drop(files)
                    self.add(relation, merged)


def _write(frame: pl.DataFrame, path: Path) -> None:
    """Numbers that are split into streams of bytes pack as well as in a dictionary, in half the time."""
    numbers = [name for name, form in frame.schema.items() if form.is_integer() or form == pl.Datetime]
    pq.write_table(
        frame.to_arrow(),
        path,
        row_group_size=_ROW_GROUP,
        write_batch_size=_ROW_GROUP,
        compression="lz4",
        use_dictionary=[name for name in frame.columns if name not in (*numbers, "fields", "id", "name")],
        column_encoding=dict.fromkeys(numbers, "BYTE_STREAM_SPLIT"),
        write_statistics=[name for name in frame.columns if name in _SEARCHED],
    )


def _condensed(relation: str, frame: pl.DataFrame) -> pl.DataFrame:
    if relation in FACTS:
        latest = frame.filter(pl.col("posting") == pl.col("posting").max().over("instance_key"))
        return latest.sort("instance_key", maintain_order=True)
    if relation == "variants":
        summed = frame.group_by("variant").agg(pl.col("instances").sum(), pl.col("posting").max())
        return summed.filter(pl.col("instances") != 0)
    return frame


def tidied(names: pl.Series) -> pl.Series:
    """Names without padding, and with their accents composed."""
    return names.str.strip_chars().str.normalize("NFC")


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The rows of all the frames. A column that some lack is empty in their rows."""
    filled = [frame for frame in frames if frame.height]
    return pl.concat(filled, how="diagonal") if filled else pl.DataFrame()


def recoded(texts: pl.Series, translate: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Translates each distinct text once. They are handed over in order of appearance, without NULL."""
    coded = texts if isinstance(texts.dtype, pl.Categorical) else texts.cast(pl.Categorical)
    distinct = coded.unique(maintain_order=True).drop_nulls()
    translated = translate(distinct.cast(pl.String))
    codes = distinct.to_physical().to_numpy()
    places = np.zeros(codes.max(initial=0) + 1, np.uint32)
    places[codes] = np.arange(len(codes))
    by_code = translated.gather(places) if len(codes) else translated.extend_constant(None, 1)
    return by_code.gather(coded.to_physical()).alias(texts.name)
