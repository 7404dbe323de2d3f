//! The headers in which revision 2026-07-28 repeats parts of a request.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use tooltrail_protocol::{message::Members, modern};

const ANNOTATION: &str = "x-mcp-header";

/// For each tool, the parameters that it wants in headers: a header's name, and a JSON pointer into the arguments.
#[derive(Default)]
pub(super) struct Mirrors(HashMap<String, Vec<(String, String)>>);

impl Mirrors {
    /// Takes the result of a `tools/list`.
    pub fn learn(&mut self, result: &str) {
        if self.0.is_empty() && !result.contains(ANNOTATION) {
            return;
        }
        let result: Value = serde_json::from_str(result).unwrap_or_default();
        for tool in result["tools"].as_array().into_iter().flatten() {
            let mut mirrors = Vec::new();
            annotated(&tool["inputSchema"], "", &mut mirrors);
            self.0.extend(tool["name"].as_str().map(|name| (name.to_owned(), mirrors)));
        }
    }

    /// The headers for a request, if it is of that revision or a later one.
    pub fn headers(&self, method: &str, params: &Members<'_>) -> Option<HeaderMap> {
        let version = params.object("_meta").string(modern::VERSION_KEY)?;
        let mut headers = modern::headers(method);
        let mut add = |name: &str, value: &str| {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(encoded(value))) {
                headers.insert(name, value);
            }
        };
        add(modern::VERSION_HEADER.as_str(), &version);
        let name = match method {
            "tools/call" | "prompts/get" => params.string("name"),
            "resources/read" => params.string("uri"),
            _ if method.starts_with("tasks/") => params.string("taskId"),
            _ => None,
        };
        name.iter().for_each(|name| add("mcp-name", name));
        let mirrors =
            name.and_then(|name| self.0.get(&name)).filter(|mirrors| method == "tools/call" && !mirrors.is_empty());
        if let Some(mirrors) = mirrors {
            let arguments: Value = serde_json::from_str(params.get("arguments").unwrap_or("{}")).unwrap_or_default();
            for (header, pointer) in mirrors {
                match arguments.pointer(pointer) {
                    Some(Value::String(text)) => add(header, text),
                    Some(value @ (Value::Number(_) | Value::Bool(_))) => add(header, &value.to_string()),
                    _ => {}
                }
            }
        }
        Some(headers)
    }
}

fn annotated(schema: &Value, pointer: &str, found: &mut Vec<(String, String)>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let pointer = format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
        found.extend(property[ANNOTATION].as_str().map(|header| (format!("mcp-param-{header}"), pointer.clone())));
        annotated(property, &pointer, found);
    }
}

fn encoded(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~')) && value.trim() == value;
    if is_plain && !(value.starts_with("=?base64?") && value.ends_with("?=")) {
        return value.to_owned();
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn annotated_arguments_are_mirrored_and_encoded() {
        let nested = json!({"properties": {"a/b": {ANNOTATION: "Size"}}});
        let properties = json!({"city": {ANNOTATION: "City"}, "gone": {ANNOTATION: "Gone"}, "nested": nested});
        let mut mirrors = Mirrors::default();
        mirrors.learn(&json!({"tools": [{"name": " go", "inputSchema": {"properties": properties}}]}).to_string());
        let arguments = json!({"city": "a\nb", "gone": null, "nested": {"a/b": 7}});
        let params = json!({"name": " go", "arguments": arguments, "_meta": {modern::VERSION_KEY: modern::VERSION}});
        let headers = mirrors.headers("tools/call", &Members::parse(&params.to_string()).unwrap()).unwrap();
        assert_eq!(headers["mcp-name"], "=?base64?IGdv?=");
        assert_eq!(headers["mcp-param-city"], "=?base64?YQpi?=");
        assert_eq!(headers["mcp-param-size"], "7");
        assert_eq!(headers.len(), 5);
    }
}
