#!/usr/bin/env python3
"""The size of a snapshot, what its commands cost, and ad-hoc queries against DuckDB on the same files.

benchmarks/snapshots.py BINARY INPUT.jsonl.gz    # imports it first
benchmarks/snapshots.py BINARY SNAPSHOT          # only the queries; year.py --keep makes a large one
"""

import sys
import tempfile
from pathlib import Path

from timing import timed

from figures import compare, header

QUERIES = {
    "count": "SELECT count(*) FROM changes",
    "by day": "SELECT changed_on, count(*), count(*) FILTER (WHERE numbers_only) FROM changes GROUP BY 1 ORDER BY 1",
    "by server": "SELECT server, count(*) FROM changes JOIN targets USING (target_id) GROUP BY 1 ORDER BY 2 DESC LIMIT 9",
    "newest": "SELECT * FROM changes ORDER BY changed_at DESC LIMIT 20",
    "by path": "SELECT path, count(*) FROM field_changes GROUP BY 1 ORDER BY 2 DESC LIMIT 20",
    "labelled values": "SELECT tool, new_value FROM field_changes JOIN changes USING (change_id) "
    "WHERE directive_increase ORDER BY changed_at DESC LIMIT 20",
    "outcomes": "SELECT outcome, count(*) FROM observations GROUP BY 1",
    "some targets": "SELECT * FROM observations WHERE target_id BETWEEN '8000' AND '8010' ORDER BY observed_at",
    "words": "SELECT count(*) FROM tools WHERE description ILIKE '%never%'",
}


def life(binary: str, lines: Path, scratch: Path) -> Path:
    """Times each command on a new store, and gives its snapshot."""
    ours, theirs = ([binary, "--quiet", "--data", str(scratch / name)] for name in ("ours", "theirs"))
    public = scratch / "public"
    timed([*ours, "import", lines])
    for name, command in {
        "publish": [*ours, "publish", "--date", "2026-01-01", "--to", str(public)],
        "publish again": [*ours, "publish", "--date", "2026-01-02", "--to", str(public)],
        "verify --files-only": [*theirs, "verify", str(public), "--files-only"],
        "verify": [*theirs, "verify", str(public)],
        "pull": [*theirs, "pull", str(public)],
        "import": [*theirs, "import", str(public)],
    }.items():
        print(f"{name:20}{timed(command)}", flush=True)
    size = sum(path.stat().st_size for path in (public / "2026-01-01").rglob("*") if path.is_file())
    print(f"{'size':20}{size} bytes, {size / lines.stat().st_size:.3f} of the input")
    return public / "2026-01-01"


def main(binary: str, given: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        snapshot = Path(given) if Path(given).is_dir() else life(binary, Path(given), Path(scratch))
        header()
        for name, sql in QUERIES.items():
            compare(name, [binary, "query", sql], str(snapshot), sql)


if __name__ == "__main__":
    main(*sys.argv[1:])
