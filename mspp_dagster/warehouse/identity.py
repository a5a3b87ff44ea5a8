"""Which events are new. One is known by its id, else by its content and its occurrence within its file."""

from collections.abc import Sequence

import polars as pl

_MANY = 100_000


def is_new(offered: pl.DataFrame, stored: pl.DataFrame, content: Sequence[str]) -> pl.Series:
    """A flag for each offered event that is not stored yet.

    The n-th of some identical events is new if fewer than n are stored.

    In a followed file, those that its earlier parts brought count towards n.
    """
    if not stored.height:
        return pl.repeat(True, offered.height, eager=True)
    both = (offered, stored)
    types = {name: frame.schema[name] for frame in both for name in (*content, "stream") if name in frame}
    offered, stored = (
        frame.select(
            name if name in frame else pl.lit(None, form).alias(name) for name, form in types.items()
        )
        for frame in both
    )
    on = [name for name in content if name in types]
    if offered.height < _MANY or "stream" in types:
        return _counted(offered, stored, on)
    # An event that comes once is settled by finding one like it, through a hash and a comparison.
    own, others = (frame.select(on).hash_rows().to_frame("hash") for frame in (offered, stored))
    match = own.join(others.with_row_index().unique("hash"), "hash", "left", maintain_order="left")["index"]
    is_same = pl.all_horizontal(offered[name].eq_missing(stored[name].gather(match)) for name in on)
    is_single = own["hash"].is_unique()
    new = match.is_null()
    in_doubt = pl.select(~(pl.lit(is_single) & (pl.lit(new) | is_same))).to_series()
    if in_doubt.any():
        rivals = stored.filter(others["hash"].is_in(own["hash"].filter(in_doubt).implode()))
        new.scatter(in_doubt.arg_true(), _counted(offered.filter(in_doubt), rivals, on))
    return new


def _counted(offered: pl.DataFrame, stored: pl.DataFrame, on: list[str]) -> pl.Series:
    joined = offered.join(
        stored.group_by(on).len("stored"), on, "left", nulls_equal=True, maintain_order="left"
    )
    due = pl.col("stored").fill_null(0).cast(pl.Int64)
    if "stream" in offered:
        own = stored.drop_nulls("stream").group_by(*on, "stream").len("own")
        joined = joined.join(own, [*on, "stream"], "left", nulls_equal=True, maintain_order="left")
        due -= pl.col("own").fill_null(0)
    # Numbering within groups is slow, and only repeats need it.
    repeats = joined.with_row_index("row").filter(
        ~joined.select(pl.struct(on).is_first_distinct()).to_series()
    )
    occurrence = pl.repeat(1, joined.height, dtype=pl.Int64, eager=True)
    if repeats.height:
        occurrence.scatter(repeats["row"], repeats.select(pl.int_range(pl.len()).over(on) + 2).to_series())
    return joined.select(due < occurrence).to_series()


def by_id(offered: pl.DataFrame, stored: pl.DataFrame, content: Sequence[str]) -> tuple[pl.Series, pl.Series]:
    """For events that have an id: which are new, and which differ from the event that had their id first."""
    both = pl.concat([stored, offered], how="diagonal") if stored.height else offered
    new = both["id"].is_first_distinct()
    if new.all():
        return new.tail(offered.height), ~new.tail(offered.height)
    described = pl.struct("id", *(name for name in content if name in both))
    firsts = both.filter(new).select(described).to_series().struct.unnest().with_columns(same=True)
    same = both.tail(offered.height).join(
        firsts, firsts.columns[:-1], "left", nulls_equal=True, maintain_order="left"
    )["same"]
    return new.tail(offered.height), same.is_null()
