"""Supervises a job's nodes, so that they stop, fail and restart together."""
