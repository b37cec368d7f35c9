"""Searches with Sortie's proposer and with Optuna's samplers. It runs in the environment `search`."""

import json
import math
import statistics
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import optuna
import torch
from functions import FUNCTIONS, Function
from measure import human_time, print_heading, print_row

TRIALS = 40
LEAST_REGRET = 0.001
SAMPLERS = {"GP": optuna.samplers.GPSampler, "TPE": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}


class SortieSearch:
    def __init__(self, function: Function, seed: int) -> None:
        keys = {key: {"scale": scale, "values": values, "open": True} for key, scale, values in function.ranges()}
        self.function = function
        self.loss = math.nan
        self.process = subprocess.Popen([sys.argv[1]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps({"seed": seed, "adaptive": True, "keys": keys}), file=self.process.stdin)

    def trial(self, draw: bool = False) -> float:
        assert self.process.stdout
        told = {"loss": None if math.isnan(self.loss) else self.loss, "draw": draw}
        print(json.dumps(told), file=self.process.stdin, flush=True)
        self.loss = self.function.loss(json.loads(self.process.stdout.readline()))
        return self.loss


class OptunaSearch:
    def __init__(self, function: Function, sampler: Any) -> None:
        self.function = function
        self.study = optuna.create_study(sampler=sampler)

    def trial(self) -> float:
        trial = self.study.ask()
        values = {}
        for key, scale, given in self.function.ranges():
            if scale == "choice":
                values[key] = trial.suggest_categorical(key, given)
            elif scale == "integer":
                values[key] = trial.suggest_int(key, *given)
            else:
                values[key] = trial.suggest_float(key, *given, log=scale == "log")
        loss = self.function.loss(values)
        self.study.tell(trial, loss)
        return loss


def regret(place: int, method: str, seed: int) -> float:
    function = FUNCTIONS[place]
    search = SortieSearch(function, seed) if method == "Sortie" else OptunaSearch(function, SAMPLERS[method](seed=seed))
    losses = [search.trial() for _ in range(TRIALS)]
    return max(LEAST_REGRET, min(loss for loss in losses if not math.isnan(loss)) - function.least)


def print_regrets(seeds: int) -> None:
    methods = ["Sortie", *SAMPLERS]
    print_heading("function", "kind", *methods)
    rows = []
    with ProcessPoolExecutor() as pool:
        for place, function in enumerate(FUNCTIONS):
            runs = [[pool.submit(regret, place, method, seed) for seed in range(seeds)] for method in methods]
            rows.append([statistics.median(run.result() for run in of_method) for of_method in runs])
            print_row(function.name, function.kind, *(f"{median:.2g}" for median in rows[-1]))
    print_row("geometric mean", "", *(f"{statistics.geometric_mean(column):.2g}" for column in zip(*rows, strict=True)))


def seconds_per_trial(search: SortieSearch | OptunaSearch) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        search.trial()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def print_times() -> None:
    print_heading("function", "one proposal after 1,000 trials", "TPE")
    for function in (FUNCTIONS[0], *FUNCTIONS[-3:-1]):
        ours, theirs = SortieSearch(function, 0), OptunaSearch(function, SAMPLERS["random"](seed=0))
        for _ in range(1000):
            ours.trial(draw=True)
            theirs.trial()
        theirs.study.sampler = SAMPLERS["TPE"](seed=0)
        print_row(function.name, human_time(seconds_per_trial(ours)), human_time(seconds_per_trial(theirs)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    torch.set_num_threads(1)
    print_regrets(int(sys.argv[2]))
    print_times()
