"""The console's pages, each beside its template."""
