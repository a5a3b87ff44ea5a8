"""The projects that `mspp demo` and `mspp init` create."""
