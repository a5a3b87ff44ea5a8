"""Processes as work items: their recipes, their requirements, and how each kind is carried out."""
