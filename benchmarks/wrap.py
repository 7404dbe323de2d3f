"""The delay that `wrap` adds, against a proxy on the TypeScript SDK that makes the same checks.

    python benchmarks/wrap.py BINARY

Each server is spoken to directly, through `wrap` and through the peer, in turns. A delay is a median less the direct
median. Both proxies list the tools before each call, so both delays include the server's own time for that. It needs
the packages that .ci/install.d/guard.sh installs.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import Command

PEER = Path(__file__).with_name("wrap_peer.mjs")
PACKAGES = Path(os.environ.get("CI_TOOLS", "/opt/tooltrail-ci"), "guard")
WARM_UP, ROUNDS, TURN = 500, 20, 25
CALL = ("tools/call", {"name": "list_allowed_directories", "arguments": {}})
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Session:
    def __init__(self, command: Command) -> None:
        start = time.perf_counter()
        pipe = subprocess.PIPE
        self.child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=1 << 20)
        self.last_id = 0
        self.ask("initialize", HELLO)
        self.send({"method": "notifications/initialized"})
        self.ask(*CALL)
        self.start_ms = (time.perf_counter() - start) * 1e3

    def send(self, message: dict[str, object]) -> None:
        assert self.child.stdin
        self.child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.child.stdin.flush()

    def ask(self, method: str, params: object) -> float:
        """Milliseconds until the result."""
        assert self.child.stdout
        self.last_id += 1
        start = time.perf_counter()
        self.send({"id": self.last_id, "method": method, "params": params})
        line = self.child.stdout.readline()
        elapsed = (time.perf_counter() - start) * 1e3
        assert "result" in json.loads(line), line
        return elapsed


def compare(binary: str, name: str, server: Command, folder: Path) -> None:
    ours: Command = [binary, "--data", folder, "wrap", "--id", name, "--", *server]
    peer: Command = ["node", PEER, PACKAGES, "proxy", folder / name, *server]
    sessions = [Session(command) for command in (server, ours, peer)]
    for method, params in (CALL, ("ping", {})):
        times: list[list[float]] = [[] for _ in sessions]
        for turn in [WARM_UP] + [TURN] * ROUNDS:
            for session, taken in zip(sessions, times, strict=True):
                taken += [session.ask(method, params) for _ in range(turn)]
        direct, wrapped, proxied = (statistics.median(taken[WARM_UP:]) for taken in times)
        print(
            f"{name:10} {method:10} direct {direct:.3f} ms; wrap adds {wrapped - direct:.3f}, "
            f"the peer {proxied - direct:.3f}: {(wrapped - direct) / (proxied - direct):.2f} of it"
        )
    listing = statistics.median(sessions[0].ask("tools/list", {}) for _ in range(WARM_UP))
    starts = ", ".join(f"{session.start_ms:.0f}" for session in sessions)
    print(f"{name:10} listing takes the server {listing:.3f} ms; from start to a first result: {starts} ms")
    for session in sessions:
        session.child.communicate()


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        filesystem = PACKAGES / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
        compare(binary, "filesystem", ["node", filesystem, scratch], Path(scratch))
        for count in (1, 15, 200):
            compare(binary, f"tools-{count}", ["node", PEER, PACKAGES, "server", str(count)], Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
