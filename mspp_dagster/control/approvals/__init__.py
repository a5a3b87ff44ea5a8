"""Approvals, releases, and whether a version is fit to leave."""
