"""Corrections of keyed records, which are laid over the delivered data each time it is loaded."""
