//! Rows of the registry, which anyone can publish.

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};
use tooltrail_crawler::{Skip, registry::Server};
use url::Url;

fn addresses(server: Value) -> Vec<(String, Option<Skip>)> {
    let (_, server) = Server::parse(&json!({"server": server}).to_string()).unwrap();
    server.addresses.into_iter().map(|address| (address.text, address.flaw)).collect()
}

#[test]
fn a_template_is_filled_only_with_values_that_the_entry_gives() {
    let variables =
        json!({"region": {"default": "eu"}, "fixed": {"value": "a b#", "default": "x"}, "own": {"choices": ["x"]}});
    for (url, expected) in [
        (" HTTPS://{region}.Example.test:443/{fixed}\n", Ok("https://eu.example.test/a%20b%23")),
        ("https://example.test/mcp?apiKey={key}", Ok("https://example.test/mcp")),
        ("https://{user}:{password}@example.test/", Ok("https://example.test/")),
        (r#"https://example.test/?config={"a":1}"#, Ok("https://example.test/?config={%22a%22:1}")),
        ("https://{own}.example.test/", Err(Skip::UrlTemplate)),
        ("https://example.test:{port}/", Err(Skip::UrlTemplate)),
        ("https://example.test/${TENANT}/{{id}}", Err(Skip::UrlTemplate)),
        ("{base}/mcp", Err(Skip::UrlTemplate)),
        ("example.test/mcp", Err(Skip::InvalidUrl)),
        ("wss://example.test/", Err(Skip::InvalidUrl)),
    ] {
        let (text, flaw) = addresses(json!({"name": "a", "remotes": [{"url": url, "variables": variables}]})).remove(0);
        assert_eq!(flaw.map_or(Ok(text.as_str()), Err), expected, "{url}");
    }
}

#[test]
fn npm_and_pypi_packages_are_addresses_too() {
    let packages = [("npm", "@a/B"), ("PyPI", "A__b.c"), ("oci", "a/b"), ("npm", "https://example.test/a.tgz")];
    let packages = packages.map(|(kind, name)| json!({"registryType": kind, "identifier": name}));
    let expected = ["npm:@a/B", "pypi:a-b-c"].map(|text| (text.to_owned(), None));
    assert_eq!(addresses(json!({"name": "a", "packages": packages})), expected);
}

fn junk() -> impl Strategy<Value = Value> {
    let keys = select(&["url", "type", "variables", "a", "default", "identifier", "registryType", "transport"][..]);
    let url = "(https?://|npm)?([a-z.:@/?=#é]|\\{a?\\}?){0,8}";
    prop_oneof![Just(Value::Null), Just(json!(1)), url.prop_map(Value::from)].prop_recursive(4, 16, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((keys.clone(), inner), 0..4).prop_map(Value::from_iter)
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn junk_costs_only_itself(url in junk(), variables in junk(), remote in junk(), packages in junk(), repository in junk()) {
        let remotes = json!([{"url": url, "variables": variables}, remote, {"url": "https://example.test/"}]);
        let found = addresses(json!({"name": "a", "remotes": remotes, "packages": packages, "repository": repository}));
        prop_assert_eq!(&found[2], &("https://example.test/".to_owned(), None));
        for (text, _) in found[..2].iter().filter(|(_, flaw)| flaw.is_none()) {
            let url = Url::parse(text)?;
            prop_assert!(url.scheme().starts_with("http") && url.username().is_empty() && url.password().is_none());
        }
    }
}
