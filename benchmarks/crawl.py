#!/usr/bin/env python3
"""Times the second night's crawl of simulated registries on loopback: a healthy one, and two with hostile hosts.

Usage: benchmarks/crawl.py BINARY
"""

import asyncio
import contextlib
import ipaddress
import json
import resource
import sys
import tempfile
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qs, urlsplit

from timing import timed

LATENCY_S = 0.05
TIMEOUT_S = 5
TOOLS = [{"name": f"tool_{n}", "description": "Looks a record up. " * 20, "inputSchema": {}} for n in range(20)]

Answer = Callable[[str, Any, asyncio.StreamWriter], Awaitable[None]]


def send(writer: asyncio.StreamWriter, status: int, body: object) -> None:
    text = json.dumps(body).encode()
    writer.write(b"HTTP/1.1 %d \r\ncontent-length: %d\r\n\r\n%b" % (status, len(text), text))


async def healthy(_path: str, message: Any, writer: asyncio.StreamWriter) -> None:
    await asyncio.sleep(LATENCY_S)
    result = {"protocolVersion": "2025-11-25", "tools": TOOLS if message.get("method") == "tools/list" else None}
    send(writer, 200 if message else 404, {"id": message.get("id"), "result": result})


async def stalling(_path: str, _message: Any, _writer: asyncio.StreamWriter) -> None:
    """Never answers."""


async def flooding(_path: str, message: Any, writer: asyncio.StreamWriter) -> None:
    if not message:
        send(writer, 404, None)
        return
    writer.write(b'HTTP/1.1 200 \r\n\r\n{"result":"')
    while True:
        writer.write(b"a" * (1 << 18))
        await writer.drain()
        await asyncio.sleep(0)


async def listen(number: int, answer: Answer) -> asyncio.Server:
    """Serves HTTP at a loopback address of its own, which makes it an operator of its own."""

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                length = int(head.partition("content-length: ")[2].partition("\r")[0] or 0)
                await answer(head.split()[1], json.loads(await reader.readexactly(length) or "{}"), writer)

    return await asyncio.start_server(converse, str(ipaddress.ip_address("127.32.0.1") + number), 0)


def url_of(server: asyncio.Server) -> str:
    return "http://{}:{}".format(*server.sockets[0].getsockname())


async def measure(binary: str, title: str, hosts: list[tuple[Answer, int]]) -> None:
    """Each host comes with its number of servers."""
    servers = [await listen(number, answer) for number, (answer, _) in enumerate(hosts)]
    urls = [f"{url_of(server)}/{n}" for server, (_, count) in zip(servers, hosts, strict=True) for n in range(count)]

    async def registry(path: str, _message: Any, writer: asyncio.StreamWriter) -> None:
        start = int(parse_qs(urlsplit(path).query).get("cursor", ["0"])[0])
        rows = [{"server": {"name": url, "remotes": [{"url": url}]}} for url in urls[start : start + 100]]
        send(writer, 200, {"servers": rows, "metadata": {"nextCursor": str(start + 100) if rows else None}})

    servers.append(await listen(len(hosts), registry))
    with tempfile.TemporaryDirectory() as data:
        crawl = [binary, "--data", data, "--quiet", "crawl", "--allow-private", "--timeout", str(TIMEOUT_S)]
        nights = [await asyncio.to_thread(timed, [*crawl, "--registry", url_of(servers[-1])]) for _ in range(2)]
    print(f"{title}: {nights[-1]}", flush=True)
    for server in servers:
        server.close()


async def main(binary: str) -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    fleet: list[tuple[Answer, int]] = [(healthy, 100), *[(healthy, 1)] * 1900]
    await measure(binary, f"2,000 servers, whose busiest host needs {100 * 3 * LATENCY_S / 2} s", fleet)
    await measure(binary, f"with 3,000 hosts that stall for {TIMEOUT_S} s", [*fleet, *[(stalling, 1)] * 3000])
    await measure(binary, "with 300 hosts that send without end", [*fleet, *[(flooding, 1)] * 300])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
