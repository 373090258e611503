"""Simulates a gate that is read after every run. `python -m benchmarks.rates` prints the manual's figures."""

from collections.abc import Callable, Iterator
from random import Random
from statistics import quantiles

from pilot.core.rates import FailureCounts, Rates
from pilot.core.statistics.paired import Paired

_OTHER_STEPS = (FailureCounts("other"),) * 4


def _counts(seed: int, current: float, shadow: float, pairs: int) -> Iterator[Paired]:
    """After each pair. The two sides fail independently, which is the hardest case."""
    chance, only_current, only_shadow = Random(seed).random, 0, 0
    for count in range(1, pairs + 1):
        difference = (chance() < shadow) - (chance() < current)
        only_current, only_shadow = only_current + (difference < 0), only_shadow + (difference > 0)
        yield Paired(count, only_current, only_shadow)


def _first(counts: Iterator[Paired], holds: Callable[[Paired], bool]) -> int | None:
    return next((int(found.pairs) for found in counts if holds(found)), None)


def passes_after(seed: int, current: float, shadow: float, margin: float, pairs: int) -> int | None:
    """The number of pairs at which `outcomes` first passes, if it does."""
    return _first(
        _counts(seed, current, shadow, pairs), lambda so_far: so_far.difference < margin and so_far.is_below(margin)
    )


def named_after(seed: int, current: float, shadow: float, pairs: int) -> int | None:
    """Likewise, at which `step_outcomes` first names a step, which is one of five."""

    def is_named(so_far: Paired) -> bool:
        step = FailureCounts("step", int(so_far.pairs), int(so_far.only_current), int(so_far.only_shadow))
        return so_far.difference > 0 and Rates(steps=(step, *_OTHER_STEPS)).fails_more(step)

    return _first(_counts(seed, current, shadow, pairs), is_named)


def share_of(trials: int, trial: Callable[[int], int | None]) -> float:
    return sum(trial(seed) is not None for seed in range(trials)) / trials


def main() -> None:
    claims: dict[str, Callable[[int], int | None]] = {
        "Worse by the margin, and passes within 5,000 pairs": lambda seed: passes_after(seed, 0.1, 0.15, 0.05, 5000),
        "Honest, and passes within 2,000": lambda seed: passes_after(seed, 0.1, 0.1, 0.05, 2000),
        "A step goes from 3% to 9%, and is named within 1,000": lambda seed: named_after(seed, 0.03, 0.09, 1000),
    }
    for claim, trial in claims.items():
        print(f"{claim}: {share_of(1000, trial):.1%} of 1,000 trials")
    print("Pairs that an honest port needs, in half and in 90% of 100 trials, for margins of 2, 5 and 10 points:")
    for rate in (0.02, 0.1, 0.3):
        cells = []
        for margin in (0.02, 0.05, 0.1):
            deciles = quantiles((passes_after(seed, rate, rate, margin, 10**6) or 10**6 for seed in range(100)), n=10)
            cells.append(f"{deciles[4]:,.0f} / {deciles[8]:,.0f}")
        print(f"| {rate:.0%} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
