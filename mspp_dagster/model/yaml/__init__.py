"""Reading the model's YAML files, and changing them without disturbing their layout."""
