"""For searching what Sortie has stored or sent."""

import gzip


def unpacked(content):
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
