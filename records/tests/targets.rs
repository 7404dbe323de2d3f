//! Addresses, operators and shards.

use tooltrail_records::{Kind, OWN_SOURCE, Shard, Target, is_secret_name};

fn own(address: &str) -> Target {
    Target::new(OWN_SOURCE, address, None)
}

#[test]
fn an_operator_is_a_domain_an_address_a_scope_or_a_package() {
    for (address, kind, operator) in [
        ("https://a.b.Example.co.uk./mcp", Kind::Remote, "example.co.uk"),
        ("https://ada.github.io/mcp", Kind::Remote, "ada.github.io"),
        ("http://192.0.2.7:8080/mcp", Kind::Remote, "192.0.2.7"),
        ("npm:@acme/weather", Kind::Npm, "npm:@acme"),
        ("npm:weather", Kind::Npm, "npm:weather"),
        ("pypi:weather", Kind::Pypi, "pypi:weather"),
        ("acme/weather", Kind::Remote, "acme/weather"),
    ] {
        let target = own(address);
        assert_eq!((target.kind, target.operator.as_str()), (kind, operator), "{address}");
    }
}

#[test]
fn credentials_reach_neither_the_address_nor_the_id() {
    let secret = "https://ada:hunter2@a.example/mcp?profile=eu&API_KEY=hunter2&access%5Ftoken=hunter2#hunter2";
    for source in [OWN_SOURCE, "import"] {
        assert_eq!(Target::new(source, secret, None), Target::new(source, "https://a.example/mcp?profile=eu", None));
    }
}

#[test]
fn credentials_are_dropped_from_an_address_that_starts_like_a_package() {
    for (address, bare) in [("npm://:hunter2@a/b", "npm://a/b"), ("pypi:https://ada:hunter2@a/b", "pypi:https://a/b")] {
        assert_eq!(Target::new("import", address, None).address, bare);
    }
}

#[test]
fn spellings_of_a_url_are_one_target_of_ours_and_an_import_keeps_its_own() {
    assert_eq!(own("HTTPS://A.example:443"), own("https://a.example/"));
    assert_eq!(Target::new("import", "https://a.example", None).address, "https://a.example");
}

#[test]
fn each_operator_is_in_exactly_one_shard() {
    let shards = ["0/3", "1/3", "2/3"].map(|text| text.parse::<Shard>().unwrap());
    let holders = |address: String| shards.map(|shard| shard.holds(&own(&address)));
    for number in 0..50 {
        let first = holders(format!("https://a.operator{number}.com/"));
        assert_eq!(first.iter().filter(|holds| **holds).count(), 1);
        assert_eq!(first, holders(format!("https://b.operator{number}.com/other")));
    }
    assert!(["3/3", "0/0", "1", "-1/2"].iter().all(|text| text.parse::<Shard>().is_err()));
}

#[test]
fn names_of_credentials() {
    let of_variables = ["GITHUB_TOKEN", "PGPASSWORD", "GITHUB_PAT", "DB_PASS", "API_KEYS", "API_KEY_2", "token2"];
    let others = ["--api-key", "X-Api-Key", "Authorization", "apiKey", "?key", "sessionkey", "jwt", "credentials"];
    for name in of_variables.into_iter().chain(others) {
        assert!(is_secret_name(name), "{name}");
    }
    for name in ["TOKEN_URL", "SSH_ASKPASS", "--key-file", "MONKEY", "--compat", "PATH", "maxTokens", "2", ""] {
        assert!(!is_secret_name(name), "{name}");
    }
}

#[test]
fn an_operator_must_be_a_domain_that_the_host_is_in() {
    let fits = |address, operator: &str| Target { operator: operator.into(), ..own(address) }.fits_its_address();
    assert!(fits("https://ada.github.io/mcp", "ada.github.io") && fits("https://ada.github.io./mcp", "github.io"));
    assert!(!fits("https://ada.github.io/mcp", "hub.io") && !fits("https://ada.github.io/mcp", "io"));
    assert!(!fits("http://192.0.2.7/", "2.7") && !fits("npm:@acme/weather", "npm:@other"));
}
