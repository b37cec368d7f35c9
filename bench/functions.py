"""Functions to minimise, for `regrets.py`. Each has a space as a job file would give it, and a known least value."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Values = dict[str, Any]


@dataclass(frozen=True)
class Function:
    name: str
    kind: str
    space: dict[str, dict[str, list[Any]]]
    loss: Callable[[Values], float]  # NaN where a trial diverges
    least: float

    def ranges(self) -> list[tuple[str, str, list[Any]]]:
        return [(key, scale, values) for key, written in self.space.items() for scale, values in written.items()]


def box(*ranges: tuple[float, float]) -> dict[str, dict[str, list[Any]]]:
    return {f"x{place}": {"uniform": list(ends)} for place, ends in enumerate(ranges)}


def branin(at: Values) -> float:
    x, y = at.values()
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return float(valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10)


def camel(at: Values) -> float:
    x, y = at.values()
    return float((4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2)


def rosenbrock(at: Values) -> float:
    x, y = at.values()
    return float(100 * (y - x**2) ** 2 + (1 - x) ** 2)


def hartmann(widths: list[list[float]], centres: list[list[int]]) -> Callable[[Values], float]:
    def loss(at: Values) -> float:
        distances = (
            sum(w * (x - c / 1e4) ** 2 for w, x, c in zip(width, at.values(), centre, strict=True))
            for width, centre in zip(widths, centres, strict=True)
        )
        return -sum(depth * math.exp(-distance) for depth, distance in zip((1, 1.2, 3, 3.2), distances, strict=True))

    return loss


hartmann3 = hartmann(
    [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
)
hartmann6 = hartmann(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]],
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ],
)


def training(at: Values) -> float:
    """Each optimizer has a best rate of its own, which falls with depth. Five times that rate diverges."""
    best_rate, handicap = {"adam": (2e-3, 0.0), "sgd": (3e-2, 0.15), "rmsprop": (5e-4, 0.06)}[at["optimizer"]]
    excess = math.log10(at["lr"] / best_rate * math.sqrt(at["layers"] / 8))
    if excess > math.log10(5):
        return math.nan
    return float(0.3 * excess**2 + 3 * (at["dropout"] - 0.15) ** 2 + 0.01 * (at["layers"] - 8) ** 2 + handicap)


def edge(at: Values) -> float:
    """The higher the rate the better, up to the very edge of divergence, which momentum brings nearer."""
    room = -1.5 - math.log10(at["lr"] / (1 - at["momentum"]))
    if room < 0:
        return math.nan
    return float(0.25 * room + 2 * (at["momentum"] - 0.8) ** 2 + 0.05 * (math.log10(at["decay"]) + 4) ** 2)


FUNCTIONS = [
    Function("Branin", "smooth", box((-5, 10), (0, 15)), branin, 0.3978874),
    Function("six-hump camel", "smooth", box((-3, 3), (-2, 2)), camel, -1.0316285),
    Function("Rosenbrock", "smooth", box((-2, 2), (-1, 3)), rosenbrock, 0),
    Function("Hartmann 3", "smooth", box(*[(0, 1)] * 3), hartmann3, -3.86278),
    Function("Hartmann 6", "smooth", box(*[(0, 1)] * 6), hartmann6, -3.32237),
    Function(
        "training",
        "diverges",
        {
            "lr": {"log": [1e-5, 1]},
            "dropout": {"uniform": [0, 0.5]},
            "layers": {"integer": [2, 12]},
            "optimizer": {"choice": ["adam", "sgd", "rmsprop"]},
        },
        training,
        0,
    ),
    Function(
        "edge",
        "diverges",
        {"lr": {"log": [1e-5, 1]}, "momentum": {"uniform": [0, 0.99]}, "decay": {"log": [1e-7, 1e-1]}},
        edge,
        0,
    ),
]
