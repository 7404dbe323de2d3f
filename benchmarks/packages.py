#!/usr/bin/env python3
"""Every version of some packages: `tooltrail packages` beside a loop over npm, and one over pip.

    benchmarks/packages.py BINARY [SPEC...]

Each side starts with an empty cache and keeps it between versions. The loops install into a new folder, and list the
tools under bubblewrap. pip cannot resolve as of a date, so some of its servers crash, which only saves it time.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

PACKAGES = [
    "npm:@modelcontextprotocol/server-filesystem",
    "npm:@modelcontextprotocol/server-memory",
    "pypi:mcp-server-fetch",
    "pypi:mcp-server-time",
]
GREETING = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "loop", "version": "1"}}


class Version(NamedTuple):
    name: str
    number: str
    cutoff: str
    was_read: bool


def ours(binary: str, specs: list[str], data: Path) -> tuple[float, list[Version]]:
    start = time.perf_counter()
    done = subprocess.run([binary, "--data", data, "--json", "packages", *specs], check=True, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - start
    return seconds, [
        Version(
            tried["package"].split(":", 1)[1],
            tried["version"],
            (datetime.fromisoformat(tried["released_at"]) + timedelta(days=1)).isoformat(),
            tried["outcome"] == "ok",
        )
        for tried in json.loads(done.stdout)["versions"]
    ]


def with_npm(version: Version, folder: Path, cache: Path) -> list[str]:
    options = ["--before", version.cutoff, "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    install = ["npm", "install", "--prefix", str(folder), "--cache", str(cache), *options]
    subprocess.run([*install, f"{version.name}@{version.number}"], check=True, capture_output=True)
    package = folder / "node_modules" / version.name
    bins = json.loads((package / "package.json").read_text())["bin"]
    return ["node", str(package / (bins if isinstance(bins, str) else next(iter(bins.values())))), "/tmp"]


def with_pip(version: Version, folder: Path, cache: Path) -> list[str]:
    # One pip serves every environment, which spares the loop the seconds that putting one in each would take.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", str(folder), "--disable-pip-version-check"]
    install = [*pip, "install", "--cache-dir", str(cache), "--only-binary", ":all:"]
    subprocess.run([*install, f"{version.name}=={version.number}"], check=True, capture_output=True)
    return [str(folder / "bin" / version.name)]


def lists_tools(command: list[str]) -> bool:
    box = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    variables = {"PATH": os.environ["PATH"], "TZ": "UTC"}
    pipe = subprocess.PIPE
    with subprocess.Popen(box + command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=variables) as server:
        assert server.stdin and server.stdout
        requests: list[dict[str, object]] = [
            {"id": 1, "method": "initialize", "params": GREETING},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list", "params": {}},
        ]
        reply = b""
        for request in requests:
            os.write(server.stdin.fileno(), json.dumps({"jsonrpc": "2.0", **request}).encode() + b"\n")
            if "id" in request and not (reply := server.stdout.readline()):
                break
        server.kill()
        return b'"tools":' in reply


def main() -> None:
    binary, specs = sys.argv[1], sys.argv[2:] or PACKAGES
    for ecosystem, peer, install in [("npm", "npm", with_npm), ("pypi", "pip", with_pip)]:
        own = [spec for spec in specs if spec.startswith(f"{ecosystem}:")]
        if not own:
            continue
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            our_seconds, versions = ours(binary, own, scratch / "data")
            quiet_seconds, repeated = ours(binary, own, scratch / "data")
            start = time.perf_counter()
            read = sum(lists_tools(install(one, scratch / str(n), scratch / "cache")) for n, one in enumerate(versions))
            loop_seconds = time.perf_counter() - start
        print(f"{ecosystem}: {len(versions)} versions")
        print(f"  tooltrail      {our_seconds:6.1f} s, {sum(version.was_read for version in versions)} read")
        print(f"  {peer} loop       {loop_seconds:6.1f} s, {read} read: {loop_seconds / our_seconds:.1f} times as long")
        print(f"  the next night {quiet_seconds:6.1f} s, {len(repeated)} installed", flush=True)


main()
