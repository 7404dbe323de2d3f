//! Observations as lines of `{server, observed_at, tools, instructions?}`.

use std::io::Read;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use jiff::{Timestamp, civil::Date};
use tooltrail_definitions::{Toolset, json::Value};
use tooltrail_records::{Attempt, Target, utc_date};
use tooltrail_store::{Added, Batch, Error as StoreError, Store};

use super::jsonl;
use crate::times::parse_time;

struct Line {
    number: usize,
    target: Target,
    observed_at: Timestamp,
}

type Reading = (Line, (Toolset, Date));

/// Adds every line, or none.
pub fn import(store: &mut Store, file: impl Read + Send, source: &str) -> Result<Added> {
    let mut batch = store.bulk()?;
    jsonl::read(file, |number, line| parse(number, line, source), |readings| add(&mut batch, readings))?;
    Ok(batch.commit()?)
}

fn add(batch: &mut Batch<'_>, readings: Vec<Reading>) -> Result<()> {
    let (lines, toolsets): (Vec<_>, Vec<_>) = readings.into_iter().unzip();
    batch.add_toolsets(&toolsets)?;
    for (Line { number, target, observed_at }, (toolset, _)) in lines.iter().zip(&toolsets) {
        batch.add_target(target)?;
        match batch.add_observation(target.target_id, *observed_at, None, Some(toolset.id()), Attempt::ok()) {
            Err(clash @ StoreError::SameTime(_)) => bail!("line {number}: {}: {clash}", target.server),
            other => other?,
        }
    }
    Ok(())
}

fn parse(number: usize, line: &str, source: &str) -> Result<Reading> {
    const SHAPE: &str = r#"each line must be one object like {"server": …, "observed_at": …, "tools": […]}"#;
    let line = Value::parse(line).map_err(|error| anyhow!("{error}; {SHAPE}"))?;
    let Value::Object(members) = &line else { bail!(SHAPE) };
    let member = |key: &str| {
        let loosely = || members.iter().find(|(name, _)| same_key(name.escaped(), key)).map(|(_, value)| value);
        line.get(key).or_else(loosely).filter(|value| **value != Value::Null)
    };
    let required = |key| member(key).ok_or_else(|| anyhow!("`{key}` is missing; {SHAPE}"));

    let server = required("server")?.as_text().context("`server` is not a string")?.decoded();
    ensure!(!server.trim().is_empty(), "`server` is empty");
    let observed_at = match required("observed_at")? {
        Value::String(text) => parse_time(&text.decoded()),
        other => parse_time(&other.to_string()),
    };
    let observed_at = observed_at.context("`observed_at`")?;
    let instructions = member("instructions").map(|value| value.as_text().context("`instructions` is not a string"));
    let instructions = instructions.transpose()?.map(|text| text.decoded().into_owned());
    let toolset = Toolset::from_value(required("tools")?, instructions)?;
    Ok((
        Line { number, target: Target::new(source, server.trim(), None), observed_at },
        (toolset, utc_date(observed_at)),
    ))
}

/// `observed_at`, `observedAt` and `Observed At` are one key.
fn same_key(written: &str, key: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = char> {
        key.chars().filter(|character| !matches!(character, '_' | '-' | ' ')).map(|letter| letter.to_ascii_lowercase())
    }
    letters(written).eq(letters(key))
}
