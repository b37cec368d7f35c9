"""`sortie report`, in a real Chromium."""

import json
from pathlib import Path

import pytest
from support.engines import ROOT, environment

HOSTILE = (
    "</pre></script><script>window.taken = 1</script><img src=absent.png onerror='window.taken = 1'>"
    '"><link rel=stylesheet href=absent.css><!-- &amp; é 日本'
)
SWEEP = {"grid": {"hyperparameters.lr": [1e-05, 10, 0.5, 2]}}
# The rate 10 fails with the lowest loss, and 0.5 is the best of the rest.
TRAINS = """
rate = float(sys.argv[2])
for loss in (9, 8, {1e-05: 7, 10: 0.1, 0.5: 3, 2: 10}[rate]):
    print(f'loss={loss}')
assert rate != 10, 'it diverged'
"""


def open_report(sortie, browser, *words, **view):
    answer = sortie.json("report", "last", *words)
    browser.open(Path(answer["report"]), **view)
    return answer


def column(browser, number):
    return browser.texts(f"tbody td:nth-child({number})")


def test_a_sweeps_report_names_the_best_and_its_table_sorts(sortie, job, browser):
    sortie("run", job(TRAINS, sweep=SWEEP, price_per_hour=3600, max_run=100, stop_grace=0))

    answer = open_report(sortie, browser)

    assert (answer["best"]["varied"], answer["best"]["value"]) == ({"hyperparameters.lr": 0.5}, 3)
    assert browser.texts("#best strong, #best p") == ["lr=0.5", "job 2 has the lowest last loss, 3"]
    assert browser.texts("#cost p") == ["of $400.00 at worst"]
    assert len(browser.texts(".chart path")) == len(browser.texts("#timeline [data-job] .ran")) == 4
    assert "AssertionError: it diverged" in browser.texts("#failures .log")[0]
    assert column(browser, 2) == ["0.5", "1e-05", "2", "10"]
    browser.click("th:nth-child(2)")
    assert column(browser, 2) == ["1e-05", "0.5", "2", "10"]
    browser.click("th:nth-child(3)")
    browser.click("th:nth-child(3)")
    assert column(browser, 3) == ["10", "7", "3", "0.1"]
    browser.point_at(".chart svg")
    assert browser.texts(".tip h3, .tip b") == ["reading 2", "8", "8", "8", "8"]
    browser.click(".switches div:first-child button:last-child")
    browser.click(".switches div:last-child button:last-child")
    assert {"0.1", "1", "10"} <= set(browser.texts(".chart text"))
    assert any(tick.endswith("s") for tick in browser.texts(".chart text"))
    assert browser.complaints == []
    assert sortie.json("report", "last", "--maximize", "loss")["best"]["index"] == 3
    assert "did you mean loss" in sortie.json("report", "last", "--maximize", "los", status=2)["findings"][0]["hint"]


def test_hostile_text_stays_text_and_nothing_is_loaded(sortie, job, browser):
    script = f"print('loss=1\\nloss=nan'); os.write(1, b'\\xff\\0\\x1b[31mred\\n1%\\r2%\\n'); sys.exit({HOSTILE!r})"
    definitions = [{"Name": HOSTILE, "Regex": r"loss=(\S+)"}]
    sortie("run", job(script, metric_definitions=definitions, sweep={"grid": {"hyperparameters.note": [HOSTILE]}}))

    answer = open_report(sortie, browser)
    browser.point_at(".chart svg")

    assert f"\ufffd\ufffdred\n2%\n{HOSTILE}\n" in browser.texts("#failures .log")[0]
    assert browser.texts("figcaption, td.varied") == [HOSTILE, HOSTILE]
    assert browser.texts(".tip span, .legend span") == [f"note={HOSTILE}"] * 2
    assert browser.evaluate("[window.taken, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert [url for url in browser.requests if url != "data:,"] == [Path(answer["report"]).as_uri()]
    assert browser.complaints == []


def test_values_at_the_ends_of_the_range_break_no_chart(sortie, job, browser):
    series = {"huge": "1 1.7e308 -1.7e308 2", "tiny": "1e-320 5e-324", "wide": "1e-300 1e300", "least": "1e-300"}
    lines = [f"{name}={value}" for name, values in series.items() for value in values.split()]
    definitions = [{"Name": name, "Regex": rf"{name}=(\S+)"} for name in series]
    sortie("run", job(f"print(*{lines}, sep='\\n')", metric_definitions=definitions), check=True)

    open_report(sortie, browser)

    assert len(browser.texts(".chart path")) == 4
    browser.click(".switches div:last-child button:last-child")
    assert len(browser.texts(".chart path")) == 3
    assert browser.complaints == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 400)])
