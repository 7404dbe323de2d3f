#!/usr/bin/env python3
"""Times the site of the last night in each data folder: from the night before, and from nothing.

Usage: benchmarks/site_nights.py BINARY DATA...

Each folder needs at least two snapshots, such as nights 1 and 2 of a fleet, or nights 364 and 365. The ratios are to
the first folder. The night's site must equal the one from nothing.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Timing, timed

RUNS = 3
PAGES = ["*.html", "*.atom", "assets/*", "changes/**/*.*", "days/*", "labels/*", "servers/**/*.*", "sources/*"]


def digest(site: Path) -> str:
    hasher = hashlib.sha256()
    for path in sorted(path for pattern in PAGES for path in site.glob(pattern)):
        hasher.update(bytes(path.relative_to(site)) + path.read_bytes())
    return hasher.hexdigest()


def measure(binary: str, data: Path, site: Path) -> Timing:
    index = json.loads((data / "snapshots/index.json").read_text())
    before, last = (data / "snapshots" / entry["name"] for entry in index["snapshots"][-2:])

    def build(snapshot: Path) -> list[str | Path]:
        return [binary, "--quiet", "--data", data, "site", "--to", site, "--snapshot", snapshot]

    print(f"{data}\n  from nothing: {timed(build(last))}", flush=True)
    expected, nights = digest(site), []
    for _ in range(RUNS):
        shutil.rmtree(site / last.name)
        subprocess.run(build(before), check=True, stdout=subprocess.DEVNULL)
        nights.append(timed(build(last)))
    if digest(site) != expected:
        sys.exit("the night's site differs from the one built from nothing")
    print(f"  one night:    {min(nights)}", flush=True)
    return min(nights)


def main() -> None:
    binary, *folders = sys.argv[1:]
    nights = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as site:
            nights.append(measure(binary, Path(folder), Path(site)))
        print(
            f"  ratio:        {nights[-1].wall_s / nights[0].wall_s:.2f} wall, {nights[-1].cpu_s / nights[0].cpu_s:.2f} CPU"
        )


if __name__ == "__main__":
    main()
