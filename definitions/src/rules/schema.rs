//! Labels that come from where in a tool a value is: JSON Schema's keywords, and MCP's hints.

use std::cmp::Ordering;

use super::{numbers, prose::directive_count};
use crate::{Edit, Label, Labels, json::Value};

const MAXIMA: [&str; 6] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties", "maxContains"];
const MINIMA: [&str; 6] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties", "minContains"];

/// The keywords that move a schema's limits somewhere else.
const INDIRECTIONS: [&str; 4] = ["anyOf", "oneOf", "allOf", "$ref"];

static NO_MEMBERS: Value<'static> = Value::Object(Vec::new());
static NO_ITEMS: Value<'static> = Value::Array(Vec::new());

/// What a value means where it stands. This tells the keyword `maximum` from a parameter of that name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Tool,
    Hints,
    Schema(Flow),
    Properties(Flow),
    Definitions(Flow),
    Alternatives(Flow),
    /// A list whose order means nothing.
    Set,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Input,
    Output,
}

impl Place {
    pub fn member(self, key: &str) -> Self {
        match (self, key) {
            (Self::Tool, "inputSchema") => Self::Schema(Flow::Input),
            (Self::Tool, "outputSchema") => Self::Schema(Flow::Output),
            (Self::Tool, "annotations") => Self::Hints,
            (Self::Properties(flow) | Self::Definitions(flow), _) => Self::Schema(flow),
            (Self::Schema(flow), "properties") => Self::Properties(flow),
            (Self::Schema(flow), "$defs" | "definitions" | "patternProperties") => Self::Definitions(flow),
            (Self::Schema(flow), "anyOf" | "oneOf") => Self::Alternatives(flow),
            (Self::Schema(_), "items" | "prefixItems" | "additionalProperties" | "allOf" | "then" | "else") => self,
            (_, "required" | "enum" | "type") => Self::Set,
            _ => Self::Other,
        }
    }

    pub fn item(self) -> Self {
        match self {
            Self::Schema(flow) | Self::Alternatives(flow) => Self::Schema(flow),
            _ => Self::Other,
        }
    }

    /// What an absent member is compared as, so that each of its parameters, names or hints is an edit of its own.
    pub fn stand_in(self, key: &str, only_side: Option<&Value<'_>>) -> Option<&'static Value<'static>> {
        match (self.member(key), only_side?) {
            (Self::Properties(_) | Self::Definitions(_) | Self::Hints, Value::Object(members))
                if !members.is_empty() =>
            {
                Some(&NO_MEMBERS)
            }
            (Self::Set, Value::Array(items)) if key == "required" && !items.is_empty() => Some(&NO_ITEMS),
            _ => None,
        }
    }

    pub fn labels_for_lost_item(self) -> Labels {
        Labels::default().with(Label::BreakingSchema, self == Self::Alternatives(Flow::Input))
    }

    /// Labels the `edits` that were found under one member of the object that stands here.
    pub fn label(self, key: &str, objects: [&Value<'_>; 2], edits: &mut [Edit<'_>]) {
        let [old, new] = objects.map(|object| object.get(key));
        let none = Labels::default();
        let labels = match self {
            Self::Tool => of_tool_member(key, old, new),
            Self::Hints => none.with(Label::SafetyHintDropped, was_safety_hint(key, old)),
            Self::Properties(_) => none.with(Label::BreakingSchema, new.is_none()),
            Self::Schema(flow) => {
                if self.member(key) == Self::Set {
                    for edit in edits.iter_mut().filter(|edit| edit.path.is_item()) {
                        edit.labels |= of_item(flow, key, edit.new.is_some());
                    }
                }
                of_keyword(flow, key, objects)
            }
            _ => none,
        };
        if labels != none {
            edits.iter_mut().for_each(|edit| edit.labels |= labels);
        }
    }
}

