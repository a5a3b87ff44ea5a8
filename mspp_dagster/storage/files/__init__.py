"""Any file, stored or delivered: whether it has changed, and whether it is safely on the disk."""
