"""Quality messages as values: checking, storing and exporting them. `exchange` has their file formats."""
