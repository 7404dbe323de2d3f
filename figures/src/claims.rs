//! Figures that others published, as a data file.

use std::{fmt, str::FromStr, sync::LazyLock};

use indicatif::HumanCount;
use jiff::{Timestamp, civil::Date};
use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::{Query, Scope};

/// A file that is not a list of studies.
#[derive(Debug, thiserror::Error)]
pub enum InvalidClaims {
    /// It is not TOML, or has the wrong keys or values.
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
    /// A claim cannot be recounted as it is written.
    #[error("the claim `{0}` {1}")]
    Claim(String, String),
}

/// A publication, and the figures that it gives for one dataset.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Study {
    pub(crate) title: String,
    pub(crate) citation: Option<String>,
    pub(crate) note: Option<String>,
    pub(crate) dataset: Data,
    #[serde(rename = "claim")]
    pub(crate) claims: Vec<Claim>,
}

/// What a study counted: an imported dataset, known by its key and time, or else a source.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Data {
    pub name: String,
    pub signed_by: Option<String>,
    #[serde(default, deserialize_with = "optional_text")]
    pub created_at: Option<Timestamp>,
    pub source: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Claim {
    pub figure: String,
    #[serde(deserialize_with = "text")]
    pub published: Amount,
    pub rule: String,
    #[serde(default)]
    pub withdrawn: bool,
    pub query: Option<String>,
    pub sql: Option<String>,
    pub column: Option<String>,
    /// Two columns of text. The figure is how many rows' word diffs give back both.
    pub rebuild: Option<[String; 2]>,
    #[serde(default, deserialize_with = "scope")]
    pub scope: Scope,
}

impl Study {
    /// The studies that come with tooltrail.
    pub fn shipped() -> Vec<Self> {
        Self::parse(include_str!("../claims.toml")).expect("the shipped claims are valid")
    }

    /// The studies in a TOML file.
    pub fn parse(text: &str) -> Result<Vec<Self>, InvalidClaims> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            study: Vec<Study>,
        }
        let studies = toml::from_str::<File>(text)?.study;
        for claim in studies.iter().flat_map(|study| &study.claims) {
            claim.check().map_err(|fault| InvalidClaims::Claim(claim.figure.clone(), fault))?;
        }
        Ok(studies)
    }
}

impl Claim {
    fn check(&self) -> Result<(), String> {
        match (&self.query, &self.sql) {
            (None, None) if self.withdrawn => return Ok(()),
            (Some(name), None) if Query::named(name).is_none() => {
                return Err(format!("names the query `{name}`, which tooltrail does not have; give its `sql`"));
            }
            (Some(_), None) | (None, Some(_)) => {}
            _ => return Err("needs either `query` or `sql`".to_owned()),
        }
        if self.scope.source.is_some() {
            return Err("has a source of its own; name it under `[study.dataset]`".to_owned());
        }
        (self.column.is_some() != self.rebuild.is_some())
            .then_some(())
            .ok_or("needs either `column` or `rebuild`".into())
    }
}

/// TOML's own numbers and dates mean what their text does.
fn as_text(value: toml::Value) -> toml::Value {
    match value {
        toml::Value::Datetime(time) => time.to_string().into(),
        other => other,
    }
}

fn text<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(deserializer: D) -> Result<T, D::Error> {
    match as_text(toml::Value::deserialize(deserializer)?) {
        toml::Value::String(text) => text.parse(),
        other => other.to_string().parse(),
    }
    .map_err(de::Error::custom)
}

fn optional_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    text(deserializer).map(Some)
}

fn scope<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Scope, D::Error> {
    let members = toml::Table::deserialize(deserializer)?.into_iter().map(|(key, value)| (key, as_text(value)));
    toml::Table::from_iter(members).try_into().map_err(de::Error::custom)
}

/// A figure at the precision at which it was published.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Amount {
    /// `units` is the number times ten to the power of `decimals`.
    Number {
        units: i64,
        decimals: u32,
        percent: bool,
    },
    Day(Date),
}

