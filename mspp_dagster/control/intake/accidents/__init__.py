"""The kinds of accident that the gate looks for in a delivery, one in each file."""
