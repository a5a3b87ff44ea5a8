"""The web server behind `mspp serve`: the console, the API, and Dagster."""
