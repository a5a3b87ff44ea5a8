"""The `mspp` command."""
