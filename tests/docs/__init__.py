"""The manual, run as it is written. docs/testing.md describes these tests."""
