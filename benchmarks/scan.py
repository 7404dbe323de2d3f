"""A whole `scan` of remote servers, against a script on the TypeScript SDK that only lists their tools.

    python benchmarks/scan.py BINARY LISTS.jsonl.gz

Each line of LISTS has `tools`, and is served on loopback. It needs the packages that .ci/install.d/guard.sh installs.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Command, fastest
from wrap import PACKAGES

PEER = Path(__file__).with_name("scan_peer.mjs")
RUNS = 3


def main(binary: str, source: str) -> None:
    with gzip.open(source, "rt", encoding="utf-8") as file:
        lists = [json.dumps({"tools": json.loads(line)["tools"]}) for line in file]
    with tempfile.TemporaryDirectory() as scratch:
        served, config = Path(scratch, "lists.jsonl"), Path(scratch, "servers.json")
        served.write_text("\n".join(lists))
        with subprocess.Popen(["node", PEER, "serve", served], stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().strip()
                for count in (10, 100, 1000):
                    chosen = range(0, len(lists), max(1, len(lists) // count))[:count]
                    config.write_text(json.dumps({"mcpServers": {str(n): {"url": f"{url}/{n}"} for n in chosen}}))
                    scan: Command = [binary, "--data", scratch, "scan", config, "--home", scratch]
                    ours = fastest([*scan, "--system-root", scratch, "--ignore", "CONCEALMENT"], RUNS)
                    peer = fastest(["node", PEER, "read", PACKAGES, config], RUNS)
                    print(f"{len(chosen)} servers: scan {ours}; the peer {peer}; {peer.wall_s / ours.wall_s:.1f} times")
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
