"""Reads a training script and the packed modules that it imports, and runs none of them.

It needs Python 3.8 and its standard library. `main.py` has what goes in and what comes out.
"""
