#!/usr/bin/env python3
"""Times the site of a night: from the site of the night before, and from nothing. The two must be the same.

Usage: benchmarks/site_nights.py BINARY BEFORE AFTER [BEFORE AFTER]...

Each pair is two snapshots in a row, such as nights 1 and 2 and nights 364 and 365 of `year.py --keep`. The ratios are
to the first pair.
"""

import hashlib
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


def measure(binary: str, before: Path, last: Path, site: Path) -> Timing:
    def build(snapshot: Path) -> list[str | Path]:
        return [binary, "--quiet", "site", "--to", site, "--snapshot", snapshot]

    print(f"{last}\n  from nothing: {timed(build(last))}", flush=True)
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
    binary, *snapshots = sys.argv[1:]
    nights = []
    for before, last in zip(snapshots[::2], snapshots[1::2], strict=True):
        with tempfile.TemporaryDirectory() as site:
            nights.append(measure(binary, Path(before), Path(last), Path(site)))
        print(
            f"  ratio:        {nights[-1].wall_s / nights[0].wall_s:.2f} wall, {nights[-1].cpu_s / nights[0].cpu_s:.2f} CPU"
        )


if __name__ == "__main__":
    main()
