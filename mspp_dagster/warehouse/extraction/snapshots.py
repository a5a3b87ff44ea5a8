"""Turns states of rows into inserts, updates and deletes, by comparing them with the stored image.

A whole snapshot is joined with the whole image (Diff). A part of a stream is joined with those rows of the
image that have its keys (mDiff), so its cost does not follow the image's size.
"""

import hashlib
from collections.abc import Iterable, Sequence

import polars as pl

from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers.delivery import printable
from mspp_dagster.warehouse.extraction.records import TIME, Extract, RawRecords
from mspp_dagster.warehouse.relations import Relations, stacked

_IMAGE = {"key": pl.String, "state": pl.String, "arrival": pl.Int64}
"""The latest row of a key holds. Its state is NULL after a delete."""


def states(chunks: Iterable[RawRecords], key: Sequence[str]) -> pl.DataFrame:
    """The records, each with its `fields` and its `key`."""
    frames = [chunk.about.with_columns(fields=chunk.fields(), key=_key(chunk, key)) for chunk in chunks]
    return pl.concat(frames) if frames else pl.DataFrame()


def digest_of(rows: pl.DataFrame) -> str:
    """A digest that is the same for the same states, whatever their order and the format that they came
    in.
    """
    digest = hashlib.sha256()
    for part in rows.select("fields").sort("fields").iter_slices(100_000) if rows.height else ():
        digest.update(part["fields"].str.join("\n").item().encode())
    return digest.hexdigest()[:32]


def compared(relations: Relations, extract: Extract, rows: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """The rows that differ, with their `type`. A delete has its last known fields, and no arrival.

    `not_before` is the time of the change that a row is known to follow, whatever its own time says.
    """
    if not rows.width:
        return rows
    relation, keyed = f"image.{extract.source}", rows.drop_nulls("key")
    if extract.is_whole and not keyed["key"].is_unique().all():
        twice = printable(keyed.filter(pl.col("key").is_duplicated())["key"][0])
        raise DataError(f"{extract.name}: a snapshot has each key once, but this has {twice} more often.")
    if extract.is_whole and keyed.height < rows.height:
        raise DataError(f"{extract.name}: some rows lack {' or '.join(key)}, so they would count as deleted.")
    image = relations.read(relation) if extract.is_whole else relations.find(relation, "key", keyed["key"])
    image = image if image.height else pl.DataFrame(schema=_IMAGE)
    image = image.sort("arrival").unique("key", keep="last", maintain_order=True)
    image = image.rename({"arrival": "follows"})
    if not extract.is_whole:  # The states of a stream may come in any order, but none precedes a delete.
        image = image.with_columns(follows=pl.when(pl.col("state").is_null()).then("follows"))
    before = pl.coalesce(pl.col("fields").shift().over("key"), "state")
    changes = (
        keyed.join(image, "key", "left", maintain_order="left")
        .with_columns(state=pl.col("state") if extract.is_whole else before)
        .filter(pl.col("fields").ne_missing(pl.col("state")))
        .with_columns(
            type=pl.when(pl.col("state").is_null()).then(pl.lit("insert")).otherwise(pl.lit("update"))
        )
    )
    gone = (
        image.drop_nulls("state").join(keyed, "key", "anti", maintain_order="left")
        if extract.is_whole
        else image.clear()
    )
    deletes = gone.select("key", "follows", fields="state", type=pl.lit("delete"))
    found = stacked(
        [
            changes.drop("state"),
            rows.filter(pl.col("key").is_null()).with_columns(type=pl.lit("insert")),
            deletes,
        ]
    )
    return _with_former_times(relations, found) if "follows" in found else found


def _with_former_times(relations: Relations, changes: pl.DataFrame) -> pl.DataFrame:
    former = relations.find("raw", "arrival", changes["follows"])
    if former.height:
        times = pl.col("follows").replace_strict(former["arrival"], former["time"], default=None)
        changes = changes.with_columns(not_before=times.cast(TIME))
    return changes.drop("follows")


def remember(relations: Relations, source: str, changes: pl.DataFrame) -> None:
    """Add changes to a source's stored image, with which its next states are compared."""
    state = pl.when(pl.col("type") != "delete").then("fields")
    image = changes.drop_nulls("key").select("key", state.alias("state"), "arrival")
    relations.add(f"image.{source}", image.sort("key"))


def _key(records: RawRecords, key: Sequence[str]) -> pl.Series:
    parts = {name: records.text(name) for name in key}
    filled = pl.all_horizontal(part.is_not_null() for part in parts.values())
    return pl.select(
        pl.when(filled).then(RawRecords(parts, records.about.select("record")).fields())
    ).to_series()
