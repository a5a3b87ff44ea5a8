"""A step of a query for Spark. Every column has a name that no other step gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from mspp_dagster.engines.spark.values import Value, failure, text

_NUMBERS = count()


@dataclass(frozen=True)
class Relation:
    """One step of a query for Spark: what it selects from, and its columns."""

    source: str
    """What follows FROM."""
    columns: Sequence[Value]
    """In the order in which the plan counts them."""

    def selecting(self, values: Iterable[Value], clauses: str = "", verb: str = "SELECT") -> "Relation":
        selected, columns = [], []
        for value in values:
            if isinstance(value.spelling, str):
                name = f"c{next(_NUMBERS)}"
                selected.append(f"{value} AS {name}")
                value = replace(value, spelling=name)
            columns.append(value)
        listed = ", ".join(selected) or f"1 AS c{next(_NUMBERS)}"
        return Relation(f"({verb} {listed} FROM {self.source} {clauses})", columns)

    def adding(self, *values: Value | str) -> "Relation":
        """The relation with these values as further columns.

        Its present columns keep their names. Text stands for a value that the plan does not know.
        """
        added = [Value(value, "") if isinstance(value, str) else value for value in values]
        named = [replace(value, spelling=f"c{next(_NUMBERS)}") for value in added]
        listed = "".join(f", {value} AS {name}" for value, name in zip(added, named, strict=True))
        return Relation(f"(SELECT *{listed} FROM {self.source})", [*self.columns, *named])

    def followed_by(self, clauses: str) -> "Relation":
        return replace(self, source=f"(SELECT * FROM {self.source} {clauses})")

    def stopping(self, condition: object, message: str) -> "Relation":
        """The run fails if a row meets the condition."""
        return self.followed_by(f"WHERE IF({condition}, {failure(text(message))}, true)")

    def first(self, count: int) -> "Relation":
        return replace(self, columns=self.columns[:count])
