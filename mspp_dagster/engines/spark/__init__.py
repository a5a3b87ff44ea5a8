"""Runs DuckDB's queries on Spark, with DuckDB's answers.

What is translated is the plan that DuckDB has bound, not the text. In it every name is resolved, every
implicit cast is spelled out and every value has its type, which is what decides whether the engines agree.
Whatever is not listed in these modules is refused, and a value on which they might differ stops the run.
"""
