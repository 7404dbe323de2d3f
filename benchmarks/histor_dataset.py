"""Generates a signed HISTOR dataset folder shaped like the one of 2026-10-20.

Its manifest gives the shape: 84,000 servers, 38,000 of them with a tool set; 9,300 that changed, 23,821 times in
all; 58,000 tool sets in 377 MB of gzip. The text is made up. A server's successive tool sets share most tools.

    python benchmarks/histor_dataset.py FOLDER [SCALE]
"""

import base64
import gzip
import hashlib
import itertools
import json
import random
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

SERVERS, PINNED, CHANGED, CHANGES, DAYS = 84_000, 38_000, 9_300, 23_821, 26
START = datetime(2026, 9, 23, tzinfo=UTC)
COMMON = "the a of to and for with by in or is from that returns optional id list when this use each all"

Row = dict[str, object]


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    properties: tuple[str, ...]
    limit: int

    @cached_property
    def text(self) -> str:
        members = ",".join((*self.properties, f'"limit":{{"type":"integer","minimum":1,"maximum":{self.limit}}}'))
        schema = f'{{"type":"object","properties":{{{members}}},"additionalProperties":false}}'
        return f'{{"name":"{self.name}","description":{compact(self.description)},"inputSchema":{schema}}}'


def language(dice: random.Random) -> list[str]:
    """Words, each as often as it is used."""
    syllables = [first + vowel + last for first in "bcdfglmnprstv" for vowel in "aeiou" for last in ["", "n", "r", "s"]]
    words = ["".join(dice.choices(syllables, k=dice.randint(1, 3))) for _ in range(20_000)]
    return dice.choices(words, weights=[1 / (rank + 8) for rank in range(len(words))], k=200_000)


