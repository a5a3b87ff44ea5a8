"""Getting records out of files, logs and tables, with the offsets that say how far that has come."""
