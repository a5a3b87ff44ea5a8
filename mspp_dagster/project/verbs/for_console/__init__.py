"""Questions and rules that only the console needs. They are no part of the Python API."""
