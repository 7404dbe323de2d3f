"""Opens the snapshot in the working folder with other people's readers. The argument is `changes` as `query` wrote it."""

import hashlib
import json
import sys
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow.parquet
import yaml

manifest = json.loads(Path("manifest.json").read_text())
for table, parts in manifest["tables"].items():
    expected = polars.from_arrow(pyarrow.parquet.read_table(table))
    assert isinstance(expected, polars.DataFrame)
    assert len(expected) == sum(part["rows"] for part in parts) > 0, table
    assert polars.read_parquet(f"{table}/*.parquet").rows() == expected.rows(), table
    assert duckdb.sql(f"FROM '{table}/*.parquet'").pl().rows() == expected.rows(), table
    assert pandas.read_parquet(table).shape == expected.shape, table

assert str(pandas.read_parquet("changes").changed_at.dtype) == "datetime64[us, UTC]"
assert sorted(polars.read_parquet(sys.argv[1]).rows()) == sorted(polars.read_parquet("changes/*.parquet").rows())

resources = json.loads(Path("datapackage.json").read_text())["resources"]
assert len({resource["name"] for resource in resources}) == len(list(Path().glob("*/*.parquet")))
for resource in resources:
    content = Path(resource["path"]).read_bytes()
    assert (resource["bytes"], resource["hash"]) == (len(content), f"sha256:{hashlib.sha256(content).hexdigest()}")
    names = [field["name"] for field in resource["schema"]["fields"]]
    assert names == pyarrow.parquet.read_schema(resource["path"]).names

citation = yaml.safe_load(Path("CITATION.cff").read_text())
assert {"cff-version", "message", "title", "authors"} <= citation.keys()
assert citation["authors"][0]["name"].startswith('A: "b"')
card = next(yaml.safe_load_all(Path("README.md").read_text().split("\n---\n")[0]))
assert {config["config_name"] for config in card["configs"]} == manifest["tables"].keys()
print(len(manifest["tables"]), "tables agree")
