"""Why rows do not link, and what each repair would gain."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from mspp_dagster.linkage.diagnosis import near_matches
from mspp_dagster.linkage.diagnosis.findings import Diagnosis, Reason, UnlinkedCause
from mspp_dagster.linkage.diagnosis.present_data import PresentData
from mspp_dagster.linkage.kernel.arrays import Flags
from mspp_dagster.linkage.kernel.matching import Coding, Holder, Matcher, coding_for, holders
from mspp_dagster.linkage.kernel.memo import budget_of
from mspp_dagster.linkage.kernel.sorted_rows import matches
from mspp_dagster.linkage.kernel.spelling import Repair, readable
from mspp_dagster.linkage.spilling.sizing import require_room
from mspp_dagster.model.linkage.integrability import IdentifierLink
from mspp_dagster.model.linkage.pairs import Pair, Pairs
from mspp_dagster.model.periods.period import Period

_EXAMPLES = 5
_REPAIRS: tuple[Repair, ...] = ("case_and_spaces", "leading_zeros")


def diagnose(
    pairs: Pairs,
    present_data: PresentData,
    pair: Pair,
    links: Sequence[IdentifierLink],
    periods: Sequence[Period | None],
) -> Iterator[Diagnosis]:
    """The diagnosis of each link, in each period whose data is built."""
    matcher = Matcher(pairs.semantics, budget_of(pairs.model.settings))
    for period in periods:
        for link in links:
            datasets = [key.dataset for key in (*link.left, *link.right)]
            if present_data.has(
                collection for dataset in datasets for collection in pairs.during(dataset, period)
            ):
                during = present_data.during(pairs, period)
                right, ever = (
                    holders(link.right, during),
                    holders(link.right, present_data.during(pairs, None)),
                )
                for left in holders(link.left, during):
                    require_room(pairs, [left, *right], coding_for([left, *right]))
                    yield _Inquiry(matcher, left, right, ever).diagnosis(pair, link)


class _Inquiry:
    """Finds why the rows of one left collection do not link.

    Flags here have one entry for each of the left's rows, in the order of its file.
    """

    def __init__(
        self, matcher: Matcher, left: Holder, right: Sequence[Holder], ever: Sequence[Holder]
    ) -> None:
        """`right` overlaps the left's period, and `ever` is all of the right."""
        self._matcher, self._left, self._right, self._ever = matcher, left, right, ever
        self._coding = coding_for([left, *right])
        self._records = matcher.records(left, self._coding)
        self._values = readable(*left)
        self._warnings: list[str] = []

    def diagnosis(self, pair: Pair, link: IdentifierLink) -> Diagnosis:
        records, (key, source) = self._records, self._left
        partners = np.zeros(len(records.codes), np.int64)
        for holder in self._right:
            partners += matches(records, self._matcher.records(holder, self._coding))
        linked_rows, joined_rows = int(np.count_nonzero(partners)), int(partners.sum())
        if joined_rows > linked_rows:
            worst = self._values[int(records.rows[partners.argmax()])]
            self._warnings.append(
                f"A join multiplies rows: the {linked_rows:,} that link would become {joined_rows:,}, as "
                f"{worst} matches {partners.max():,} rows of {pair.right}. A sum over the join would be too "
                "high. The rates count each row once."
            )
        found = records.by_row(partners > 0)
        total, linked = records.distinct(None), records.distinct(partners > 0)
        return Diagnosis(
            *(key.dataset, pair.right, link.identifier, key.label, link.right_column),
            period=source.collection.public_period,
            total=total,
            linked=linked,
            rate=linked / total if total else None,
            rows=source.rows,
            linked_rows=linked_rows,
            joined_rows=joined_rows,
            causes=[cause for cause in self._causes(found, total) if cause.rows],
            warnings=self._warnings,
        )

    def _causes(self, found: Flags, total: int) -> Iterator[UnlinkedCause]:
        records = self._records
        named = records.by_row(np.ones(len(records.codes), np.bool_))
        yield UnlinkedCause("no_identifier", len(named) - len(records.codes), 0, None, [])
        reasons: list[Reason] = ["case_and_spaces", "leading_zeros", "validity_gap", "near_match", "absent"]
        for reason in reasons:
            if not (left_over := named & ~found).any():
                return
            rows, partners = self._repaired(reason, left_over)
            rows &= left_over
            before, found = records.distinct(records.by_code(found)), found | rows
            gained = records.distinct(records.by_code(found)) - before
            examples = self._values.filter(rows).unique(maintain_order=True).head(_EXAMPLES)
            yield UnlinkedCause(
                reason,
                int(np.count_nonzero(rows)),
                gained,
                None if reason == "absent" else gained / total,
                [f"{value} ~ {partners[value]}" if partners else value for value in examples],
            )

    def _repaired(self, reason: Reason, left_over: Flags) -> tuple[Flags, dict[str, str]]:
        """The rows that would link. Each repair includes those before it."""
        as_text = self._coding.as_text
        if reason == "absent":
            return left_over.copy(), {}
        if reason == "near_match":
            partners = self._near_matches(left_over)
            return self._values.is_in(list(partners)).fill_null(False).to_numpy(writable=True), partners
        if reason == "validity_gap":
            as_text = coding_for([self._left, *self._ever]).as_text
        elif not as_text:  # Integers have one spelling.
            return np.zeros_like(left_over), {}
        repairs = _REPAIRS[:1] if reason == "case_and_spaces" else _REPAIRS
        coding = Coding(as_text, repairs if as_text else ())
        records = self._matcher.records(self._left, coding)
        if reason == "validity_gap":
            return records.by_row(self._matcher.linked(records.timeless(), self._ever, coding)), {}
        return records.by_row(self._matcher.linked(records, self._right, coding)), {}

    def _near_matches(self, left_over: Flags) -> dict[str, str]:
        unlinked = self._values.filter(left_over).unique(maintain_order=True)
        unlinked = unlinked.filter(unlinked.str.len_chars().is_between(*near_matches.LENGTHS))
        if not self._right or unlinked.is_empty():
            return {}
        held = []
        for holder in self._right:
            records = self._matcher.records(holder, self._coding).during(self._records.period)
            held.append(readable(*holder).gather(records.rows[: len(records.codes)]))
        candidates = pl.concat(held).unique()
        if len(unlinked) > (most := near_matches.MOST):
            self._warnings.append(
                f"Near matches were sought for the first {most:,} of {len(unlinked):,} unlinked identifiers."
            )
        return near_matches.near_matches(unlinked.head(most), candidates)
