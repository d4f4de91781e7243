# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures how long `memlab html` takes and how soon its page is usable, as the number of stacks grows."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median

from tables import markdown

ROOT = Path(__file__).resolve().parents[1]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(profile: Path) -> dict[str, float]:
    """Each step ends when the browser has drawn its result, and includes the driver's round trips."""
    page = profile.with_suffix(".html")
    command = [sys.executable, "-m", "memlab", "html", str(profile), "-o", str(page)]
    env = {**os.environ, "PYTHONPATH": str(ROOT / "scripts")}
    times = {"`memlab html`": seconds(partial(subprocess.check_call, command, env=env))}
    browser = import_module("support.browser").Browser()
    try:
        times["page usable"] = seconds(partial(browser.open, page))
        if len(browser.all(".flame > div")) < 2:
            sys.exit("the page drew no flame graph")
        times["flame graph tab"] = seconds(partial(browser.click, "#tab-flame"))
        times["inverting it"] = seconds(partial(browser.click, "input[name=Invert]"))
        times["a search key"] = seconds(partial(browser.press, "/", "p"))
        times["tables tab"] = seconds(partial(browser.click, "#tab-tables"))
        times["sorting"] = seconds(partial(browser.click, "th button", "Allocations"))
        for tab in ("leaks", "resident"):
            times[f"{tab} tab"] = seconds(partial(browser.click, f"#tab-{tab}"))
        if complaints := browser.complaints():
            sys.exit(f"the page complained: {complaints}")
    finally:
        browser.close()
    return times | {"page size in MB": page.stat().st_size / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="how often each run is repeated [3]")
    parser.add_argument("stacks", type=int, nargs="*", default=[10_000, 100_000], help="[10000 100000]")
    arguments = parser.parse_args()
    sys.path.append(str(ROOT / "tests"))

    samples: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        profiles = {count: Path(folder, f"{count}.json") for count in sorted(arguments.stacks)}
        for count, path in profiles.items():
            subprocess.check_call([sys.executable, ROOT / "bench" / "generated_profile.py", str(count), path])
        for _ in range(arguments.rounds):
            for count, path in profiles.items():
                for name, value in measure(path).items():
                    samples[name][count].append(value)

    rows = {}
    for name, by_count in samples.items():
        medians = [median(values) for values in by_count.values()]
        rows[name] = [*(f"{value:.2f}" for value in medians), f"{medians[-1] / medians[0]:.1f}"]
    columns = [*(f"{count:,} stacks" for count in profiles), "last / first"]
    print(markdown("The HTML page in headless Chromium, in seconds:", columns, rows))


if __name__ == "__main__":
    main()
