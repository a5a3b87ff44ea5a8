"""The two phases, from IT events to business data and on to progress, each at two levels."""
