"""Dagster's web server, daemon, broker and workers, as `mspp serve` and `mspp worker` run them."""
