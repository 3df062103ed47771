"""Fits data/costs.toml to published timings, and prints the errors on sources that were left out of the fit."""

import argparse
import json
import re
import subprocess
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from places import BUILD, LAB, ROOT
from published_timings import Timing, read_timings
from scipy.optimize import least_squares

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

COSTS = ROOT / "data" / "costs.toml"
USUAL_ERROR = 0.12  # as a logarithm
FOLDS = 12
COVERED = 0.84


class Fit:
    def __init__(self, timings: list[Timing]) -> None:
        table = {name: entry for name, entry in tomllib.loads(COSTS.read_text()).items() if "prior" in entry}
        self.timings = timings
        self.names = list(table)
        self.priors = np.log([entry["prior"] for entry in table.values()])
        self.doubts = np.array([entry["doubt"] for entry in table.values()])
        self.measured = np.log([[each.seconds or np.nan, each.gib or np.nan] for each in timings]).T
        # Rows of one source share their code and their machine, so a hundred are worth about ten.
        sizes = Counter((each.source, each.family) for each in timings)
        self.weights = np.array(
            [sizes[each.source, each.family] ** -0.5 / (2 if "core-inferred" in each.tags else 1) for each in timings]
        )
        self.probe = subprocess.Popen(
            [BUILD / "tests" / "cost_probe"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        print(json.dumps([each.job for each in timings]), file=self.probe.stdin, flush=True)

    def values(self, point: Array) -> dict[str, float]:
        return dict(zip(self.names, np.exp(self.priors + point * self.doubts).tolist(), strict=True))

    def errors(self, point: Array) -> Array:
        """Rows of logarithms: estimated over measured time, the same for memory, and each range's relative width."""
        values = self.values(point)
        print(json.dumps(values | {"faster": np.e, "slower": np.e}), file=self.probe.stdin, flush=True)
        assert self.probe.stdout is not None
        seconds, optimizer, high, allocated, total = np.array(json.loads(self.probe.stdout.readline())).T
        kinds = np.array([each.memory_kind for each in self.timings])
        reserved = total - values["context_gib"] * 2**30
        memory = np.select([kinds == "allocated", kinds == "nvidia-smi"], [allocated, total], reserved)
        timed = seconds - optimizer * np.array(["no-optimizer" in each.tags for each in self.timings])
        return np.vstack([np.log([timed, memory / 2**30]) - self.measured, np.log(high / seconds)])

    def solve(self, used: Mask) -> Array:
        def residuals(point: Array) -> Array:
            errors = np.nan_to_num(self.errors(point)[:2, used]) / USUAL_ERROR
            # Least squares of these is a Cauchy likelihood, so that a badly tuned run bends nothing.
            robust = np.sign(errors) * np.sqrt(2 * np.log1p(errors**2) * self.weights[used])
            return np.concatenate([robust.ravel(), point])

        return np.array(least_squares(residuals, np.zeros(len(self.names)), ftol=1e-4, max_nfev=30).x)

    def left_out_errors(self) -> Array:
        """Each row's errors, from a fit that has seen nothing of its source."""
        sizes = Counter(each.source for each in self.timings)
        fold_of = {source: index % FOLDS for index, (source, _) in enumerate(sizes.most_common())}
        folds = np.array([fold_of[each.source] for each in self.timings])
        errors = np.empty((3, len(folds)))
        for fold in set(folds.tolist()):
            point = self.solve(folds != fold)
            errors[:, folds == fold] = self.errors(point)[:, folds == fold]
        return errors

    def range_factors(self, errors: Array) -> dict[str, float]:
        """The narrowest range that holds the wanted share of the times."""
        timed = ~np.isnan(errors[0])
        tails = np.linspace(0.01, 0.99 - COVERED, 30)
        low, high = np.quantile(errors[0, timed] / errors[2, timed], [tails, tails + COVERED])
        best = np.argmin(high - low)
        return {"faster": float(np.exp(high[best])), "slower": float(np.exp(-low[best]))}


def median_error(errors: Array) -> str:
    known = errors[~np.isnan(errors)]
    return f"{np.median(np.abs(np.expm1(known))):.0%} ({len(known)})" if len(known) else ""


def print_errors(labels: list[str], fitted: Array, left_out: Array) -> None:
    print("| | Time, fitted | Time, left out | Memory, fitted | Memory, left out |\n|---|---|---|---|---|")
    for label in [*sorted(set(labels)), "all"]:
        rows = np.array([label in (each, "all") for each in labels])
        cells = [median_error(errors[kind, rows]) for kind in (0, 1) for errors in (fitted, left_out)]
        print(f"| {label} | {' | '.join(cells)} |")


def write_values(values: dict[str, float]) -> None:
    text = COSTS.read_text()
    for name, value in values.items():
        text = re.sub(rf"(?m)^({name} = {{ value = )[^ ,]+", rf"\g<1>{float(f'{value:.3g}'):g}", text)
    COSTS.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds measurements.csv and models.csv")
    parser.add_argument("--more", type=Path, nargs="*", default=[LAB / "timings.csv"], help="further rows")
    parser.add_argument("--rows", action="store_true", help="print each row's errors")
    parser.add_argument("--quick", action="store_true", help="leave no source out, and the range as it is")
    options = parser.parse_args()
    timings = read_timings([options.folder / "measurements.csv", *options.more], options.folder / "models.csv")
    fit = Fit(timings)
    point = fit.solve(np.ones(len(timings), dtype=bool))
    fitted = fit.errors(point)
    left_out = fitted * np.nan if options.quick else fit.left_out_errors()
    write_values(fit.values(point) | ({} if options.quick else fit.range_factors(left_out)))
    for each, seconds, memory in zip(timings, *np.expm1(fitted[:2]), strict=True):
        if options.rows:
            print(f"{each.id}: time {seconds:+.0%}, memory {memory:+.0%}")
    for labels in ([each.source for each in timings], [each.family for each in timings]):
        print_errors(labels, fitted, left_out)
    print("Far from their priors:", ", ".join(name for name, z in zip(fit.names, point, strict=True) if abs(z) > 2))


if __name__ == "__main__":
    main()