impl Amount {
    /// A query's value in the same form, which for a percentage is a share between 0 and 1.
    pub fn like(self, value: &Value) -> Option<Self> {
        match self {
            Self::Day(_) => value.as_str()?.get(..10)?.parse().ok().map(Self::Day),
            Self::Number { decimals, percent, .. } => {
                let scaled = value.as_f64()? * 10_f64.powi(decimals as i32 + if percent { 2 } else { 0 });
                Some(Self::Number { units: scaled.round() as i64, decimals, percent })
            }
        }
    }

    /// How far this is from `published`, which it is [`like`](Self::like).
    pub fn difference(self, published: Self) -> String {
        let (size, unit) = match (self, published) {
            _ if self == published => return "none".to_owned(),
            (Self::Day(ours), Self::Day(theirs)) => {
                (Self::Number { units: (ours - theirs).get_days().into(), decimals: 0, percent: false }, " days")
            }
            (Self::Number { units, decimals, percent }, Self::Number { units: theirs, .. }) => {
                let size = Self::Number { units: units.saturating_sub(theirs), decimals, percent: false };
                (size, if percent { " points" } else { "" })
            }
            _ => return "unlike".to_owned(),
        };
        format!("{size:+}{unit}")
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(-?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+))(?:\.([0-9]{1,9}))?\s*(%)?$")
                .expect("the pattern is valid")
        });
        let number = NUMBER.captures(text.trim()).and_then(|parts| {
            let fraction = parts.get(2).map_or("", |digits| digits.as_str());
            let units = (parts[1].replace(',', "") + fraction).parse().ok()?;
            Some(Self::Number { units, decimals: fraction.len() as u32, percent: parts.get(3).is_some() })
        });
        let day = || Date::strptime("%Y-%m-%d", text.trim()).ok().map(Self::Day);
        number.or_else(day).ok_or_else(|| format!("`{text}` is not written like 23,821 or 13.4% or 2026-10-20"))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (units, decimals, percent) = match *self {
            Self::Day(day) => return day.fmt(formatter),
            Self::Number { units, decimals, percent } => (units, decimals, percent),
        };
        let (size, one) = (units.unsigned_abs(), 10_u64.pow(decimals));
        let fraction = if decimals > 0 { format!(".{:01$}", size % one, decimals as usize) } else { String::new() };
        let digits = format!("{}{fraction}{}", HumanCount(size / one), if percent { "%" } else { "" });
        formatter.pad_integral(units >= 0, "", &digits)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn ours_is_rounded_as_theirs_was() {
        for (published, value, ours, difference) in [
            ("13.4%", json!(0.13449), "13.4%", "none"),
            ("13.4 %", json!(0.125), "12.5%", "-0.9 points"),
            ("52%", json!(0.595), "60%", "+8 points"),
            ("23821", json!(25000), "25,000", "+1,179"),
            ("2.50", json!(2.449), "2.45", "-0.05"),
            ("2026-10-20", json!("2026-09-20"), "2026-09-20", "-30 days"),
        ] {
            let published: Amount = published.parse().unwrap();
            let found = published.like(&value).unwrap();
            assert_eq!([found.to_string(), found.difference(published)], [ours, difference]);
        }
    }

    #[test]
    fn a_decimal_comma_is_not_taken_for_thousands() {
        for text in ["13,4%", "0,134", "1,23,456", "1.2.3", "", "about 5", "99999999999999999999"] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_amount_reads_back_as_itself(units: i64, decimals in 0..10_u32, percent: bool) {
            let amount = Amount::Number { units, decimals, percent };
            prop_assert_eq!(amount.to_string().parse(), Ok(amount));
        }

        #[test]
        fn a_damaged_file_is_refused_or_read(at in 0..3000_usize, inserted in "[\"\\[\\]=,.%0-9a-z\n]{1,3}") {
            let mut text = include_str!("../claims.toml").to_owned();
            text.insert_str(text.floor_char_boundary(at), &inserted);
            match Study::parse(&text) {
                Ok(studies) => prop_assert_eq!(studies.len(), Study::shipped().len()),
                Err(error) => prop_assert!(error.to_string().contains("line") || error.to_string().contains("claim")),
            }
        }
    }
}