def test_a_runs_report_suits_the_screen(sortie, job, browser, scheme, width):
    sortie("run", job("print('loss=2'); print('loss=1.5')"), check=True)

    open_report(sortie, browser, scheme=scheme, width=width)

    colours = browser.evaluate(
        "[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.body).color]"
    )
    paper, ink = (sum(json.loads(f"[{colour[4:-1]}]")) / 3 for colour in colours)
    assert (paper - ink if scheme == "light" else ink - paper) > 180
    assert browser.evaluate("document.documentElement.scrollWidth") == width
    assert browser.texts(".tile strong")[0] == "1.5"
    assert browser.texts(".log") == ["loss=2\nloss=1.5"]


def test_the_log_that_is_shown_is_that_of_the_node_that_failed(sortie, job, browser):
    script = "host = os.environ['SM_CURRENT_HOST']; print('I am', host)\n"
    script += "sys.exit(3) if host == 'algo-3' else time.sleep(3600)"
    sortie("run", job(script, instance_count=3))

    open_report(sortie, browser)

    assert [log.splitlines()[0] for log in browser.texts(".log")] == ["I am algo-3"]


def test_what_looks_like_a_token_is_in_no_report_table_or_log(sortie, job):
    tokens = ['it\'s "one" password', "hf_" + "aB" * 17]
    sweep = {"grid": {"environment.DB_PASSWORD": tokens[:1]}}
    script = "print(sys.argv, os.environ['DB_PASSWORD']); sys.exit(1)"
    said = [sortie("run", job(script, sweep=sweep, hyperparameters={"key": tokens[1]}))]

    said += [sortie(command, "last") for command in ("status", "logs", "metrics")]
    said.append(sortie("report", "last", "--output", "-", check=True))

    assert all("********" in reply.out for reply in said)
    assert not any(part in str(reply) for reply in said for part in ("one&quot; password", 'one" password', tokens[1]))


def test_a_sweep_whose_jobs_are_not_yet_sent_has_a_report(sortie, job, browser):
    first = sortie.json("run", job("time.sleep(3600)"), "--detach")["id"]
    sortie("run", job("", after=[first], sweep=SWEEP), "--detach", check=True)

    assert open_report(sortie, browser)["best"] is None

    assert browser.texts("tbody .state") == ["queued"] * 4
    assert sortie.json("metrics", "last") == {}


@pytest.mark.parametrize(
    "backend", ["local", pytest.param("slurm", marks=[pytest.mark.bed("slurm"), pytest.mark.slow])]
)
def test_the_digits_sweep_shows_which_rate_won(sortie, browser, request, backend):
    sortie.enter(request.getfixturevalue("slurm" if backend == "slurm" else "bed"))
    smaller = ["hyperparameters.epochs=2", "sweep.grid={hyperparameters.lr: [0.0001, 0.01]}"]
    python = f"python={environment('torch') / 'bin/python'}"
    sortie("run", ROOT / "examples/digits/sweep.yaml", "--on", backend, python, *smaller, check=True)
    sortie("fetch", "last", "results", check=True)
    saved = [json.loads((sortie.project / f"results/{job}/output/metrics.json").read_text()) for job in (1, 0)]

    open_report(sortie, browser)

    assert browser.texts("#best strong") == ["lr=0.01"]
    assert list(map(float, column(browser, 4))) == pytest.approx([each["accuracy"] for each in saved], abs=1e-4)
    assert saved[0]["accuracy"] > saved[1]["accuracy"]
