"""The demo's synthetic person register, made to go with its death and migration records."""

from collections.abc import Sequence
from datetime import date, timedelta
from random import Random

REGISTERED = ("deaths", "migrations")
"""The kinds of record that name a person."""

# The macroregions of NUTS 2016, with the codes of their voivodships.
_MACROREGIONS = {
    "południowy": ["12", "24"],
    "północno-zachodni": ["08", "30", "32"],
    "południowo-zachodni": ["02", "16"],
    "północny": ["04", "22", "28"],
    "centralny": ["10", "26"],
    "wschodni": ["06", "18", "20"],
    "województwo mazowieckie": ["14"],
}
_OPENED = date(2005, 1, 1)

Row = Sequence[object]


class Register:
    """A person has a row for each place of residence. Some records miss theirs, for the usual reasons."""

    def __init__(self) -> None:
        self._random = Random(2015)
        self._persons = 0
        self._rows: list[list[object]] = []

    def tables(self) -> dict[str, tuple[Row, Sequence[Row]]]:
        """The header and the rows of each file."""
        members = [[code, name] for name, codes in _MACROREGIONS.items() for code in codes]
        return {
            "persons.csv": (["person", "region", "since", "until"], self._rows),
            "macroregions.csv": (["member", "parent"], members),
        }

    def with_person(self, kind: str, record: Row) -> Row:
        """The record with its person's number, as that was reported."""
        _, day, first, second, *_ = record
        assert isinstance(day, date)
        self._persons += 1
        # Far apart, so that a slip in one number rarely gives another.
        person, luck = f"SYN{self._persons * 7_368_787 % 10**8:08}", self._random.random()
        if luck < (0.06 if first == "14" else 0.02):
            return [*record, person]  # Never registered.
        since = _OPENED + timedelta(days=self._random.randrange(3000))
        if kind == "deaths":
            is_struck_off_early = luck > 0.99
            self._rows.append([person, first, since, day - timedelta(days=200 if is_struck_off_early else 0)])
        else:
            if first:
                self._rows.append([person, first, since, day - timedelta(days=1)])
            if second:
                self._rows.append([person, second, day, ""])
        swapped = person[:5] + person[6] + person[5] + person[7:]
        spellings = [person, "", person.lower(), swapped]
        return [*record, *self._random.choices(spellings, [975, 10, 10, 5])]
