"""What a message may cost to read. `docs/dqme.md` lists the same limits."""

MAX_NAME = 500
MAX_TEXT = 1_000_000
MAX_COUNT = 10**15

MAX_DEFINITION_ELEMENTS = 100_000
MAX_MEASUREMENT_ELEMENTS = 500_000
MAX_HELD_CHARACTERS = 50_000_000
"""Of what is kept in memory: a definition, measurements, or the distinct cells of an evaluation set."""

MAX_EVALUATIONS = 1_000_000
MAX_SCOPES = 100
MAX_SCOPE_VALUES = 2_000_000
"""Distinct cells times the subject's scopes."""
MAX_BREAKDOWNS = 16
"""Different sets of scopes for one rule."""
MAX_ALL_BREAKDOWNS = 1_000
MAX_RECORD_ID = 10_000
MAX_FIELDS = 2_000
MAX_RECORD = 4_000_000
MAX_RECORD_VALUES = 500_000_000
"""Records times different fields."""

MAX_SHEET_ROWS = 100_000
MAX_JSON = 200_000_000
