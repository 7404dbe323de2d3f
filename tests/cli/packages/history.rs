//! Which versions are read, in what order, and what is recorded of them.

use serde_json::json;

use super::{Bench, assert_outcomes};

#[test]
#[ignore = "needs bubblewrap and npm"]
fn a_version_filled_in_corrects_the_changes_on_both_sides() {
    let bench = Bench::new();
    for (version, day, text) in
        [("1.0.0", 1, "one"), ("2.0.0", 5, "two"), ("1.0.1", 9, "three"), ("3.0.0-rc.1", 12, "four")]
    {
        bench.index.npm(&format!("@acme/a@{version}"), day, &format!("serve({{t: '{text}'}})"));
    }
    let changes = "SELECT from_version, to_version, changed_on, version_lowered FROM changes ORDER BY changed_at";
    bench.packages(0, &["npm:@acme/a@1.0.0", "npm:@acme/a@v1.0.1"]);
    assert_eq!(bench.rows(changes), ["1.0.0,1.0.1,2026-01-09,false"]);

    let report = bench.packages(0, &["npm:@acme/a"]);
    assert_eq!((&report["settled"], &report["coverage"]["skipped_by_reason"]), (&json!(2), &json!({"prerelease": 1})));
    assert_eq!(bench.rows(changes), ["1.0.0,2.0.0,2026-01-05,false", "2.0.0,1.0.1,2026-01-09,true"]);
    assert_outcomes(&bench.packages(0, &["npm:@acme/a", "--prereleases"]), &["npm:@acme/a ok"]);
}

#[test]
#[ignore = "needs bubblewrap, npm and uv"]
fn the_registry_is_read_newest_first_and_nothing_twice() {
    let bench = Bench::new();
    for day in [1, 3, 5] {
        bench.index.npm(&format!("a@{day}.0.0"), day, if day == 3 { "quit('broken')" } else { "serve({t: 1})" });
        bench.index.wheel(&format!("b@{day}"), day, "serve({'t': '1'})", "", &[]);
    }
    for (kind, name) in [("npm", "a"), ("pypi", "B"), ("npm", "gone")] {
        bench.index.register(json!({"registryType": kind, "identifier": name}));
    }
    let report = bench.packages(0, &["--budget", "0s"]);
    assert_eq!(report["coverage"]["skipped_by_reason"], json!({"over_budget": 3}));

    let report = bench.packages(0, &["--jobs", "1"]);
    assert_eq!(report["coverage"]["failed_by_outcome"], json!({"exited": 1, "not_found": 1}));
    let order = "SELECT substr(version, 1, 1) FROM observations WHERE version IS NOT NULL ORDER BY observed_at";
    assert_eq!(bench.rows(order), ["5", "5", "3", "3", "1", "1"]);

    std::fs::remove_dir_all(bench.tracker.path("data/package-cache")).unwrap();
    bench.index.asked();
    assert_eq!(bench.packages(0, &[])["settled"], 6);
    let downloads: Vec<_> = bench.index.asked().into_iter().filter(|path| path.contains('-')).collect();
    assert_eq!(downloads, [""; 0]);
    assert_outcomes(&bench.packages(0, &["npm:a", "--again", "failed"]), &["npm:a exited"]);
}

#[test]
#[ignore = "needs bubblewrap, npm and uv"]
fn dependencies_are_those_of_the_day_and_the_sdk_is_recorded() {
    let bench = Bench::new();
    let sdk = "@modelcontextprotocol/sdk";
    for (version, day) in [("1.0.0", 1), ("1.1.0", 8), ("1.2.0", 20)] {
        bench.index.npm(&format!("{sdk}@{version}"), day, &format!("exports.version = '{version}'"));
        bench.index.wheel(&format!("mcp@{version}"), day, &format!("return '{version}'"), "", &[]);
    }
    for day in [2, 8] {
        let code = format!("serve({{t: require('{sdk}').version}})");
        bench.index.npm_with(&format!("a@{day}.0.0"), day, &code, json!({"dependencies": {sdk: "^1"}}), &[]);
        bench.index.wheel(&format!("b@{day}"), day, "import mcp; serve({'t': mcp.main()})", "Requires-Dist: mcp", &[]);
    }
    bench.packages(0, &["npm:a", "pypi:b"]);
    assert_eq!(bench.tools(), ["npm:a,t,1.0.0", "npm:a,t,1.1.0", "pypi:b,t,1.0.0", "pypi:b,t,1.1.0"]);
    assert_eq!(bench.tracker.rows("SELECT sdk_changed FROM changes"), ["true", "true"]);
    let facts =
        "SELECT substr(checksum, 1, 6) || ' ' || sdk_version, split_part(runtime, ' ', 1), sandbox FROM observations
                 WHERE version LIKE '2%' ORDER BY 1 DESC";
    let wanted = [format!("sha512 {sdk} 1.0.0,node,bubblewrap"), "sha256 mcp 1.0.0,python,bubblewrap".to_owned()];
    assert_eq!(bench.tracker.rows(facts), wanted);
}

#[test]
#[ignore = "needs bubblewrap, npm and uv"]
fn our_own_failures_are_a_gap_and_are_tried_again() {
    let bench = Bench::new();
    bench.index.npm("a@1.0.0", 1, "serve({t: 1})");
    bench.index.wheel("b@1", 1, "serve({'t': '1'})", "", &[]);
    bench.index.refuse_downloads(true);
    assert_outcomes(&bench.packages(3, &["npm:a", "pypi:b"]), &["npm:a index_error", "pypi:b index_error"]);
    bench.index.refuse_downloads(false);
    assert_outcomes(&bench.packages(0, &["npm:a", "pypi:b"]), &["npm:a ok", "pypi:b ok"]);

    let report = bench.packages(3, &["npm:a@9.0.0", "pypi:typo"]);
    let gap = report["gap"].as_str().unwrap();
    assert!(gap.contains("npm:a has no version 9.0.0") && gap.contains("pypi:typo cannot be listed"), "{gap}");
    assert_eq!(bench.rows("SELECT address FROM targets ORDER BY 1"), ["npm:a", "pypi:b"]);
}
