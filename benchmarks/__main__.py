"""Time fastmetrics beside its peers, on one thread and on all, and print the ratios."""

import argparse
import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import fastmetrics as fm
from benchmarks.case import OURS, SKLEARN, YARDSTICKS
from fastmetrics._render.text import format_markdown

SUITES = ("core", "functions", "inputs", "scores", "tables", "loops", "analysis", "calls")
THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("FASTMETRICS", "OMP", "RAYON")]


def time_cases(pattern, seed, threads):
    """Each thread setting gets a process, as most peers read theirs only at import."""
    settings = dict.fromkeys([*THREAD_VARIABLES, "POLARS_MAX_THREADS"], str(threads))
    settings |= {"BENCHMARK_CASES": pattern, "BENCHMARK_SEED": str(seed)}
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        command = [sys.executable, "-m", "pytest", str(Path(__file__).with_name("test_speed.py"))]
        command += ["-qq", "-Wignore", "--benchmark-quiet", f"--benchmark-json={results}"]
        command += ["--benchmark-max-time=0.25", "--benchmark-min-rounds=3"]
        command += ["--benchmark-min-time=0.0002"]
        subprocess.run(command, env=os.environ | settings, stdout=sys.stderr, check=True)
        return json.loads(results.read_text())["benchmarks"]


def collect(runs):
    """Return {(suite, case): (our seconds per run, each peer's best seconds, floors)}."""
    cases = defaultdict(lambda: ([], {}, {}))
    for timing in (timing for run in runs for timing in run):
        info = timing["extra_info"]
        seconds = timing["stats"]["median"]
        ours, peers, floors = cases[info["suite"], timing["group"]]
        name = info["contender"]
        if name == OURS:
            ours.append(seconds)
        else:
            peers[name], floors[name] = min(seconds, peers.get(name, seconds)), info["floor"]
    return cases


def show_time(seconds):
    return f"{1e6 * seconds:.3g} µs" if seconds < 1e-3 else f"{1e3 * seconds:.3g} ms"


def show_ratio(ratio, floor=None):
    text = f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"
    if not floor:
        return text
    return f"{text} ({floor:g}{', missed' if ratio < floor else ''})"


def show_peer(name, ratio, floor):
    if name not in YARDSTICKS:
        return f"{name} {show_ratio(ratio, floor)}"
    limit = f" (at most {1 / floor:g}{', missed' if ratio < floor else ''})" if floor else ""
    return f"{1 / ratio:,.1f} times {name}{limit}"


def closest(case):
    """The time of the fastest peer, or else of the yardstick, over ours."""
    _, ours, peers, _ = case
    real = [seconds for peer, seconds in peers.items() if peer not in YARDSTICKS]
    return min(real or peers.values()) / ours[-1]


def table_row(name, ours, peers, floors):
    one, every = ours[0], ours[-1]
    versus = ["", ""]
    if SKLEARN in peers:
        versus = [
            show_ratio(peers[SKLEARN] / one),
            show_ratio(peers[SKLEARN] / every, floors[SKLEARN]),
        ]
    others = sorted(peers.keys() - {SKLEARN}, key=lambda peer: (peer in YARDSTICKS, peers[peer]))
    rest = ", ".join(show_peer(peer, peers[peer] / every, floors[peer]) for peer in others)
    return [name, show_time(every), *versus, rest]


def draw_chart(cases, path):
    from matplotlib.figure import Figure

    ratios = {
        name.removesuffix(", 1M"): peers[SKLEARN] / ours[-1]
        for (suite, name), (ours, peers, _) in cases.items()
        if suite == "core" and name.endswith(", 1M")
    }
    ax = Figure(figsize=(6, 3.2), layout="tight").add_subplot()
    bars = ax.barh(list(ratios)[::-1], list(ratios.values())[::-1], color="#2f7de1", height=0.65)
    ax.bar_label(bars, fmt="{:.0f}x", padding=3)
    ax.figure.suptitle(f"Times faster than scikit-learn: 1M rows, {fm.get_num_threads()} threads")
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.set(xticks=[], xlim=(0, 1.12 * max(ratios.values())))
    ax.tick_params(left=False)
    ax.figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="?",
        default="^core",
        help=f'a regular expression over "suite name": the suites are {", ".join(SUITES)}, and "." '
        "runs all (default: the core suite)",
    )
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--worst-first", action="store_true", help="sort by the closest peer")
    parser.add_argument("--chart", type=Path, help="save the core ratios at 1M rows as a picture")
    options = parser.parse_args()

    threads = fm.get_num_threads()
    cases = collect([time_cases(options.cases, options.seed, n) for n in sorted({1, threads})])
    print(f"Seed {options.seed}. Ratios are a peer's time over ours; floors are in brackets.")
    header = ["Case, rows", "Time", "scikit-learn, 1 thread", f"{threads} threads", "Other peers"]
    for suite in SUITES:
        chosen = [(name, *times) for (home, name), times in cases.items() if home == suite]
        if options.worst_first:
            chosen.sort(key=closest)
        if chosen:
            print(f"\n### {suite.capitalize()}\n")
            print(format_markdown(header, [table_row(*case) for case in chosen]).replace("\\", ""))
    if options.chart:
        draw_chart(cases, options.chart)


main()
