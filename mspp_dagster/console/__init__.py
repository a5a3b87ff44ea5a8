"""The web server behind `mspp serve`."""
