"""The Dagster definitions of the project in `MSPP_PROJECT`, or else in the working folder."""

import os

import dagster as dg

from mspp_dagster.location import build_definitions

defs = dg.Definitions.merge(
    build_definitions(os.environ.get("MSPP_PROJECT", ".")),
    # A process per step would cost seconds of imports for milliseconds of work.
    dg.Definitions(executor=dg.in_process_executor),
)
