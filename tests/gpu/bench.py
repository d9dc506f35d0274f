#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Time the vitro on the PATH beside JAX and torch.compile, on the rows that rows.py wrote.

The peers compile side by side. Then each side has the GPU in turn, with its inputs already on it.
A time is that of a whole call, up to the end of the device's work, on the host's clock.
"""

import argparse
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from agree import TOLERANCE, relative_error, vitro
from rows import ELEMENTS, ROWS

PEERS = ("jax", "torch")
KERNEL_PROCESSES = 3
SECONDS = 0.3


class Peer:
    """A process of peer.py."""

    def __init__(self, peer: str, folder: Path, names: list[str]):
        self.name, self.folder = peer, folder
        self.log = folder / f"{names[0]}.{peer}.log"
        command = [sys.executable, Path(__file__).with_name("peer.py"), peer, folder, *names]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )

    def answer(self) -> str:
        line = self.process.stdout.readline()
        if not line:
            print(f"{self.name} failed:", *self.log.read_text().splitlines()[-8:], sep="\n")
        return line

    def time(self, row: str) -> float:
        """In microseconds; NaN where the peer has failed."""
        if self.process.poll() is not None:
            return np.nan
        print(row, file=self.process.stdin, flush=True)
        return float(self.answer() or "nan") / 1e3

    def error(self, row: str, outputs: list[np.ndarray]) -> float:
        with np.load(self.folder / f"{row}.{self.name}.npz") as theirs:
            return np.max(
                [relative_error(a, b) for a, b in zip(outputs, theirs.values(), strict=True)]
            )

    def close(self) -> None:
        self.process.communicate()


def start_peers(folder: Path, names: list[str]) -> dict[tuple[str, str], Peer]:
    """Each network takes long enough to compile to have a process of its own."""
    models = [name for name in names if ROWS[name].kind == "model"]
    kernels = [name for name in names if name not in models]
    shares = [[name] for name in models]
    shares += filter(None, (kernels[i::KERNEL_PROCESSES] for i in range(KERNEL_PROCESSES)))
    peers = {("torch", "copy"): Peer("torch", folder, ["copy"])}
    for peer in PEERS:
        for share in shares:
            peers |= dict.fromkeys([(peer, name) for name in share], Peer(peer, folder, share))
    for peer in set(peers.values()):
        peer.answer()
    return peers


def time_ours(model: Path, *options: str) -> tuple[float, list[np.ndarray]]:
    outputs, records = vitro("bench", model, f"--time={SECONDS}", *options)
    return records[-1]["median_ns"] / 1e3, list(outputs.values())


def bench_row(folder: Path, name: str, peers: list[Peer], bandwidth: float) -> bool:
    """Returns whether every side ran, and agrees."""
    model = folder / f"{name}.onnx"
    ours, outputs = time_ours(model)
    times = [peer.time(name) for peer in peers]
    errors = [p.error(name, outputs) if t > 0 else t for p, t in zip(peers, times, strict=True)]
    remark = ""
    if ROWS[name].kind == "memory":
        moved = 4 * ELEMENTS + sum(output.nbytes for output in outputs)
        remark = f"{moved / ours / bandwidth:.0%} of a copy"
    elif ROWS[name].kind == "model":
        watched, _ = time_ours(model, "--stats")
        remark = f"--stats {watched:.0f} us, {watched / ours:.2f}x"
    agreed = all(error <= TOLERANCE for error in errors)
    columns = "".join(f"{time:10.1f}" for time in [ours, *times])
    print(f"{name:20}{columns}{np.min(times) / ours:11.2f}x{np.max(errors):10.0e}  {remark}")
    return agreed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what rows.py filled")
    parser.add_argument("rows", nargs="?", default="", help="a regular expression that picks rows")
    args = parser.parse_args()

    names = [name for name in ROWS if re.search(args.rows, name)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: vitro("run", args.folder / f"{name}.onnx"), names))
    peers = start_peers(args.folder, names)
    bandwidth = 8 * ELEMENTS / peers["torch", "copy"].time("copy")
    print(f"a copy on the device reads and writes {bandwidth / 1e3:.0f} GB/s")
    print(f"{'us':20}{'Vitro':>10}{'JAX':>10}{'torch':>10}{'peer/Vitro':>12}{'error':>10}")
    agreed = [bench_row(args.folder, n, [peers[p, n] for p in PEERS], bandwidth) for n in names]
    with ThreadPoolExecutor() as pool:
        list(pool.map(Peer.close, set(peers.values())))
    if not all(agreed):
        sys.exit(f"a peer failed, or differs by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
