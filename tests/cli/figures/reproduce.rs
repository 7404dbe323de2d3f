//! `reproduce`.

use serde_json::{Value, json};

use super::{
    dataset::{CREATED_AT, sample, signer},
    history,
};

fn column(study: &Value, name: &str) -> Value {
    study["claims"].as_array().unwrap().iter().map(|claim| claim[name].clone()).collect()
}

/// The shipped claims, said of the sample dataset.
fn claims_on_the_sample() -> String {
    let mut claims: toml::Table = include_str!("../../../figures/claims.toml").parse().unwrap();
    let dataset = &mut claims["study"][0]["dataset"];
    (dataset["signed_by"], dataset["created_at"]) = (signer().into(), CREATED_AT.into());
    claims.to_string()
}

#[test]
fn on_another_dataset_every_reported_row_counts_and_nothing_is_compared() {
    let tracker = sample().published();
    let study = &tracker.json(&["reproduce"])["studies"][0];
    assert_eq!(
        column(study, "ours"),
        json!(["7", "2026-09-02", "2026-09-07", "28.6%", "14.3%", "71.4%", "14.3%", "1", "1", "2", null, null])
    );
    assert_eq!((&study["comparable"], column(study, "difference")), (&json!(false), Value::from(vec![(); 12])));
    insta::assert_snapshot!(tracker.ok(&["reproduce"]));
}

#[test]
fn on_the_same_dataset_each_figure_has_its_difference() {
    let tracker = sample().published();
    tracker.write("claims.toml", format!("\u{feff}{}", claims_on_the_sample().replace('\n', "\r\n")));
    tracker.import(&history::lines());
    tracker.publish();
    let study = &tracker.json(&["reproduce", "--claims", "claims.toml"])["studies"][0];
    assert_eq!((&study["comparable"], &study["source"]), (&json!(true), &json!("histor")));
    let differences = column(study, "difference");
    assert_eq!([0, 1, 6].map(|claim| &differences[claim]), ["-23,814", "-22 days", "+0.9 points"]);

    let mut later = sample();
    later.manifest["createdAt"] = "2026-10-30T12:00:00Z".into();
    later.write(&tracker, "later");
    tracker.ok(&["import", "later"]);
    tracker.publish();
    let text = tracker.ok(&["reproduce", "--claims", "claims.toml"]);
    assert!(text.contains("not comparable") && !text.contains("points"), "{text}");
}

#[test]
fn a_snapshot_without_a_dataset_is_not_comparable() {
    let study = &history::published().json(&["reproduce"])["studies"][0];
    assert!(study["why_not"].as_str().unwrap().contains("holds no imported dataset"));
    assert_eq!(column(study, "ours"), Value::from(vec![(); 12]));
}

const OWN_CLAIMS: &str = r#"
[[study]]
title = "A paper"
dataset = { name = "our archive", source = "import" }

[[study.claim]]
figure = "Only numbers, in early September"
published = "60%"
rule = "The label numbers_only."
query = "headline"
column = "numbers_only_share"
scope = { to = 2026-09-06 }

[[study.claim]]
figure = "Servers"
published = 4
rule = "Every target."
sql = "SELECT count(*) AS servers FROM targets WHERE source = /*source*/source"
column = "servers"
"#;

#[test]
fn users_add_claims_with_our_queries_or_their_own() {
    let tracker = history::published();
    tracker.write("claims.toml", OWN_CLAIMS);
    let args = ["reproduce", "--claims", "claims.toml", "--explain"];
    assert_eq!(column(&tracker.json(&args)["studies"][0], "difference"), json!(["none", "+1"]));
    assert!(tracker.ok(&args).contains("FROM targets WHERE source = 'import'"));

    for (right, wrong, cause) in [
        ("\"60%\"", "\"60,0%\"", "line 8"),
        ("rule = \"Every", "ruel = \"Every", "unknown field `ruel`"),
        ("\"headline\"", "\"headlines\"", "names the query `headlines`"),
        ("\"headline\"", "\"by_day\"", "gives 3 rows"),
        ("column = \"servers\"", "", "needs either `column` or `rebuild`"),
        ("column = \"servers\"", "column = \"n\"", "no column `n`"),
        ("count(*)", "min(source)", "nothing like 4"),
        ("FROM targets", "FROM nowhere", "cannot recount `Servers`"),
    ] {
        tracker.write("claims.toml", OWN_CLAIMS.replace(right, wrong));
        let error = tracker.fails(&args);
        assert!(error.contains(cause), "{error}");
    }
}
