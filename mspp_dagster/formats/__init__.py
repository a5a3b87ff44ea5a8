"""Data in other people's forms: the readers of delivered files, the exports, and other databases."""
