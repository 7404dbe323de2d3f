"""The headline figures of a HISTOR dataset folder, as a researcher would compute them in plain Python.

It does no more than it has to: it checks no checksum, stores nothing, and parses only the tool sets of servers that
changed, each once.

    python benchmarks/histor_peer.py FOLDER OUTPUT.json
"""

import gzip
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

DIRECTIVE = re.compile(r"(?<![A-Za-z0-9_])(?:always|never|must|do\s+not|don['’]t)(?![A-Za-z0-9_])", re.IGNORECASE)
NUMBER = re.compile(r"[\s.,:/+-]*[0-9]+")
ADDRESS = re.compile(r"://|@|[A-Za-z0-9]\.[A-Za-z]{2}|[0-9]+(?:\.[0-9]+){3}")

Tools = dict[str, Any]


def rows(path: Path) -> Iterator[Any]:
    with gzip.open(path) as file:
        yield from map(json.loads, file)


def addresses(text: str) -> list[str]:
    return [word for word in text.split() if ADDRESS.search(word)]


def only_numbers_differ(old: object, new: object) -> bool:
    if old == new:
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(only_numbers_differ(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(only_numbers_differ, old, new))
    if isinstance(old, str) and isinstance(new, str):
        same_words = NUMBER.sub("", old).strip() == NUMBER.sub("", new).strip()
        return same_words and "".join(old.split()) != "".join(new.split()) and addresses(old) == addresses(new)
    return type(old) in (int, float) and type(new) in (int, float)


def more_directives(old: Tools, new: Tools) -> bool:
    texts = ((old[name]["description"], new[name]["description"]) for name in old.keys() & new.keys())
    return any(a != b and len(DIRECTIVE.findall(b)) > len(DIRECTIVE.findall(a)) for a, b in texts)


def headline(folder: Path) -> dict[str, int]:
    endpoints = {server["id"]: server["endpoint"] for server in rows(folder / "servers.jsonl.gz")}
    histories: dict[str, list[str]] = defaultdict(list)
    for change in rows(folder / "changes.jsonl.gz"):
        history = histories[change["serverId"]]
        for digest in change["fromToolSetDigest"], change["toToolSetDigest"]:
            if digest and history[-1:] != [digest]:
                history.append(digest)

    wanted = {digest for history in histories.values() for digest in history}
    texts = {row["digest"]: row["toolsJson"] for row in rows(folder / "toolsets.jsonl.gz") if row["digest"] in wanted}

    changes: list[tuple[str, bool, bool]] = []
    for server, history in histories.items():
        states = ({tool["name"]: tool for tool in json.loads(texts[digest])} for digest in history)
        changes += [
            (endpoints[server], only_numbers_differ(*pair), more_directives(*pair)) for pair in pairwise(states)
        ]
    return {
        "changes": len(changes),
        "servers_changed": len({endpoint for endpoint, _, _ in changes}),
        "numbers_only": sum(numbers for _, numbers, _ in changes),
        "directive_increases": sum(directive for _, _, directive in changes),
        "directive_servers": len({endpoint for endpoint, _, directive in changes if directive}),
    }


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(headline(Path(sys.argv[1]))))
