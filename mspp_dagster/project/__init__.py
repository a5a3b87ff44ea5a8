"""A project as the interfaces use it. This file imports nothing, so that a command starts quickly."""