class Author:
    """Writes one server's tools. Like a real one, it has its own words and repeats its phrases and parameters."""

    def __init__(self, dice: random.Random, words: list[str], tools: int) -> None:
        self.dice = dice
        self.words = dice.choices(words, k=100 + 30 * tools) + COMMON.split() * (1 + tools // 2)
        self.phrases = [" ".join(dice.choices(self.words, k=dice.randint(2, 5))) for _ in range(20 + 40 * tools)]
        self.parameters = [self.parameter(number) for number in range(4 + 5 * tools)]
        self.serial = itertools.count()

    def sentence(self) -> str:
        return " ".join(self.dice.choices(self.phrases, k=self.dice.randint(2, 5))).capitalize() + "."

    def parameter(self, number: int) -> str:
        kind = self.dice.choice(["string", "string", "string", "integer", "boolean", "array"])
        more = ',"items":{"type":"string"}' if kind == "array" else ""
        if kind == "string" and self.dice.random() < 0.2:
            more = f',"enum":{compact(self.dice.sample(self.words, 4))}'
        return f'"{self.dice.choice(self.words)}{number}":{{"type":"{kind}"{more},"description":"{self.sentence()}"}}'

    def tool(self) -> Tool:
        dice = self.dice
        name = f"{dice.choice(self.words)}_{dice.choice(self.words)}_{next(self.serial)}"
        prose = dice.choice([" ", " ", "\n"]).join(self.sentence() for _ in range(dice.randint(1, 10)))
        properties = tuple(dice.sample(self.parameters, dice.randint(1, 7)))
        return Tool(name, f"{prose} Covers {dice.randint(10, 99_999)} — “{dice.choice(self.words)}”.", properties, 100)

    def edit(self, tools: list[Tool]) -> list[Tool]:
        """The next tool set. The mix of edits follows the published shares."""
        dice, tools = self.dice, list(tools)
        kind = dice.choices(["count", "limit", "reword", "directive", "schema", "list"], [11, 3, 25, 8, 22, 31])[0]
        if kind == "list":
            if len(tools) > 1 and dice.random() < 0.3:
                tools.pop(dice.randrange(len(tools)))
            else:
                tools += [self.tool() for _ in range(dice.randint(1, 3))]
            kind = dice.choice(["reword", "nothing"])
        for index in dice.sample(range(len(tools)), min(len(tools), 1 + int(dice.expovariate(0.25)))):
            tool = tools[index]
            if kind == "count":
                head, _, tail = tool.description.partition("Covers ")
                count, _, rest = tail.partition(" ")
                tools[index] = replace(tool, description=f"{head}Covers {int(count) + dice.randint(1, 500)} {rest}")
            elif kind == "limit":
                tools[index] = replace(tool, limit=tool.limit + 50)
            elif kind in ("reword", "directive"):
                opening = dice.choice(["Always ", "Never ", "Do not "]) if kind == "directive" else ""
                tools[index] = replace(tool, description=f"{tool.description} {opening}{self.sentence()}")
            elif kind == "schema":
                tools[index] = replace(tool, properties=(*tool.properties, self.parameter(1000 + next(self.serial))))
        return tools


def listed(tools: list[Tool]) -> str:
    return f"[{','.join(tool.text for tool in sorted(tools, key=lambda tool: tool.name))}]"


def digest_of(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def moment(day: int, second: int) -> str:
    return (START + timedelta(days=day, seconds=second)).strftime("%Y-%m-%dT%H:%M:%SZ")


def summary(old: list[Tool], new: list[Tool], whole: bool) -> str:
    before, after = {tool.name: tool for tool in old}, {tool.name: tool for tool in new}
    modified = [
        {"tool": name, "fields": {"description": [["=", tool.description]]}}
        for name, tool in after.items()
        if whole and before.get(name, tool) != tool
    ]
    names = {"added": sorted(after.keys() - before.keys()), "removed": sorted(before.keys() - after.keys())}
    return compact({**names, "modified": modified, "detail": "full" if whole else "names-only"})


def server_row(name: str, endpoint: str, second: int) -> Row:
    key = hashlib.sha256(f"{name}\n{endpoint}".encode()).hexdigest()[:16]
    times = {"firstListed": moment(0, 0), "lastListed": moment(DAYS, 0), "lastAttempt": moment(DAYS, second)}
    return {"id": key, "name": name, "endpoint": endpoint, "version": "1.0.0", "delisted": False, **times}


def write_table(path: Path, rows: Iterable[Row]) -> Row:
    count = 0
    with gzip.open(path, "wb", compresslevel=6) as file:
        for row in rows:
            file.write(compact(row).encode() + b"\n")
            count += 1
    with path.open("rb") as written:
        checksum = hashlib.file_digest(written, "sha256").hexdigest()
    return {"sha256": checksum, "bytes": path.stat().st_size, "rows": count}


def write_manifest(folder: Path, files: dict[str, Row]) -> None:
    key = Ed25519PrivateKey.generate()
    number, name = int.from_bytes(b"\xed\x01" + key.public_key().public_bytes_raw()), ""
    while number:
        number, digit = divmod(number, 58)
        name = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"[digit] + name
    manifest = {
        "type": "histor.dataset/v1",
        "log": f"did:key:z{name}",
        "createdAt": moment(DAYS + 1, 0),
        "files": files,
    }
    signed = key.sign(json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode())
    signature = {"alg": "Ed25519", "value": base64.urlsafe_b64encode(signed).decode().rstrip("=")}
    (folder / "manifest.json").write_text(json.dumps({**manifest, "signature": signature}, indent=2))


def generate(folder: Path, scale: float = 1) -> None:
    dice = random.Random(1)
    words = language(dice)
    servers: list[Row] = []
    changes: list[Row] = []
    toolsets: dict[str, list[Tool]] = {}
    # A few servers change every day, and most that change do so once.
    days = [{dice.randint(1, DAYS)} for _ in range(int(CHANGED * scale))]
    busy = list(itertools.accumulate(1 / (rank + 150) for rank in range(len(days))))
    while missing := int(CHANGES * scale) - sum(map(len, days)):
        for own in dice.choices(days, cum_weights=busy, k=missing):
            own.add(dice.randint(1, DAYS))

    for index in range(int(SERVERS * scale)):
        domain = f"{dice.choice(words)}.example"
        remote = dice.random() < (0.9 if index < len(days) else 0.3)
        endpoint = f"https://mcp.{domain}/{index}" if remote else f"npm:{dice.choice(words)}-{index}"
        second = dice.randrange(80_000)
        server = server_row(f"{domain}/s{index}", endpoint, second)
        server["description"] = " ".join(dice.choices(words, k=14))
        servers.append(server)
        if index >= PINNED * scale:
            server["lastStatus"] = dice.choice(["http-401", "http-404", "timeout"] if remote else ["exited"])
            continue

        size = min(400, 1 + int(dice.lognormvariate(2.9 if index < len(days) else 2.12, 1)))
        author = Author(dice, words, size)
        states = [[author.tool() for _ in range(size)]]
        changed_on = sorted(days[index]) if index < len(days) else []
        for _ in changed_on:
            reverts = len(states) > 1 and dice.random() < 0.06
            states.append(states[-2] if reverts else author.edit(states[-1]))
        # HISTOR kept only the tools' names of some sets.
        digests = [None if dice.random() < 0.03 else digest_of(listed(tools)) for tools in states]
        toolsets.update((digest, tools) for digest, tools in zip(digests, states) if digest)
        for step, day in enumerate(changed_on):
            old, new = digests[step : step + 2]
            sides = {"fromToolSetDigest": old, "toToolSetDigest": new}
            told = summary(states[step], states[step + 1], whole=bool(old and new))
            changes.append({"serverId": server["id"], "observedAt": moment(day, second), **sides, "summaryJson": told})
        server.update(lastStatus="ok", firstPinned=moment(0, second), lastObserved=moment(DAYS, second))
        server.update(toolSetDigest=digests[-1], toolCount=len(states[-1]), changes=len(changed_on))

    folder.mkdir(parents=True)
    changes.sort(key=lambda change: str(change["observedAt"]))
    tables: dict[str, Iterable[Row]] = {
        "servers.jsonl.gz": sorted(servers, key=lambda server: str(server["id"])),
        "changes.jsonl.gz": ({"id": number, **change} for number, change in enumerate(changes, 1)),
        "toolsets.jsonl.gz": ({"digest": key, "toolsJson": listed(toolsets[key])} for key in sorted(toolsets)),
    }
    write_manifest(folder, {name: write_table(folder / name, rows) for name, rows in tables.items()})


if __name__ == "__main__":
    generate(Path(sys.argv[1]), *map(float, sys.argv[2:]))
