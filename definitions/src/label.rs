//! The kinds of change.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, VariantArray};

/// A statement about a change that holds by a fixed rule. It is never a verdict on the server.
///
/// Labels are declared with the most consequential first, and each one's documentation is its published rule.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    EnumMessage,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Label {
    /// The top-level description of some tool on both sides has more directive words than before.
    DirectiveIncrease,
    /// The top-level description of a tool on both sides differs.
    DescriptionChanged,
    /// Nothing came or went, and only numbers differ.
    NumbersOnly,
    /// Nothing came or went, and only digits, white space and separators differ.
    NumbersOnlyLoose,
    /// A second reading, made at once, disagreed with this one.
    Unstable,
    /// A tool was added or removed, or a `description`, `inputSchema` or `outputSchema` differs.
    Core,
}

impl Label {
    /// Every label, the most consequential first.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name of its column.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// When it is true.
    pub fn rule(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }
}

/// The labels that are true of a change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Label>", into = "Vec<Label>")]
pub struct Labels(u64);

impl Labels {
    /// Whether `label` is true.
    pub fn contains(self, label: Label) -> bool {
        self.0 & (1 << label as u32) != 0
    }

    /// Makes `label` true or false.
    pub fn set(&mut self, label: Label, holds: bool) {
        self.0 = self.0 & !(1 << label as u32) | u64::from(holds) << label as u32;
    }

    /// The true labels, the most consequential first.
    pub fn iter(self) -> impl Iterator<Item = Label> {
        Label::ALL.iter().copied().filter(move |label| self.contains(*label))
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        Self(labels.into_iter().fold(0, |bits, label| bits | 1 << label as u32))
    }
}

impl From<Vec<Label>> for Labels {
    fn from(labels: Vec<Label>) -> Self {
        labels.into_iter().collect()
    }
}

impl From<Labels> for Vec<Label> {
    fn from(labels: Labels) -> Self {
        labels.iter().collect()
    }
}
