"""The sheets of the workbook and their columns, which the reader, the writer and the guide all follow."""

from typing import NamedTuple, get_args

from mspp_dagster.dq.exchange.drafts import BANDS
from mspp_dagster.model.periods.period import FREQUENCIES
from mspp_dagster.model.quality.entries import State

GUIDE = "Guide"
PARAMETER = "Parameter:"
"""Starts the heading of an action's parameter that has no column of its own."""


class SheetColumn(NamedTuple):
    """One column of a sheet, with its help text and the values that it offers."""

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
    """One sheet of the workbook, with its help text and its columns."""

    name: str
    help: str
    columns: tuple[SheetColumn, ...]


_YES_NO = ("yes", "no")
_SUBJECT = SheetColumn("Subject", "A name from the sheet Subjects. Empty: as in the row above.", 26, True)
_DIMENSION = SheetColumn(
    "Dimension", "A name from the sheet Dimensions. Empty: as in the row above.", 18, True
)
_CONTEXT = SheetColumn(
    "Context", "A use that has its own requirements, such as publication. Empty: general use."
)
_DESCRIPTION = SheetColumn("Description", "In your own words.", 40)

SUBJECTS = Sheet(
    "Subjects",
    "One row for each body of data whose quality is judged.",
    (
        SheetColumn("Subject", "Its name, such as Birth records.", 26, True),
        _DESCRIPTION,
        SheetColumn("Categories", "Topics that it belongs to, with commas between them."),
        SheetColumn("Scopes", "Columns by which counts are broken down, such as: region, sex.", 24),
        SheetColumn(
            "Reads", "The dataset that is judged, then its lookups. Empty: it is evaluated elsewhere.", 24
        ),
        SheetColumn("SQL", "A query over the reads, if its rows are to be judged instead.", 30),
        SheetColumn("Samples", "How many violating rows are kept per rule, or all. Empty: 100.", 10),
        SheetColumn(
            "Periods", "none, if it has no periods. Empty: those of its data.", 10, False, ("none", "inherit")
        ),
        SheetColumn("Frequency", "Only to narrow its periods.", 12, choices=FREQUENCIES),
        SheetColumn("First period", "Only to narrow its periods, such as 2024-Q1.", 13),
        SheetColumn("Last period", "Only to narrow its periods, such as 2025-Q4 or current.", 13),
    ),
)
ELEMENT_HEADINGS = {"datasource": "Data source", "database": "Database", "table": "Table", "column": "Column"}
ITEMS = Sheet(
    "Data items",
    "Optional. One row for each source column of a data item.",
    (
        _SUBJECT,
        SheetColumn(
            "Data item", "Its name, such as Birth notification. Empty: as in the row above.", 26, True
        ),
        _DESCRIPTION,
        SheetColumn("Data source", "The system that it comes from."),
        SheetColumn("Database", "The database in that system."),
        SheetColumn("Table", "The table in that database."),
        SheetColumn("Column", "The column in that table."),
    ),
)
RULES = Sheet(
    "Rules",
    "One row for each condition that a good record meets.",
    (
        _SUBJECT,
        SheetColumn(
            "Rule", "Its name, such as Plausible age. Metrics write it with _ for a space.", 26, True
        ),
        SheetColumn(
            "Language",
            "sql is run here. Any other is evaluated elsewhere.",
            11,
            True,
            ("sql", "english"),
            True,
        ),
        SheetColumn("Expression", "The condition, such as: mother_age BETWEEN 12 AND 60.", 50, True),
        SheetColumn("Unique", "Instead of an expression: columns whose values no two rows may share."),
        SheetColumn(
            "Nulls", "For a row on which the rule gives no answer. Empty: fail.", 8, choices=("fail", "skip")
        ),
        _DESCRIPTION,
        SheetColumn("English", "The rule in words, beside its SQL.", 40, is_rare=True),
        SheetColumn("English language", "The language of those words, if it is another.", is_rare=True),
    ),
)
DIMENSIONS = Sheet(
    "Dimensions",
    "One row for each aspect of quality that is measured.",
    (
        _SUBJECT,
        SheetColumn("Dimension", "Its name, such as accuracy or timeliness.", 18, True),
        SheetColumn(
            "Metric",
            "Such as: 1 - Plausible_age.failed / Plausible_age.total. Empty: measured elsewhere.",
            60,
            True,
        ),
        _DESCRIPTION,
        SheetColumn("Metric name", "If the metric has a name of its own."),
        SheetColumn("Language", "Only for a metric that is not in DQMDL. It is kept, and not run.", 11),
    ),
)
BAND_RANGES = Sheet(
    "Bands",
    "One row for each range of a dimension's values.",
    (
        _SUBJECT,
        _DIMENSION,
        _CONTEXT,
        SheetColumn("Band", "How a value in this range is assessed.", 11, True, BANDS),
        SheetColumn("Low", "The lowest value, such as 0.97 or 97%.", 10, True),
        SheetColumn("High", "The highest value, such as 1 or 100%.", 10, True),
    ),
)
PARAMETERS = {
    "email_address": SheetColumn("Email address", "For email: who gets it.", 26),
    "subject": SheetColumn("Email subject", "For email: its subject line.", 26),
    "body": SheetColumn("Email body", "For email: its text.", 40),
    "title": SheetColumn("Alert title", "For alert: its heading.", 26),
    "message": SheetColumn("Alert message", "For alert: its text.", 40),
    "urgent": SheetColumn("Urgent", "For alert: Y if it is urgent.", 9, False, ("Y", "N"), True),
}
ACTIONS = Sheet(
    "Actions",
    "Optional. One row for each thing to do when an assessment changes. "
    f'For any other parameter, add a column headed like "{PARAMETER} report_name".',
    (
        _SUBJECT,
        _DIMENSION,
        _CONTEXT,
        SheetColumn("Start", "The assessment before. Empty: any.", 11, choices=get_args(State)),
        SheetColumn("End", "The assessment after. Empty: any.", 11, True, get_args(State)),
        SheetColumn("Type", "What to do.", 10, True, ("email", "alert", "report"), True),
        SheetColumn(
            "Repeat", "With Start any: again for each new version or period? Empty: yes.", 9, False, _YES_NO
        ),
        SheetColumn("Recovery", "Also when things get better again? Empty: no.", 10, choices=_YES_NO),
        *PARAMETERS.values(),
    ),
)
SHEETS = (SUBJECTS, ITEMS, RULES, DIMENSIONS, BAND_RANGES, ACTIONS)
