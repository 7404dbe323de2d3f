//! The files in which a snapshot describes itself to people and to catalogues, all from the one schema.

mod card;

use std::fmt::Write;

use serde_json::{Value, json};
use tooltrail_definitions::Id;
use tooltrail_records::{ColumnType, Table, tables};

use crate::{Edition, Manifest, Part};

const TITLE: &str = "tooltrail: changes to MCP tool definitions";
const ABSTRACT: &str =
    "The tool definitions that Model Context Protocol servers gave, and what changed between readings.";

/// Each file's path and text. `id` is the hash of the manifest.
pub(crate) fn documents(manifest: &Manifest, id: Id<32>) -> [(String, String); 3] {
    [
        ("README.md".into(), card::card(manifest, id)),
        ("CITATION.cff".into(), citation(manifest, id)),
        ("datapackage.json".into(), format!("{}\n", data_package(manifest, id))),
    ]
}

/// The page of the manual that describes every table and column.
pub fn tables_page() -> String {
    let introduction = "# Tables\n\n\
        A snapshot has a folder of Parquet files for each table, and `tooltrail query` knows each by name. Ids come from \
        content, so they are the same on every machine and in every snapshot. Times and dates are UTC. A column marked † \
        holds servers' text, and is null or empty in the hashes edition.\n\n\
        This page is generated from `records/`. To refresh it: `tooltrail query --describe > docs/tables.md`.\n";
    tables().into_iter().fold(introduction.to_owned(), |page, table| page + "\n" + &table_page(table))
}

/// One table and its columns, in Markdown.
pub fn table_page(table: &Table) -> String {
    let mut text = format!("## `{}`\n\n{}\n\n| Column | Type | Meaning |\n|---|---|---|\n", table.name, table.doc);
    for column in &table.columns {
        let mark = if Edition::Hashes.stand_in(table, column).is_some() { " †" } else { "" };
        let (kind, or_null) = (sql_type(column.kind), if column.nullable { " or null" } else { "" });
        let _ = writeln!(text, "| `{}`{mark} | {kind}{or_null} | {} |", column.name, column.doc.replace('|', "\\|"));
    }
    text
}

/// The name of a column's type in SQL.
pub fn sql_type(kind: ColumnType) -> &'static str {
    match kind {
        ColumnType::Text => "text",
        ColumnType::Integer => "bigint",
        ColumnType::Boolean => "boolean",
        ColumnType::Time => "timestamptz",
        ColumnType::Date => "date",
    }
}

fn frictionless_type(kind: ColumnType) -> &'static str {
    match kind {
        ColumnType::Text => "string",
        ColumnType::Integer => "integer",
        ColumnType::Boolean => "boolean",
        ColumnType::Time => "datetime",
        ColumnType::Date => "date",
    }
}

fn publisher(manifest: &Manifest) -> String {
    manifest.publisher.clone().unwrap_or_else(|| format!("The holder of the key {}", manifest.public_key))
}

/// A YAML string. YAML takes JSON's escapes, but not every character that JSON leaves unescaped.
fn quoted(text: &str) -> Value {
    tooltrail_definitions::visible_line(text).into()
}

/// Citation File Format 1.2.0.
fn citation(manifest: &Manifest, id: Id<32>) -> String {
    let Manifest { name, date, license, .. } = manifest;
    let mut text = format!(
        r#"cff-version: 1.2.0
message: "If you use this snapshot, please cite it with its version and the hash of its manifest."
type: dataset
title: "{TITLE}"
abstract: "{ABSTRACT}"
version: "{name}"
date-released: "{date}"
authors:
  - name: {}
identifiers:
  - type: other
    value: "sha256:{id}"
    description: "The SHA-256 of manifest.json, which covers every table."
"#,
        quoted(&publisher(manifest))
    );
    text.extend(license.iter().map(|license| format!("license: {}\n", quoted(license))));
    text
}

/// A Frictionless Data Package. It has a resource for each file, since Parquet files cannot be joined end to end.
fn data_package(manifest: &Manifest, id: Id<32>) -> Value {
    let resource = |table: &Table, parts: &[Part], part: &Part| {
        let period = part.path.rsplit_once('-').map_or(table.name, |(period, _)| period).replace('/', "-");
        json!({
            "name": if parts.len() == 1 { table.name } else { &period },
            "path": part.path,
            "format": "parquet",
            "mediatype": "application/vnd.apache.parquet",
            "bytes": part.bytes,
            "hash": format!("sha256:{}", part.sha256),
            "description": table.doc,
            "schema": table_schema(table, part == &parts[0]),
        })
    };
    let resources = tables().into_iter().flat_map(|table| {
        let parts = manifest.parts(table.name);
        parts.iter().map(move |part| resource(table, parts, part))
    });
    let mut package = json!({
        "name": "tooltrail",
        "id": format!("sha256:{id}"),
        "title": TITLE,
        "description": ABSTRACT,
        "version": manifest.name,
        "created": manifest.created_at,
        "contributors": [{"title": publisher(manifest), "role": "publisher"}],
        "sources": Vec::from_iter(manifest.datasets.iter().map(|dataset| json!({"title": dataset.credit}))),
        "resources": Vec::from_iter(resources),
    });
    if let Some(license) = &manifest.license {
        package["licenses"] = json!([{"name": license}]);
    }
    package
}

/// A Frictionless Table Schema. Only a table's first part is `documented`, since the rest would repeat it.
fn table_schema(table: &Table, documented: bool) -> Value {
    let fields = table.columns.iter().map(|column| {
        let mut field = json!({"name": column.name, "type": frictionless_type(column.kind)});
        if documented {
            field["description"] = column.doc.as_str().into();
        }
        field
    });
    json!({"fields": Vec::from_iter(fields)})
}
