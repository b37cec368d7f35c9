"""Starts a training script on one node. See ../README.md for the contract."""
