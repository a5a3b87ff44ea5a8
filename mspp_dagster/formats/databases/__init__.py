"""Other people's databases: reading tables, publishing to them and calling procedures."""
