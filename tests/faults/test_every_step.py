"""Each step of a submission fails in turn. No job starts twice, none is lost, and the next command tells the truth.

A clean launch shows what the steps are. SORTIE_FAULTS says how many of them fail: see `chosen`.
"""

import random
import signal
from contextlib import closing

import pytest
from support.sortie import ENDED, Sortie
from support.waiting import wait_until

from faults import DEPTH, SEED
from faults.places import Batch, Kubernetes, Local, SageMaker, Slurm, SlurmThroughSsh
from faults.saboteurs import AwsCalls, Disk, DriversDisk, SupervisorsDisk, ToolCalls, wrapped

SAMPLE = 3
ALONE, PAIR, SWEEP = 1, 2, 3  # A sweep's first job is sent alone, and the others side by side; on Slurm, in an array.
SUITES = [
    *[(place, Disk, ALONE) for place in (Local, SageMaker, Batch, Slurm, SlurmThroughSsh, Kubernetes)],
    *[(place, AwsCalls, size) for place in (SageMaker, Batch) for size in (ALONE, SWEEP)],
    *[(Slurm, ToolCalls, size) for size in (ALONE, SWEEP)],
    *[(place, ToolCalls, size) for place in (SlurmThroughSsh, Kubernetes) for size in (ALONE, PAIR)],
    (SageMaker, Disk, SWEEP),
    (Slurm, Disk, PAIR),
    (Local, Disk, SWEEP),
    (Local, SupervisorsDisk, ALONE),
    (Local, DriversDisk, PAIR),
]


class Trial:
    """One launch with one fault, in a home and with jobs of its own."""

    def __init__(self, sortie, place, saboteur, size):
        self.sortie, self.place, self.saboteur, self.size = sortie, place, saboteur, size
        sortie.env["TOKEN"] = "made-up"
        # Content of its own, or a shared cluster would have it from an earlier trial, and the upload would be no step.
        sortie.write("src/train.py", f"print('{place.prefix}')\n")
        sortie.write("data/rows.csv", place.prefix)
        keys = {"entry_point": "train.py", "source_dir": "src", "inputs": {"train": "data"}, "secrets": ["TOKEN"]}
        if size == ALONE:
            keys["job_name"] = place.prefix
        else:
            sweep = {"grid": {"environment.SEED": list(map(str, range(size)))}}
            keys |= {"base_job_name": place.prefix, "sweep": sweep}
            sweep["max_parallel"] = 1 if isinstance(saboteur, DriversDisk) else None
        self.job = sortie.job(keys | place.keys)

    def run(self):
        reply = self.saboteur.launch("run", self.job, "--detach", "--json")
        try:
            self.check_aftermath(reply)
        except AssertionError as failure:
            failure.add_note(f"The launcher gave {reply}")
            raise
        return reply

    def check_aftermath(self, reply):
        assert reply.status in (0, 3, 130, -signal.SIGKILL)
        assert "[internal]" not in reply.err
        if (trouble := self.saboteur.while_it_lasts()) is not None:
            # A full disk is no reason not to know.
            self.check_truth(trouble, may_not_know=not isinstance(self.saboteur, Disk))
        self.saboteur.relent()
        runs, jobs = self.check_truth()

        if reply.status == 0 and self.saboteur.__class__ not in (SupervisorsDisk, DriversDisk):
            assert len(jobs) == self.size
        if reply.status > 0 and jobs:
            assert runs[0]["id"] in reply.err, "a launcher that fails must say that there may be a job"
        if runs and self.size != ALONE:
            self.sortie("resume", "last", "--detach", check=True)
            assert len(self.check_truth()[1]) == self.size
        if runs and runs[0]["state"] not in ENDED:
            self.sortie("stop", "last", "--kill", check=True)
        self.sortie("clean", "--all", check=True)
        assert self.place.leftovers() == []
        assert list(self.sortie.home.glob("runs/[!.]*")) == []

    def check_truth(self, env=None, may_not_know=False):
        runs, jobs = wait_until(lambda: self.look(env), "the jobs to be at rest")
        assert len(runs) <= 1
        assert len(jobs) == len(set(jobs)), "a job was started twice"
        reports = reports_in(runs)
        assert set(jobs) <= {report["name"] for report in reports}, "a job was lost"
        for report in reports:
            if report.get("details", {}).get("sent") is False:
                assert report["name"] not in jobs, f"the engine has {report}"
            elif report["state"] == "unknown":
                assert may_not_know, f"it could have known: {report}"
            elif report["state"] == "failed":
                assert isinstance(self.saboteur, SupervisorsDisk), f"nothing has harmed {report}"
            else:
                assert report["name"] in jobs, f"the engine lacks {report}"
        return runs, jobs

    def look(self, env):
        """None while what the launcher has set going is still on its way."""
        before = self.place.jobs()
        listed = self.sortie("list", "--json", env=env, check=True)
        assert "damaged" not in listed.err
        moving = ("submitting", "queued", "starting", "running") if isinstance(self.place, Local) else ("submitting",)
        if any(report["state"] in moving for report in reports_in(listed.json)) or self.place.jobs() != before:
            return None
        return listed.json, before


def reports_in(runs):
    return [report for run in runs for report in run.get("runs", [run])]


def marks_of(kind, _saboteur, size):
    is_sweep_on_a_cluster = kind.bed and size != ALONE
    return [pytest.mark.bed(kind.bed), *([pytest.mark.slow] if is_sweep_on_a_cluster else [])]


def chosen(saboteur, size, steps, dice):
    """The faults to try, each with its step."""
    every_way = [(fault, step) for step in range(steps) for fault in saboteur.faults]
    one_way = [(dice.choice(saboteur.faults), step) for step in range(steps)]
    return {
        "sample": dice.sample(every_way, SAMPLE),
        "steps": every_way if size == ALONE and not issubclass(saboteur, Disk) else one_way,
        "all": every_way,
    }[DEPTH]


@pytest.mark.parametrize(
    ("kind", "saboteur", "size"),
    [pytest.param(*suite, marks=marks_of(*suite)) for suite in SUITES],
    ids=lambda each: getattr(each, "__name__", f"{each}_jobs"),
)
@pytest.mark.sampled
def test_whichever_step_fails_no_job_starts_twice_or_is_lost(request, tmp_path, kind, saboteur, size):
    bed = kind.bed and request.getfixturevalue(kind.bed)

    def attempt(fault="", step=0):
        with closing(Sortie(tmp_path / f"{fault}{step}")) as sortie, closing(kind(sortie, bed)) as place:
            trial = Trial(sortie, place, saboteur(sortie, place, fault, step), size)
            return trial.saboteur, trial.run()

    with wrapped(bed, kind.tools):
        counter, reply = attempt()
        steps = counter.steps()
        assert reply.status == 0, reply
        failures, struck = [], 0
        trials = chosen(saboteur, size, len(steps), random.Random(SEED + request.node.name))
        for fault, step in trials:
            try:
                struck += attempt(fault, step)[0].has_struck()
            except AssertionError as failure:
                notes = "\n".join(getattr(failure, "__notes__", []))
                failures.append(f"=== {fault} at step {step} of {len(steps)}, {steps[step]}\n{failure}\n{notes}")

    print(f"{len(trials)} trials over {len(steps)} steps")
    if failures:
        pytest.fail(f"{len(failures)} of {len(trials)} trials:\n" + "\n".join(failures), pytrace=False)
    # Jobs that are sent side by side may need a step or two less.
    assert struck >= len(trials) * (1 if size == ALONE else 0.6)
