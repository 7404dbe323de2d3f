"""`import`, `publish` and `stats` of a HISTOR dataset, against a plain Python script that gives the same figures.

    python benchmarks/histor.py BINARY [FOLDER]

Without a folder, or if it does not exist, one of the real dataset's size is generated; that needs `cryptography`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Timing, timed

HERE = Path(__file__).parent


def main(binary: str, kept: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(kept or f"{scratch}/histor")
        if not folder.exists():
            subprocess.run([sys.executable, HERE / "histor_dataset.py", folder], check=True)
        ours = [binary, "--quiet", "--data", f"{scratch}/data"]
        steps = {step[0]: timed([*ours, *step]) for step in (["import", str(folder)], ["publish"], ["stats"])}
        walls, cpus, peaks = zip(*steps.values())
        together = Timing(sum(walls), sum(cpus), max(peaks))
        theirs = Path(scratch, "theirs.json")
        peer = timed([sys.executable, HERE / "histor_peer.py", folder, theirs])

        for name, timing in {**steps, "together": together, "Python": peer}.items():
            print(f"{name:10} {timing}")
        print(f"tooltrail takes {together.wall_s / peer.wall_s:.2f} of the script's time")
        print(f"reproduce  {timed([*ours, 'reproduce'])}")

        figures = json.loads(subprocess.check_output([*ours, "stats", "--json"]))
        for name, expected in json.loads(theirs.read_text()).items():
            if figures[name] != expected:
                sys.exit(f"{name}: tooltrail has {figures[name]}, and the script {expected}")
        print("The figures agree.")


if __name__ == "__main__":
    main(*sys.argv[1:])
