"""`log`, `show` and `search` on a large snapshot: their time, and how much of it they read.

    python benchmarks/lookups.py BINARY SNAPSHOT

The peer is DuckDB fetching the same rows from the same files, in this process and without making a diff of them. Bytes
are counted by Linux.
"""

import statistics
import sys
import time
from pathlib import Path

import duckdb
from timing import fastest

SAMPLES, RUNS = 7, 3
OF_SERVER = "SELECT * FROM {} WHERE target_id IN (SELECT target_id FROM targets WHERE server = $server)"
OF_CHANGE = """
    SELECT toolset_id, definition FROM toolset_tools JOIN tools USING (tool_id)
    WHERE toolset_id IN (SELECT unnest([from_toolset, to_toolset]) FROM changes WHERE starts_with(change_id, $id))"""
NEWEST = "SELECT * FROM changes JOIN targets USING (target_id) ORDER BY changed_at DESC LIMIT 50"
HOLDING = """
    SELECT server, name, min(observed_at) AS since
    FROM tools JOIN toolset_tools USING (tool_id) JOIN observations USING (toolset_id) JOIN targets USING (target_id)
    WHERE regexp_matches(definition, $text, 'i') GROUP BY ALL ORDER BY since DESC LIMIT 20"""

Case = tuple[list[str], list[str], dict[str, str]]


def bytes_read() -> int:
    """By this process and the children that it has waited for."""
    return int(Path("/proc/self/io").read_text().split()[1])


def connect(snapshot: Path) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect()
    for table in ("targets", "observations", "changes", "toolset_tools", "tools"):
        db.execute(f"CREATE VIEW {table} AS FROM '{snapshot / table}/*.parquet'")
    return db


def measure(binary: str, snapshot: Path, case: Case) -> tuple[float, float, float]:
    arguments, queries, parameters = case
    before = bytes_read()
    ours = fastest([binary, *arguments, "--snapshot", snapshot], RUNS)
    megabytes, theirs = (bytes_read() - before) / RUNS / 1e6, []
    for _ in range(RUNS):
        db, start = connect(snapshot), time.perf_counter()
        for query in queries:
            db.sql(query, params=parameters).to_arrow_table()
        theirs.append(time.perf_counter() - start)
    return ours.wall_s, megabytes, min(theirs)


def main(binary: str, folder: str) -> None:
    snapshot = Path(folder)
    db = connect(snapshot)
    size = sum(file.stat().st_size for file in snapshot.glob("*/*.parquet"))
    print(f"{db.sql('SELECT count(*) FROM changes').fetchall()[0][0]} changes in {size / 1e6:.0f} MB; medians:")
    sample = "SELECT server, left(change_id, 12) FROM changes JOIN targets USING (target_id) ORDER BY hash(change_id)"
    picked = db.sql(f"{sample} LIMIT {SAMPLES}").fetchall()
    text = db.sql("SELECT name FROM tools ORDER BY tool_id LIMIT 1").fetchall()[0][0]
    of_server = [OF_SERVER.format(table) for table in ("observations", "changes")]
    cases: dict[str, list[Case]] = {
        "log SERVER": [(["log", server], of_server, {"server": server}) for server, _ in picked],
        "show CHANGE": [(["show", change], [OF_CHANGE], {"id": change}) for _, change in picked],
        "log": [(["log"], [NEWEST], {})],
        "search TEXT": [(["search", text], [HOLDING], {"text": text})],
    }
    for name, each in cases.items():
        ours, megabytes, theirs = map(statistics.median, zip(*(measure(binary, snapshot, case) for case in each)))
        print(
            f"{name:12}{ours:7.3f} s, {megabytes:6.1f} MB read; DuckDB {theirs:.3f} s: {theirs / ours:.1f} times ours"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
