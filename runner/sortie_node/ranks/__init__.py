"""Starts, watches and stops one node's ranks."""
