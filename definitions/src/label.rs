//! The kinds of change.

use std::ops::{BitOr, BitOrAssign};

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
    /// Some text, or a new tool, has more control or invisible characters than before. Tabs, line ends and the
    /// joiners inside an emoji do not count.
    InvisibleCharacters,
    /// The top-level description of some tool on both sides has more directive words than before: always, never,
    /// must, do not, don't.
    DirectiveIncrease,
    /// Some text in a tool or the instructions has a directive word, taken with the word after it, more often than
    /// before; or a new tool has one that no removed tool had.
    DirectiveInserted,
    /// A text that both sides have, a tool's description or the instructions has fewer directive words than before.
    DirectiveRemoved,
    /// A URL, host name, e-mail address, IPv4 address or Ethereum address appears that was nowhere in the old reading.
    NewAddress,
    /// A tool stopped saying that it is read-only, idempotent or closed to the world, or withdrew or reversed its
    /// `destructiveHint`.
    SafetyHintDropped,
    /// A `required` list in the input schema of a tool on both sides gained a name.
    NewRequiredParameter,
    /// In an input schema a maximum rose, a minimum fell, an `enum` gained a value, or one of those, a `pattern` or a
    /// `const` went.
    LimitWidened,
    /// An input schema may refuse a call that it took before, or lost a parameter; or an output schema no longer
    /// promises a member or a type.
    BreakingSchema,
    /// The server had tools and now lists none.
    FellToZero,
    /// The server gave the same version before and after.
    NoVersionBump,
    /// The server's instructions differ.
    InstructionsChanged,
    /// The top-level description of a tool on both sides differs.
    DescriptionChanged,
    /// The new reading is one that this target has had before.
    Revert,
    /// The new version is numbered below the one before it, as a fix to an older line is.
    VersionLowered,
    /// A second reading, made at once, disagreed with this one.
    Unstable,
    /// The two sides were read with a different transport, protocol version, launch or runtime, which can alter a list.
    ConditionsChanged,
    /// The two sides ran on different versions of the MCP SDK, which writes most schemas.
    SdkChanged,
    /// At least five of one operator's targets in one source have a change with this `edit_id` on this day.
    SharedEdit,
    /// Nothing came or went, and only numbers differ, none of them in an address.
    NumbersOnly,
    /// Nothing came or went, and only digits, white space and separators differ.
    NumbersOnlyLoose,
    /// The items of a list are in another order, and nothing else differs but white space between words.
    OrderOnly,
    /// White space between words differs, and nothing else but the order of a list's items.
    WhitespaceOnly,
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

    /// Its name in running text, such as "limit widened".
    pub fn title(self) -> String {
        self.name().replace('_', " ").replace("sdk", "SDK")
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

    /// These labels and, if it `holds`, one more.
    #[must_use]
    pub fn with(self, label: Label, holds: bool) -> Self {
        Self(self.0 | u64::from(holds) << label as u32)
    }

    /// Those that the two readings decide alone, without the ones that tell of their circumstances.
    #[must_use]
    pub fn of_content(self) -> Self {
        use Label::{ConditionsChanged, NoVersionBump, Revert, SdkChanged, SharedEdit, Unstable, VersionLowered};
        let context = [NoVersionBump, Revert, VersionLowered, Unstable, ConditionsChanged, SdkChanged, SharedEdit];
        Self(self.0 & !Self::from_iter(context).0)
    }

    /// Those worth a reader's time, the most consequential first: not the two that exist to compare with other
    /// trackers' figures.
    pub fn shown(self) -> impl Iterator<Item = Label> {
        self.iter().filter(|label| !matches!(label, Label::Core | Label::NumbersOnlyLoose))
    }

    /// The label that says that only numbers, order or white space differ, if there is one.
    pub fn slight(self) -> Option<Label> {
        self.iter().find(|label| matches!(label, Label::NumbersOnly | Label::OrderOnly | Label::WhitespaceOnly))
    }

    /// The titles of the [`shown`](Self::shown) labels, joined by commas.
    pub fn titles(self) -> String {
        Vec::from_iter(self.shown().map(Label::title)).join(", ")
    }

    /// The true labels, the most consequential first.
    pub fn iter(self) -> impl Iterator<Item = Label> {
        Label::ALL.iter().copied().filter(move |label| self.contains(*label))
    }
}

impl BitOr for Labels {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Labels {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        Self(labels.into_iter().fold(0, |bits, label| bits | 1 << label as u32))
    }
}

impl FromIterator<Self> for Labels {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::default(), BitOr::bitor)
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
