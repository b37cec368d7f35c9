"""Sortie when things go wrong around it. docs/testing.md describes these tests."""

import os

DEPTH = os.environ.get("SORTIE_FAULTS", "sample")
SEED = os.environ.get("SORTIE_FAULTS_SEED", "1")
