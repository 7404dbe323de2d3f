#!/usr/bin/env python3
"""Builds the release binary and runs every benchmark, one at a time. It takes about an hour on an idle machine.

    benchmarks/all.py [--history HISTORY.jsonl.gz] [NAME...]

The peers are those that .ci/run installs. Without --history, the benchmarks that need real tool lists are left out.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BINARY = HERE.parent / "target/release/tooltrail"


def arguments(year: Path, history: Path | None) -> dict[str, list[list[str | Path]]]:
    """Each script's runs, in order."""
    # Nights 1 and 2, the one that publishes the year, and the late ones, once `year` has run.
    nights: list[str | Path] = [*sorted(year.glob("data/snapshots/[0-9]*"))]
    large = nights[-1:]
    real: list[list[str | Path]] = [[history]] if history else []
    return {
        "crawl": [[]],
        "packages": [[]],
        "histor": [[]],
        "wrap": [[]],
        "scan": real,
        "word_diffs": real,
        "year": [["--keep", year], ["--servers", "200000", "--nights", "30"]],
        "figures": [large],
        "lookups": [large],
        "snapshots": [*real, large],
        "site_nights": [nights[:2] + nights[-2:]],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--history", type=Path, help="real readings, in the form that `import` takes")
    parser.add_argument("names", nargs="*", help="only these scripts; those after `year` need it too")
    args = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--locked", "--workspace"], cwd=HERE.parent, check=True)
    with tempfile.TemporaryDirectory() as year:
        scripts = arguments(Path(year), args.history)
        if unknown := set(args.names) - scripts.keys():
            parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(scripts)}")
        for name in args.names or scripts:
            for more in arguments(Path(year), args.history)[name]:
                print("\n==", name, *more, flush=True)
                subprocess.run([sys.executable, HERE / f"{name}.py", BINARY, *more], check=True)


if __name__ == "__main__":
    main()
