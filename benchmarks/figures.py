"""A measured value, its baseline, and the target that they are held to."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

HEADER = "| Work | Measured | Baseline | Ratio | Target |\n|---|--:|---|--:|---|"


@dataclass(frozen=True)
class Figure:
    """With a baseline, the bounds are on the ratio; without one, on the value."""

    work: str
    value: float
    unit: str
    baseline: float | None = None
    against: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.baseline is None else self.value / self.baseline

    @property
    def target(self) -> str:
        held, unit = (self.value, self.unit) if self.ratio is None else (self.ratio, "×")
        if self.at_least is not None:
            bound, is_met = f"≥ {self.at_least:g}{unit}", held >= self.at_least
        elif self.at_most is not None:
            bound, is_met = f"≤ {self.at_most:g}{unit}", held <= self.at_most
        else:
            return ""
        return f"{bound}: {'met' if is_met else '**missed**'}"

    def __str__(self) -> str:
        baseline = "" if self.baseline is None else f"{_rounded(self.baseline)}{self.unit}, {self.against}"
        ratio = "" if self.ratio is None else f"{_rounded(self.ratio)}×"
        return f"| {self.work} | {_rounded(self.value)}{self.unit} | {baseline} | {ratio} | {self.target} |"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def p95(samples: Sequence[float]) -> float:
    """By nearest rank."""
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def confirm(is_true: object, what: str) -> None:
    """A figure counts only if the work was really done."""
    if not is_true:
        raise RuntimeError(f"the benchmark expected that {what}")
