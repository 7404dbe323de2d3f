//! The dataset card, with the header that Hugging Face reads.

use tooltrail_definitions::{Id, markdown_code};
use tooltrail_records::{Change, Coverage, Observation, Row, Run, tables};

use super::{ABSTRACT, TITLE, publisher, quoted, table_page};
use crate::{Edition, Manifest};

pub(super) fn card(manifest: &Manifest, id: Id<32>) -> String {
    let Manifest { name, public_key, tooltrail_version, edition, .. } = manifest;
    let (header, coverage, terms) = (header(manifest), coverage(manifest), terms(manifest));
    let publisher = markdown_code(&publisher(manifest));
    let previous =
        manifest.previous.as_ref().map_or("none".to_owned(), |link| format!("{}, `{}`", link.name, link.sha256));
    let sizes =
        String::from_iter(tables().map(|table| format!("| `{}` | {} |\n", table.name, manifest.rows(table.name))));
    let columns = String::from_iter(tables().map(|table| format!("\n#{}", table_page(table))));
    format!(
        "{header}
# {TITLE}, {name}

{ABSTRACT} A label says what changed. It is not a verdict on a server.

| | |
|---|---|
| Publisher | {publisher} |
| Edition | {edition} |
| SHA-256 of `manifest.json` | `{id}` |
| Previous snapshot | {previous} |
| Written by | tooltrail {tooltrail_version} |

## Use

```sh
duckdb -c \"SELECT changed_on, count(*) FROM 'changes/*.parquet' GROUP BY 1 ORDER BY 1\"
tooltrail stats --snapshot .
```

`figures.json` has the headline figures, and `queries/` the SQL that gives them. To cite the snapshot, see `CITATION.cff`.
In a bucket, the tables' folders are in `../parts/`, shared by all dates; `tooltrail pull URL` makes a whole copy.

## Verify

Get the key from the publisher as well: the copy here shows only that the snapshot agrees with itself.

```sh
minisign -Vm SHA256SUMS -P {public_key}
sha256sum -c SHA256SUMS
tooltrail verify . --key {public_key}   # also recomputes every id, change, label and figure
```

## Method and gaps

tooltrail asks each server for its tool list, without credentials, and never calls a tool. A change is a difference
between two complete readings that follow one another. A failed reading changes nothing. A change that was made and undone
between two readings is not seen, nor is what a server tells other clients. Sources are never compared or added up.

{coverage}
## Terms and credit

{terms}
## Tables

Times and dates are UTC. A column marked † holds servers' text: treat it as untrusted, above all if a model will read it.

| Table | Rows |
|---|--:|
{sizes}{columns}"
    )
}

fn header(manifest: &Manifest) -> String {
    let mut text = format!("---\npretty_name: \"{TITLE}\"\n");
    text.extend(manifest.license.iter().map(|license| format!("license: {}\n", quoted(&license.to_lowercase()))));
    text.push_str("tags: [mcp, tool-use, security]\nconfigs:\n");
    for name in tables().map(|table| table.name).into_iter().filter(|name| manifest.rows(name) > 0) {
        text.push_str(&format!("  - config_name: {name}\n    data_files: \"{name}/*.parquet\"\n"));
        text.extend((name == Change::table().name).then_some("    default: true\n"));
    }
    text + "---\n"
}

fn coverage(manifest: &Manifest) -> String {
    let mut text = match manifest.parts(Observation::table().name) {
        parts @ [first, ..] if first.rows > 0 => {
            format!("- Observations run from {} to {}.\n", first.first_day, parts[parts.len() - 1].last_day)
        }
        _ => "- There are no observations.\n".to_owned(),
    };
    let sources = manifest.sources.iter();
    text.extend(
        sources.map(|(source, targets)| format!("- Targets of the source {}: {targets}.\n", markdown_code(source))),
    );
    for Run { job, started_at, coverage: Coverage { listed, read, failed, skipped, .. }, gap, .. } in &manifest.runs {
        text.push_str(&format!("- The last `{job}` began at {started_at:.0}. Due: {listed}; read: {read}; failed: {failed}; skipped: {skipped}."));
        text.extend(gap.iter().map(|gap| format!(" It has a gap: {}.", markdown_code(gap))));
        text.push('\n');
    }
    text
}

fn terms(manifest: &Manifest) -> String {
    let mut text = match &manifest.license {
        Some(license) => format!(
            "- The publisher's own work (the observations, hashes, labels and counts) is under {}.\n",
            markdown_code(license)
        ),
        None => "- The publisher has stated no licence.\n".to_owned(),
    };
    text.push_str(match manifest.edition {
        Edition::Full => {
            "- Definitions and instructions belong to those who wrote them. Nothing here licenses that text.\n"
        }
        Edition::Hashes => {
            "- This edition leaves out the text that servers wrote: the columns marked † are null or empty.\n"
        }
    });
    for dataset in &manifest.datasets {
        let license =
            dataset.license.as_deref().map_or("no stated licence".to_owned(), |name| markdown_code(name).to_string());
        text.push_str(&format!(
            "- The source {} is from {}, under {license}.\n",
            markdown_code(&dataset.source),
            markdown_code(&dataset.credit)
        ));
    }
    text
}
