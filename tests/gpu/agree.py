#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Hold the backend that VITRO_BACKEND names to cpu, on models whose inputs lie beside them."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

TOLERANCE = 1e-4

Arrays = dict[str, np.ndarray]


def relative_error(got: np.ndarray, expected: np.ndarray) -> float:
    if got.shape != expected.shape:
        return np.inf
    return float(np.linalg.norm(got - expected) / np.linalg.norm(expected))


def vitro(command: str, model: Path, *options: str) -> tuple[Arrays, list[dict]]:
    """The outputs, and the records that it printed."""
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch) / "outputs.npz"
        words = ["vitro", command, model, "-i", model.with_suffix(".npz"), "-o", saved, "--json"]
        printed = subprocess.run([*words, *options], check=True, stdout=subprocess.PIPE).stdout
        with np.load(saved) as outputs:
            return dict(outputs), [json.loads(line) for line in printed.splitlines()]


def compare_stats(ours: list[dict], theirs: list[dict]) -> Iterator[str]:
    if not ours or [r["tensor"] for r in ours] != [r["tensor"] for r in theirs]:
        yield "the two backends show other tensors"
        return
    for got, expected in zip(ours, theirs, strict=True):
        allowed = TOLERANCE * max(abs(float(expected[end] or 0)) for end in ("min", "max"))
        for field in "nan", "inf", "min", "max", "mean", "std":
            a, b = got[field], expected[field]
            if a != b and (field in ("nan", "inf") or not abs(float(a) - float(b)) <= allowed):
                yield f"{got['tensor']}: {field} is {a}, not {b}"


def check(model: Path) -> tuple[str, list[str]]:
    expected, cpu_records = vitro("run", model, "--stats", "--backend=cpu", "--threads=2")
    plain, _ = vitro("run", model)
    watched, records = vitro("run", model, "--stats")
    problems = list(compare_stats(records, cpu_records))
    error = np.max([relative_error(plain[name], expected[name]) for name in expected])
    if not error <= TOLERANCE:
        problems.append("the outputs are not cpu's")
    for how, outputs in {
        "--stats": watched,
        "a values probe": vitro("run", model, "--after=Add", "--as=values")[0],
        "repeated calls": vitro("bench", model, "--runs=4")[0],
    }.items():
        if any(outputs[name].tobytes() != plain[name].tobytes() for name in plain):
            problems.append(f"the bits change with {how}")
    return f"{model.stem}: {error:.1e} from cpu, {len(records)} tensors watched", problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="NAME.onnx, with NAME.npz")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(check, parser.parse_args().models))
    for summary, problems in results:
        print("NOT OK " if problems else "ok     ", summary)
        for problem in problems[:10]:
            print("       ", problem)
    sys.exit(any(problems for _, problems in results))


if __name__ == "__main__":
    main()
