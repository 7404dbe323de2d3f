//! mcp-tool-set-digest/1, the digest that other trackers publish.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};

use crate::{
    Toolset,
    json::{Text, Value, plain_length},
};

/// The digest allows 512 levels, of which the list and the tool take two.
const DEEPEST_MEMBER: usize = 510;

/// A decimal with no more digits than this is the shortest spelling of its nearest double.
const EXACT_DIGITS: usize = 15;

impl Toolset {
    /// The mcp-tool-set-digest/1 of these tools, which covers their names, descriptions and schemas.
    ///
    /// It is undefined if a tool has no name, or if those members hold half a surrogate pair, a number beyond a
    /// double's range, or more than 512 levels.
    ///
    /// ```
    /// let tools = tooltrail_definitions::Toolset::parse(r#"[{"name": "ping"}]"#, None)?;
    /// assert!(tools.interop_digest().is_some_and(|digest| digest.starts_with("sha256-")));
    /// # Ok::<(), tooltrail_definitions::Error>(())
    /// ```
    pub fn interop_digest(&self) -> Option<String> {
        let mut entries = self.tools().iter().map(|tool| Entry::of(tool.definition())).collect::<Option<Vec<_>>>()?;
        entries.sort_unstable_by(|first, second| {
            first.order.cmp(&second.order).then_with(|| first.bytes().cmp(second.bytes()))
        });
        let mut hasher = Sha256::new_with_prefix("[");
        for (index, entry) in entries.iter().enumerate() {
            hasher.update(if index > 0 { "," } else { "" });
            entry.pieces().into_iter().for_each(|piece| hasher.update(piece));
        }
        Some(format!("sha256-{}", STANDARD.encode(hasher.chain_update("]").finalize())))
    }
}

/// The members of one tool that the digest covers, each as RFC 8785 writes it.
struct Entry<'a> {
    order: Vec<u16>,
    name: &'a str,
    description: Cow<'a, str>,
    input: Cow<'a, str>,
    output: Cow<'a, str>,
}

impl<'a> Entry<'a> {
    /// Our canonical form is nearly always RFC 8785 already, so members are cut from it without parsing.
    fn of(definition: &'a str) -> Option<Self> {
        let mut entry =
            Self { order: Vec::new(), name: "", description: r#""""#.into(), input: "{}".into(), output: "".into() };
        let mut rest = definition.strip_prefix('{')?;
        while rest.starts_with('"') {
            let (key, after_key) = rest.split_at_checked(first_value(rest)?.0.len() + 1)?;
            let (value, same_in_rfc_8785) = first_value(after_key)?;
            let rewritten = || if same_in_rfc_8785 { Some(value.into()) } else { rewrite(value).map(Cow::Owned) };
            match (key, value.as_bytes()[0]) {
                (r#""name":"#, b'"') => {
                    (entry.name, entry.order) = (value, units(Value::parse(value).ok()?.as_text()?)?)
                }
                (r#""description":"#, b'"') => entry.description = rewritten()?,
                (r#""inputSchema":"#, b'{') => entry.input = rewritten()?,
                (r#""outputSchema":"#, b'{') => entry.output = rewritten()?,
                _ => {}
            }
            rest = after_key.get(value.len() + 1..)?;
        }
        (!entry.order.is_empty()).then_some(entry)
    }

    fn pieces(&self) -> [&str; 9] {
        let Self { name, description, input, output, .. } = self;
        let output_key = if output.is_empty() { "" } else { r#","outputSchema":"# };
        [r#"{"description":"#, description, r#","inputSchema":"#, input, r#","name":"#, name, output_key, output, "}"]
    }

    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.pieces().into_iter().flat_map(str::bytes)
    }
}

/// The value at the start of canonical text, and whether RFC 8785 is sure to write it the same way.
fn first_value(text: &str) -> Option<(&str, bool)> {
    let bytes = text.as_bytes();
    let (mut at, mut depth, mut same) = (0, 0usize, true);
    loop {
        let start = at;
        at += 1;
        match *bytes.get(start)? {
            b'"' => {
                loop {
                    at += plain_length(bytes.get(at..)?) + 1;
                    if *bytes.get(at - 1)? == b'"' {
                        break;
                    }
                    same &= !bytes[at..].starts_with(b"ud");
                    at += 1;
                }
                // Keys sort differently in UTF-16 only from U+E000 up, and by their escapes.
                same &=
                    bytes.get(at) != Some(&b':') || bytes[start..at].iter().all(|&byte| byte < 0xEE && byte != b'\\');
            }
            b'{' | b'[' => {
                depth += 1;
                same &= depth <= DEEPEST_MEMBER;
            }
            b'}' | b']' => depth = depth.checked_sub(1)?,
            b',' | b':' => {}
            first => {
                at += bytes[at..].iter().take_while(|byte| !b",]}".contains(byte)).count();
                let token = text.get(start..at)?;
                same &= first.is_ascii_alphabetic() || as_double(token).is_some_and(|double| double == token);
            }
        }
        if depth == 0 {
            return Some((text.get(..at)?, same));
        }
    }
}

/// A canonical number as ECMAScript writes its nearest double.
fn as_double(number: &str) -> Option<Cow<'_, str>> {
    if number.len() <= EXACT_DIGITS && !number.contains('e') {
        return Some(number.into());
    }
    let double = number.parse().ok().filter(|double: &f64| double.is_finite())?;
    serde_json_canonicalizer::to_string(&double).ok().map(Cow::Owned)
}

fn units(text: &Text<'_>) -> Option<Vec<u16>> {
    (!text.has_lone_surrogate()).then(|| text.decoded().encode_utf16().collect())
}

fn rewrite(member: &str) -> Option<String> {
    rfc_8785(&Value::parse(member).ok()?, 1)
}

fn rfc_8785(value: &Value<'_>, depth: usize) -> Option<String> {
    Some(match value {
        Value::Array(_) | Value::Object(_) if depth > DEEPEST_MEMBER => return None,
        Value::String(text) if text.has_lone_surrogate() => return None,
        Value::Number(number) => as_double(number.as_str())?.into_owned(),
        Value::Array(items) => {
            let mut written = Vec::new();
            for item in items {
                written.push(rfc_8785(item, depth + 1)?);
            }
            format!("[{}]", written.join(","))
        }
        Value::Object(members) => {
            let mut written = std::collections::BTreeMap::new();
            for (key, value) in members {
                written.insert(units(key)?, format!("\"{}\":{}", key.escaped(), rfc_8785(value, depth + 1)?));
            }
            format!("{{{}}}", Vec::from_iter(written.into_values()).join(","))
        }
        _ => value.to_string(),
    })
}
