"""The sheets of the workbook and their columns, which the reader, the writer and the guide all follow."""

from typing import NamedTuple, get_args

from mspp_dagster.dq.exchange.drafts import BANDS
from mspp_dagster.model.periods.period import FREQUENCIES
from mspp_dagster.model.quality.entries import State

GUIDE = "Guide"
PARAMETER = "Parameter:"
"""Starts the heading of an action's parameter that has no column of its own."""


class Column(NamedTuple):
    heading: str
    help: str
    width: int = 18
    required: bool = False
    """Whether the sheet must have this column."""
    choices: tuple[str, ...] = ()
    is_open: bool = False
    """Whether it takes other values than its choices."""
    is_rare: bool = False
    """Whether it is left out of a workbook that has nothing for it."""


class Sheet(NamedTuple):
    name: str
    help: str
    columns: tuple[Column, ...]


_YES_NO = ("yes", "no")
_SUBJECT = Column("Subject", "A name from the sheet Subjects. Empty: as in the row above.", 26, True)
_DIMENSION = Column("Dimension", "A name from the sheet Dimensions. Empty: as in the row above.", 18, True)
_CONTEXT = Column("Context", "A use that has its own requirements, such as publication. Empty: general use.")
_DESCRIPTION = Column("Description", "In your own words.", 40)

SUBJECTS = Sheet(
    "Subjects",
    "One row for each body of data whose quality is judged.",
    (
        Column("Subject", "Its name, such as Birth records.", 26, True),
        _DESCRIPTION,
        Column("Categories", "Topics that it belongs to, with commas between them."),
        Column("Scopes", "Columns by which counts are broken down, such as: region, sex.", 24),
        Column(
            "Reads", "The dataset that is judged, then its lookups. Empty: it is evaluated elsewhere.", 24
        ),
        Column("SQL", "A query over the reads, if its rows are to be judged instead.", 30),
        Column("Samples", "How many violating rows are kept per rule, or all. Empty: 100.", 10),
        Column(
            "Periods", "none, if it has no periods. Empty: those of its data.", 10, False, ("none", "inherit")
        ),
        Column("Frequency", "Only to narrow its periods.", 12, choices=FREQUENCIES),
        Column("First period", "Only to narrow its periods, such as 2024-Q1.", 13),
        Column("Last period", "Only to narrow its periods, such as 2025-Q4 or current.", 13),
    ),
)
ELEMENT_HEADINGS = {"datasource": "Data source", "database": "Database", "table": "Table", "column": "Column"}
ITEMS = Sheet(
    "Data items",
    "Optional. One row for each source column of a data item.",
    (
        _SUBJECT,
        Column("Data item", "Its name, such as Birth notification. Empty: as in the row above.", 26, True),
        _DESCRIPTION,
        Column("Data source", "The system that it comes from."),
        Column("Database", "The database in that system."),
        Column("Table", "The table in that database."),
        Column("Column", "The column in that table."),
    ),
)
RULES = Sheet(
    "Rules",
    "One row for each condition that a good record meets.",
    (
        _SUBJECT,
        Column("Rule", "Its name, such as Plausible age. Metrics write it with _ for a space.", 26, True),
        Column(
            "Language",
            "sql is run here. Any other is evaluated elsewhere.",
            11,
            True,
            ("sql", "english"),
            True,
        ),
        Column("Expression", "The condition, such as: mother_age BETWEEN 12 AND 60.", 50, True),
        Column("Unique", "Instead of an expression: columns whose values no two rows may share."),
        Column(
            "Nulls", "For a row on which the rule gives no answer. Empty: fail.", 8, choices=("fail", "skip")
        ),
        _DESCRIPTION,
        Column("English", "The rule in words, beside its SQL.", 40, is_rare=True),
        Column("English language", "The language of those words, if it is another.", is_rare=True),
    ),
)
DIMENSIONS = Sheet(
    "Dimensions",
    "One row for each aspect of quality that is measured.",
    (
        _SUBJECT,
        Column("Dimension", "Its name, such as accuracy or timeliness.", 18, True),
        Column(
            "Metric",
            "Such as: 1 - Plausible_age.failed / Plausible_age.total. Empty: measured elsewhere.",
            60,
            True,
        ),
        _DESCRIPTION,
        Column("Metric name", "If the metric has a name of its own."),
        Column("Language", "Only for a metric that is not in DQMDL. It is kept, and not run.", 11),
    ),
)
BAND_RANGES = Sheet(
    "Bands",
    "One row for each range of a dimension's values.",
    (
        _SUBJECT,
        _DIMENSION,
        _CONTEXT,
        Column("Band", "How a value in this range is assessed.", 11, True, BANDS),
        Column("Low", "The lowest value, such as 0.97 or 97%.", 10, True),
        Column("High", "The highest value, such as 1 or 100%.", 10, True),
    ),
)
PARAMETERS = {
    "email_address": Column("Email address", "For email: who gets it.", 26),
    "subject": Column("Email subject", "For email: its subject line.", 26),
    "body": Column("Email body", "For email: its text.", 40),
    "title": Column("Alert title", "For alert: its heading.", 26),
    "message": Column("Alert message", "For alert: its text.", 40),
    "urgent": Column("Urgent", "For alert: Y if it is urgent.", 9, False, ("Y", "N"), True),
}
ACTIONS = Sheet(
    "Actions",
    "Optional. One row for each thing to do when an assessment changes. "
    f'For any other parameter, add a column headed like "{PARAMETER} report_name".',
    (
        _SUBJECT,
        _DIMENSION,
        _CONTEXT,
        Column("Start", "The assessment before. Empty: any.", 11, choices=get_args(State)),
        Column("End", "The assessment after. Empty: any.", 11, True, get_args(State)),
        Column("Type", "What to do.", 10, True, ("email", "alert", "report"), True),
        Column(
            "Repeat", "With Start any: again for each new version or period? Empty: yes.", 9, False, _YES_NO
        ),
        Column("Recovery", "Also when things get better again? Empty: no.", 10, choices=_YES_NO),
        *PARAMETERS.values(),
    ),
)
SHEETS = (SUBJECTS, ITEMS, RULES, DIMENSIONS, BAND_RANGES, ACTIONS)
