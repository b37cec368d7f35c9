"""Prepares one node: the job's settings, code, packages and variables."""
