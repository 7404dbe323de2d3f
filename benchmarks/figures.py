"""`stats` and every shipped query, against DuckDB on the same Parquet files.

    python benchmarks/figures.py BINARY SNAPSHOT [NAME...]

Our time is the whole command's. DuckDB's is given twice: as a whole Python process, and from `connect` to the last
row, which leaves out all of its start-up.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from timing import fastest

RUNS = 5


def in_duckdb(snapshot: str, sql: str) -> None:
    import duckdb

    start = time.perf_counter()
    db = duckdb.connect()
    for table in Path(snapshot).iterdir():
        if table.name != "queries" and table.is_dir() and table.name in sql:
            db.execute(f"CREATE VIEW {table.name} AS FROM '{table}/*.parquet'")
    db.execute(sql).fetchall()
    print(time.perf_counter() - start)


def compare(name: str, command: list[str], snapshot: str, sql: str) -> None:
    ours, processes, engines = fastest([*command, "--snapshot", snapshot], RUNS), [], []
    statement = " ".join(line for line in sql.splitlines() if not line.lstrip().startswith("--"))
    for _ in range(RUNS):
        start = time.perf_counter()
        engines.append(float(subprocess.check_output([sys.executable, __file__, "--duckdb", snapshot, statement])))
        processes.append(time.perf_counter() - start)
    theirs = "".join(f"{peer:9.3f} s {ours.wall_s / peer:5.2f}x" for peer in (min(processes), min(engines)))
    print(f"{name:40}{ours.wall_s:7.3f} s {ours.peak_mb:5} MB{theirs}", flush=True)


def header() -> None:
    print(f"{'':40}{'tooltrail':>18}{'DuckDB process':>18}{'DuckDB engine':>18}")


def main(binary: str, snapshot: str, *names: str) -> None:
    header()
    explain = [binary, "stats", "--all", "--explain", "--json", "--snapshot", snapshot]
    for name, sql in json.loads(subprocess.check_output(explain)).items():
        if not names or name in names:
            compare(f"stats {name}", [binary, "stats", name], snapshot, sql)
    for path in sorted(Path(snapshot).glob("queries/examples/*.sql")):
        if not names or path.stem in names:
            compare(f"query {path.stem}", [binary, "query", str(path)], snapshot, path.read_text())


if __name__ == "__main__":
    if sys.argv[1] == "--duckdb":
        in_duckdb(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
