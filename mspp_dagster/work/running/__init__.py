"""Carrying out work: claims, worker threads, jobs and their reports."""
