//! `import` of a HISTOR dataset.

use std::fs;

use serde_json::json;

use super::dataset::{BOSSY, CHEAP, DEAR, Dataset, State, WIDER, night, sample, signer};
use crate::support::Tracker;

const CHANGES: &str = "SELECT server, changed_on FROM changes JOIN targets USING (target_id) ORDER BY 1, 2";

#[test]
fn changes_are_derived_once_for_an_address_and_reported_under_each_name() {
    let tracker = sample().published();
    assert_eq!(
        tracker.rows(CHANGES),
        ["desk/first,2026-09-03", "shop/main,2026-09-02", "shop/main,2026-09-04", "vague/names,2026-09-07"]
    );
    let reported = "SELECT server, from_toolset IS NULL, to_toolset IS NULL, tools_added, tools_removed,
        coalesce(CAST(numbers_only AS VARCHAR), 'unknown') FROM reported_changes ORDER BY server, changed_at";
    assert_eq!(
        tracker.rows(reported),
        [
            "desk/first,false,false,1,0,false",
            "desk/second,false,false,1,0,false",
            "shop/main,false,false,0,0,true",
            "shop/main,false,false,0,0,false",
            "vague/names,false,true,1,0,unknown",
            "vague/names,true,true,1,0,unknown",
            "vague/names,true,false,0,2,unknown",
        ]
    );
    let failures = "SELECT outcome, count(*) FROM observations WHERE outcome <> 'ok' GROUP BY 1 ORDER BY 1";
    assert_eq!(tracker.rows(failures), ["auth_required,1", "not_kept,2"]);
    assert_eq!(
        tracker.rows("SELECT source, license, signed_by FROM datasets"),
        [format!("histor,CC-BY-4.0,{}", signer())]
    );
}

#[test]
fn importing_again_adds_only_what_is_new() {
    let tracker = Tracker::new();
    let dataset = |history| Dataset::new().server("shop/main", "https://shop.example/mcp", history);
    dataset(&[(1, CHEAP), (2, DEAR)]).write(&tracker, "earlier");
    let mut later = dataset(&[(1, CHEAP), (2, DEAR), (30, BOSSY)]);
    later.rows("servers")[0]["lastObserved"] = night(30).into();
    later.write(&tracker, "later");
    for (folder, new) in [("earlier", 1), ("earlier", 0), ("later", 1), ("earlier", 0)] {
        let added = tracker.json(&["import", folder]);
        assert_eq!([&added["changes"], &added["reported_changes"], &added["changes_withdrawn"]], [new, new, 0]);
    }
}

#[test]
fn a_names_only_row_may_name_nothing_and_a_listed_set_may_be_absent() {
    let tracker = Tracker::new();
    let same = State::Names(&["quote"]);
    let mut dataset = Dataset::new().server("a/same", "https://a.example", &[(1, CHEAP), (2, same)]);
    dataset = dataset.server("b/delisted", "https://b.example", &[(1, WIDER)]);
    dataset.rows("toolsets").pop();
    dataset.rows("changes")[0]["summaryJson"] = json!(null);
    dataset.rows("package_observations");
    dataset.write(&tracker, "histor");
    let added = tracker.json(&["import", "histor"]);
    assert_eq!([&added["changes"], &added["reported_changes"], &added["targets"], &added["toolsets"]], [0, 1, 2, 1]);
}

#[test]
fn changes_within_one_second_keep_their_order() {
    let dataset = Dataset::new().server("a/busy", "https://a.example", &[(1, CHEAP), (1, DEAR), (1, BOSSY)]);
    let labels = "SELECT numbers_only, directive_increase FROM changes ORDER BY changed_at";
    assert_eq!(dataset.published().rows(labels), ["true,false", "false,true"]);
}

#[test]
fn a_package_can_change_without_a_release() {
    let mut dataset = Dataset::new().server("a/package", "npm:quotes", &[(1, CHEAP), (2, DEAR), (3, BOSSY)]);
    dataset.rows("servers")[0]["packageVersion"] = "2.0.0".into();
    for (change, from) in dataset.rows("changes").iter_mut().zip(["1.0.0", "2.0.0"]) {
        (change["fromPackageVersion"], change["toPackageVersion"]) = (from.into(), "2.0.0".into());
    }
    let versions = "SELECT kind, from_version, coalesce(to_version, 'none') FROM changes JOIN targets USING (target_id)
        ORDER BY changed_at";
    assert_eq!(dataset.published().rows(versions), ["npm,1.0.0,2.0.0", "npm,2.0.0,none"]);
}

#[test]
fn a_manifest_as_an_editor_saves_it_still_verifies() {
    let tracker = Tracker::new();
    sample().write(&tracker, "histor");
    let manifest = fs::read_to_string(tracker.path("histor/manifest.json")).unwrap();
    tracker.write("histor/manifest.json", format!("\u{feff}{}", manifest.replace('\n', "\r\n")));
    assert_eq!(tracker.json(&["import", "histor"])["reported_changes"], 7);
}

#[test]
fn damage_is_named_and_nothing_is_imported() {
    let tracker = Tracker::new();
    let refused = |cause: &str| {
        let error = tracker.fails(&["import", "histor"]);
        assert!(error.contains(cause), "{error}");
    };
    let altered = |alter: fn(&mut Dataset), cause| {
        let mut dataset = sample();
        alter(&mut dataset);
        dataset.write(&tracker, "histor");
        refused(cause);
    };
    altered(|dataset| dataset.manifest["type"] = "histor.dataset/v2".into(), "reads only `histor.dataset/v1`");
    altered(|dataset| dataset.manifest["log"] = "did:key:z0".into(), "not the did:key");
    altered(|dataset| dataset.manifest["files"]["../x"] = json!({"sha256": "0".repeat(64)}), "outside its folder");
    altered(|dataset| drop(dataset.tables.remove("changes")), "lists no changes.jsonl.gz");
    altered(|dataset| dataset.rows("changes")[1]["observedAt"] = "soon".into(), "changes.jsonl.gz: line 2");
    altered(|dataset| dataset.rows("changes")[1]["serverId"] = "nobody".into(), "`nobody`");
    altered(|dataset| dataset.rows("toolsets")[2]["toolsJson"] = "[{".into(), "toolsets.jsonl.gz: line 3: toolsJson");

    sample().write(&tracker, "histor");
    tracker.write("histor/toolsets.jsonl.gz", "");
    refused("toolsets.jsonl.gz does not have the checksum");
    fs::remove_file(tracker.path("histor/toolsets.jsonl.gz")).unwrap();
    refused("toolsets.jsonl.gz is missing");
    let manifest = fs::read_to_string(tracker.path("histor/manifest.json")).unwrap();
    tracker.write("histor/manifest.json", manifest.replace("CC-BY-4.0", "CC0"));
    refused("signature does not hold");

    sample().write(&tracker, "histor");
    let added = tracker.json(&["import", "histor"]);
    assert_eq!([&added["already_known"], &added["targets"]], [0, 4]);
}
