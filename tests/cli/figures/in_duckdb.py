"""Runs a JSON list of statements on a snapshot in DuckDB, and prints the rows of each."""

import json
import sys
from pathlib import Path

import duckdb

snapshot, statements = map(Path, sys.argv[1:])
db = duckdb.connect()
# No figure may depend on the reader's time zone.
db.execute("SET TimeZone = 'Pacific/Kiritimati'")
for table in {part.parent for part in snapshot.glob("*/*.parquet")}:
    db.read_parquet(f"{table}/*.parquet").create_view(table.name)
results = [db.sql(sql) for sql in json.loads(statements.read_text())]
print(json.dumps([[dict(zip(result.columns, row)) for row in result.fetchall()] for result in results], default=str))
