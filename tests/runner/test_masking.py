"""Secrets stay out of the log and of the reason for a failure."""

import importlib
import json
import random
from functools import partial
from itertools import pairwise
from urllib.parse import quote_plus

import pytest
from support.engines import ROOT

KEY = '-----BEGIN KEY-----\nfirst/line+of=it\nit\'s the "second" é\n-----END KEY-----\n'


@pytest.fixture
def masking(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "runner")
    return importlib.reload(importlib.import_module("sortie_node.base.masking"))


def test_however_a_stream_is_cut_it_is_masked_alike(masking):
    chance = random.Random(1)
    secrets = ["abab", "babba", "bbbb\nbb"]
    masking.hide(secrets)
    for _ in range(2000):
        data = bytes(chance.choices(b"aabbb\n.", k=40))
        cuts = [0, *sorted(chance.sample(range(40), 9)), 40]
        masker = masking.Masker()

        shown = b"".join(masker.feed(data[start:end]) for start, end in pairwise(cuts)) + masker.feed(b"", True)

        spans = [
            range(at, at + len(text)) for text in secrets for at in range(40) if data.startswith(text.encode(), at)
        ]
        assert shown == masking.masked(data)
        assert shown.replace(b"*", b"") == bytes(data[at] for at in range(40) if not any(at in each for each in spans))


def test_only_what_may_start_a_secret_is_held_back(masking):
    masking.hide(["hf_secret", "", "1"])
    masker = masking.Masker()

    assert [masker.feed(piece) for piece in (b"\r 1%|", b" hf_", b"hub")] == [b"\r 1%|", b" ", b"hf_hub"]


@pytest.mark.parametrize(
    "spell", [quote_plus, partial(json.dumps, ensure_ascii=False), lambda text: str(text.encode())]
)
def test_a_secret_is_masked_in_a_query_in_json_and_in_printed_bytes(masking, spell):
    secret = 'pass "wörd"/\x1b1'
    masking.hide([secret])

    assert masking.masked(spell(secret).encode()).strip(b"b'\"") == masking.MASK


def test_a_secret_is_masked_however_the_script_prints_it(job):
    job.spec["secrets"] = ["KEY", "TOKEN", "ABSENT"]
    job.env |= {"KEY": KEY, "TOKEN": "p@ss/word"}
    job.script("""
        import urllib.parse
        key, token = os.environ["KEY"], os.environ["TOKEN"]
        print(key, repr(key), json.dumps(key), urllib.parse.quote(token, safe=""), sep="|")
        print("[0]", key.splitlines()[1])
        os.write(1, b"slowly " + token[:5].encode())
        time.sleep(0.2)
        os.write(1, token[5:].encode() + b" p@s")
        open(os.environ["SM_OUTPUT_FAILURE"], "w").write("." * 1020 + token)
        raise ValueError("refused " + token)
    """)

    node = job.start().wait()

    assert node.stdout.replace(b"*" * 8, b"*") == b"*\n|'*\\n'|\"*\\n\"|*\n[0] *\nslowly * p@s"
    assert "ValueError: refused ********" in node.result["reason"]
    assert "p@" not in node.stderr + node.failure + node.result["reason"]
