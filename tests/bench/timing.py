# SPDX-License-Identifier: Apache-2.0
"""Timing a step from Python, in the same way as timing.h."""

import statistics
from collections.abc import Callable
from time import perf_counter_ns

# Each side runs this often. The peer gets the best of its medians, and Vitro the middle one.
PROCESSES = 3

MIN_SAMPLES = 3
BATCH_NS = 1e5
WARM_UP_SHARE = 0.25


def median_ns(step: Callable[[], object], seconds: float) -> float:
    start = perf_counter_ns()
    end = start + seconds * 1e9
    warm_ups = 0
    while not warm_ups or perf_counter_ns() < start + WARM_UP_SHARE * seconds * 1e9:
        step()
        warm_ups += 1
    batch = range(1 + int(warm_ups * BATCH_NS / (perf_counter_ns() - start)))
    samples: list[float] = []
    while len(samples) < MIN_SAMPLES or perf_counter_ns() < end:
        start = perf_counter_ns()
        for _ in batch:
            step()
        samples.append((perf_counter_ns() - start) / len(batch))
    return statistics.median(samples)
