"""Real engines, and a scripted AWS, for the tests. docs/testing.md describes them."""