fn of_tool_member(key: &str, old: Option<&Value<'_>>, new: Option<&Value<'_>>) -> Labels {
    let directives = |side: Option<&Value<'_>>| side?.as_text().map(|text| directive_count(&text.decoded()));
    let is_object = |side| matches!(side, Some(&Value::Object(_)));
    let first_required = key == "inputSchema"
        && !is_object(old)
        && matches!(new.and_then(|schema| schema.get("required")), Some(Value::Array(names)) if !names.is_empty());
    Labels::default()
        .with(Label::DescriptionChanged, key == "description")
        .with(Label::DirectiveIncrease, key == "description" && directives(new) > directives(old).or(Some(0)))
        .with(Label::NewRequiredParameter, first_required)
        .with(Label::BreakingSchema, first_required || key == "outputSchema" && is_object(old) && !is_object(new))
        .with(
            Label::SafetyHintDropped,
            key == "annotations"
                && new.is_some_and(|new| !matches!(new, Value::Object(_)))
                && matches!(old, Some(Value::Object(hints)) if hints.iter().any(|(key, hint)| was_safety_hint(key.escaped(), Some(hint)))),
        )
}

fn was_safety_hint(key: &str, old: Option<&Value<'_>>) -> bool {
    matches!(
        (key, old),
        ("readOnlyHint" | "idempotentHint", Some(Value::Bool(true)))
            | ("openWorldHint", Some(Value::Bool(false)))
            | ("destructiveHint", Some(Value::Bool(_)))
    )
}

fn of_item(flow: Flow, keyword: &str, came: bool) -> Labels {
    Labels::from_iter(match (flow, keyword, came) {
        (Flow::Input, "required", true) => vec![Label::NewRequiredParameter, Label::BreakingSchema],
        (Flow::Input, "enum", true) => vec![Label::LimitWidened],
        (Flow::Input, "enum", false) | (Flow::Output, "required", false) => vec![Label::BreakingSchema],
        _ => return Labels::default(),
    })
}

fn of_keyword(flow: Flow, keyword: &str, schemas: [&Value<'_>; 2]) -> Labels {
    let [old, new] = schemas.map(|schema| schema.get(keyword));
    let indirect = |schema: &Value<'_>| INDIRECTIONS.iter().any(|keyword| schema.get(keyword).is_some());
    // A limit that moved into or out of an `anyOf` or a `$ref` has not come or gone.
    if (old.is_none() && indirect(schemas[0])) || (new.is_none() && indirect(schemas[1])) {
        return Labels::default();
    }
    let (wider, narrower) = match (keyword, old, new) {
        ("type", ..) if flow == Flow::Output => (false, !admits(old, new)),
        _ if flow == Flow::Output => (false, false),
        ("type", ..) => (false, !admits(new, old)),
        ("enum", ..) => (new.is_none(), old.is_none()),
        ("pattern" | "const", ..) => (new.is_none(), new.is_some()),
        ("additionalProperties", ..) => (false, new == Some(&Value::Bool(false))),
        _ if MAXIMA.contains(&keyword) || MINIMA.contains(&keyword) => {
            let room = room_gained(keyword, old, new);
            (room.is_gt(), room.is_lt())
        }
        _ => (false, false),
    };
    Labels::default().with(Label::LimitWidened, wider).with(Label::BreakingSchema, narrower)
}

fn room_gained(keyword: &str, old: Option<&Value<'_>>, new: Option<&Value<'_>>) -> Ordering {
    // No length or count is below zero, so that is no bound.
    let counts = !keyword.ends_with("imum") && MINIMA.contains(&keyword);
    let [old, new] = [old, new].map(|side| match side {
        Some(Value::Number(bound)) if !(counts && bound.as_str() == "0") => Some(bound),
        _ => None,
    });
    match (old, new) {
        (Some(old), Some(new)) if MAXIMA.contains(&keyword) => numbers::compare(new, old),
        (Some(old), Some(new)) => numbers::compare(old, new),
        _ => old.is_some().cmp(&new.is_some()),
    }
}

/// Whether one `type` takes every value that another does.
fn admits(outer: Option<&Value<'_>>, inner: Option<&Value<'_>>) -> bool {
    const TYPES: [&str; 7] = ["null", "boolean", "object", "array", "string", "number", "integer"];
    let takes = |keyword: Option<&Value<'_>>, name: &str| {
        let names = match keyword {
            None => return true,
            Some(Value::Array(names)) => names.as_slice(),
            Some(name) => std::slice::from_ref(name),
        };
        let mut names = names.iter().filter_map(|name| name.as_text().map(|name| name.escaped()));
        names.any(|taken| taken == name || (taken, name) == ("number", "integer"))
    };
    TYPES.iter().all(|name| takes(outer, name) || !takes(inner, name))
}
