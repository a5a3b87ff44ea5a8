"""The one way in: the checks that every delivery passes, whatever route it took. `gate` is the entry."""
