#!/usr/bin/env python3
"""Compares a late night with the second one, and times every command on that much history.

    cargo build --release --workspace
    benchmarks/year.py target/release/tooltrail [--servers 20000] [--nights 365]

The servers are fleet.rs. Nights 1 and 2 are real, invent_history.rs puts the others before them, and the last nights
are real again. Each real night has a date of its own, for which it needs `faketime`.
"""

import argparse
import json
import os
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import Timing, timed

LATE_NIGHTS = 5
REAL_NIGHTS = 3 + LATE_NIGHTS


@contextmanager
def fleet(helpers: Path, servers: int) -> Iterator[str]:
    with subprocess.Popen([helpers / "fleet", str(servers)], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def night(tooltrail: list[str], registry: str, name: str) -> Timing:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{registry}/_next-day", b"") as day:
        on_that_day = ["faketime", "--exclude-monotonic", "-f", f"{int(day.read()) + 1 - REAL_NIGHTS:+}d"]
    # A day gives the disk time to catch up with the night before.
    os.sync()
    timing = timed([*on_that_day, *tooltrail, "run", "--registry", registry, "--allow-private"])
    metrics = (Path(tooltrail[2]) / "tooltrail.prom").read_text().splitlines()
    stages = (line.split('"') for line in metrics if line.startswith("tooltrail_stage_duration"))
    print(f"{name}: {timing};", ", ".join(f"{stage} {float(rest[1:]):.2f}" for _, stage, rest in stages), flush=True)
    return timing


def time_commands(tooltrail: list[str], scratch: Path) -> None:
    newest = "select change_id, server from changes join targets using (target_id) order by changed_at desc limit 1"
    row = json.loads(subprocess.check_output([*tooltrail, "query", newest, "--format", "json"]))[0]
    snapshots, elsewhere = f"{tooltrail[2]}/snapshots", [tooltrail[0], "--quiet", "--data", str(scratch / "copy")]
    for command in (
        [*tooltrail, "status", "--sandbox", "bubblewrap"],
        [*tooltrail, "stats"],
        [*tooltrail, "query", "select outcome, count(*) from observations group by outcome"],
        [*tooltrail, "log", row["server"]],
        [*tooltrail, "show", row["change_id"]],
        [*tooltrail, "search", "always counts"],
        [*tooltrail, "publish"],
        [*tooltrail, "site", "--fresh"],
        [*tooltrail, "verify", snapshots],
        [*tooltrail, "rebuild"],
        [*elsewhere, "pull", snapshots],
        [*elsewhere, "import", snapshots],
    ):
        print(f"{command[4]:8}{timed(command)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--servers", type=int, default=20_000)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is not removed")
    parser.add_argument("--only-nights", action="store_true", help="do not time the other commands")
    args = parser.parse_args()
    helpers = args.binary.parent
    with tempfile.TemporaryDirectory() as temporary, fleet(helpers, args.servers) as registry:
        scratch = args.keep or Path(temporary)
        tooltrail = [str(args.binary), "--data", str(scratch / "data"), "--quiet"]
        night(tooltrail, registry, "night 1")
        second = night(tooltrail, registry, "night 2")
        invented = args.nights - REAL_NIGHTS
        subprocess.run([helpers / "invent_history", scratch / "data/store.sqlite", str(invented)], check=True)
        night(tooltrail, registry, "the night that publishes all that")
        late = [night(tooltrail, registry, f"night {args.nights - left}") for left in reversed(range(LATE_NIGHTS))]
        print(f"median late night / night 2: {sorted(late)[LATE_NIGHTS // 2].wall_s / second.wall_s:.2f}")
        if not args.only_nights:
            time_commands(tooltrail, scratch)


if __name__ == "__main__":
    main()
