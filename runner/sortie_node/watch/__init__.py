"""Finds out why a job has failed or hangs."""
