"""Word diffs against npm's `diff`, on every description that changed in some history.

    python benchmarks/word_diffs.py BINARY HISTORY.jsonl.gz

HISTORY is in the form that `import` takes. First every word diff that `log` gives for it is checked to rebuild both
texts. Then the pairs are timed twice: in the libraries alone, warm, and as whole commands on two files. It needs cargo,
node and npm.
"""

import gzip
import itertools
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from timing import fastest

PEER = Path(__file__).with_name("word_diffs_peer.mjs")
RUNS = 5

Json = Any
Pair = tuple[str, str]


def strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def steps(history: str) -> Iterator[tuple[Json, Json]]:
    with gzip.open(history, "rt", encoding="utf-8") as file:
        lines = sorted(map(json.loads, file), key=lambda line: (line["server"], line["observed_at"]))
    return ((old, new) for old, new in itertools.pairwise(lines) if old["server"] == new["server"])


def descriptions(old: Json, new: Json) -> dict[str, Pair]:
    before, after = ({tool["name"]: tool.get("description") for tool in line["tools"]} for line in (old, new))
    pairs = {name: (text, after.get(name)) for name, text in before.items()}
    return {name: (a, b) for name, (a, b) in pairs.items() if isinstance(a, str) and isinstance(b, str) and a != b}


def check_rebuilding(binary: str, history: str, folder: Path) -> list[Pair]:
    """Gives the pairs of descriptions, once each has been found again in a diff."""
    tooltrail = [binary, "--quiet", "--data", str(folder / "data")]
    for command in (["import", history], ["publish"]):
        subprocess.run([*tooltrail, *command], check=True, stdout=subprocess.DEVNULL)
    log = json.loads(subprocess.check_output([*tooltrail, "log", "--full", "--limit", "1000000", "--json"]))
    sections = {(event["server"], event["at"]): event["diff"]["sections"] for event in log["events"]}
    pairs: list[Pair] = []
    checked = 0
    for old, new in steps(history):
        expected, texts = descriptions(old, new), [set(strings(line)) for line in (old, new)]
        found: dict[str, Pair] = {}
        for section in sections.get((new["server"], new["observed_at"]), []):
            for entry in (entry for entry in section["entries"] if entry["kind"] == "words"):
                a, b = ("".join(s["text"] for s in entry["spans"] if s["side"] != other) for other in ("new", "old"))
                assert a in texts[0] and b in texts[1], (new["server"], new["observed_at"], entry["path"])
                checked += 1
                if entry["path"] == "description":
                    found |= dict.fromkeys(section["tools"], (a, b))
        assert found == expected, (new["server"], new["observed_at"])
        pairs += expected.values()
    print(f"{checked} word diffs in {len(sections)} changes rebuild both texts; {len(pairs)} pairs of descriptions")
    return pairs


def commands(name: str, binary: str, pairs: list[Pair], folder: Path, peer: bool = True) -> None:
    files = [folder / "old.json", folder / "new.json"]
    for side, file in enumerate(files):
        file.write_text(
            json.dumps([{"name": f"t{index}", "description": pair[side]} for index, pair in enumerate(pairs)])
        )
    ours = fastest([binary, "diff", *files, "--full", "--json"], RUNS)
    print(f"{name}, tooltrail diff: {ours}")
    if peer:
        theirs = fastest(["node", PEER, folder, *files], RUNS)
        print(f"{name}, node script:    {theirs}: {theirs.wall_s / ours.wall_s:.1f} times ours")


def main(binary: str, history: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pairs = check_rebuilding(binary, history, folder)
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, "diff@10"], check=True)
        (listed := folder / "pairs.json").write_text(json.dumps(pairs))
        example = [
            "cargo",
            "run",
            "--quiet",
            "--release",
            "--package",
            "tooltrail-definitions",
            "--example",
            "word_diffs",
        ]
        ours = float(subprocess.check_output([*example, listed], cwd=PEER.parent))
        print(f"library, word_diff: {ours * 1000:.1f} ms")
        for function, theirs in json.loads(subprocess.check_output(["node", PEER, folder, listed])).items():
            print(f"library, {function}: {theirs * 1000:.1f} ms: {theirs / ours:.1f} times ours")
        commands("distinct pairs", binary, list(dict.fromkeys(pairs)), folder)

        words, dice = [word for pair in pairs for word in pair[1].split()], random.Random(1)
        old, new = (" ".join(dice.choices(words, k=200_000))[: 1 << 20] for _ in range(2))
        commands("a rewritten megabyte", binary, [(old, new)], folder, peer=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
