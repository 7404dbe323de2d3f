//! What one build gives.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use atom_syndication::Feed;
use regex::Regex;
use serde_json::json;
use tooltrail_definitions::Label;

use super::{Served, add_hostile, files, page, server_stem, small_record};
use crate::{
    fleet::{Fleet, Mcp, Reply, Speaks, known},
    support::Tracker,
};

fn feed(tracker: &Tracker, path: &str) -> Feed {
    page(tracker, path).parse().unwrap()
}

fn unescaped(html: &str) -> String {
    ['"', '\'', '<', '>', '&']
        .into_iter()
        .fold(html.to_owned(), |html, mark| html.replace(&format!("&#{};", mark as u8), &mark.to_string()))
}

fn titles(feed: &Feed) -> Vec<&str> {
    feed.entries.iter().map(|entry| entry.title.as_str()).collect()
}

#[test]
fn the_front_page_has_the_figures_of_stats_and_sql_that_gives_them() {
    let tracker = small_record();
    tracker.publish();
    tracker.ok(&["site"]);
    let front = page(&tracker, "index.html");
    let numbers = Regex::new(r#"class="number">([^<]*)"#).unwrap();
    assert_eq!(
        Vec::from_iter(numbers.captures_iter(&front).map(|found| found[1].to_owned())),
        ["3", "3", "1", "33.3%"]
    );
    assert!(front.contains("3 Sep 2026: 1 directive increase, 0 other, 0 numbers only"));

    let shown = Regex::new(r"(?s)<pre[^>]*><code>(.*?)</code>").unwrap();
    let results: Vec<_> = shown
        .captures_iter(&front)
        .map(|sql| tracker.write("shown.sql", unescaped(&sql[1])))
        .map(|_| tracker.rows("shown.sql"))
        .collect();
    assert_eq!(results.len(), 5);
    assert!(results[0][0].starts_with("import,3,3,2,"), "{results:?}");
}

#[test]
fn a_timeline_and_its_feeds_have_word_diffs() {
    let tracker = small_record();
    tracker.publish();
    tracker.ok(&["site", "--site-url", "https://example.org/mcp", "--site-title", "MCP watch"]);
    let timeline = page(&tracker, &format!("{}.html", server_stem("npm:weather")));
    let places = ["<del>cities</del><ins>towns</ins>", "<del>120</del><ins>125</ins>", "First read, with 1 tool."];
    assert!(places.map(|text| timeline.find(text).expect(text)).is_sorted());

    let all = feed(&tracker, "all.atom");
    assert_eq!(all.title.as_str(), "Recent changes · MCP watch");
    assert_eq!(all.updated.to_rfc3339(), "2026-09-04T03:00:00+00:00");
    assert_eq!(titles(&all).len(), 3);
    let numbers = feed(&tracker, "labels/numbers_only.atom");
    assert_eq!(titles(&numbers), ["npm:weather: 1 tool modified (description changed, numbers only)"]);
    let entry = &numbers.entries[0];
    assert!(entry.content().unwrap().value().unwrap().contains("<ins>125</ins>"));
    let permalink = entry.links[0].href.strip_prefix("https://example.org/mcp/").unwrap();
    assert!(page(&tracker, permalink).contains("<ins>125</ins>"));
    assert_eq!(titles(&feed(&tracker, &format!("{}.atom", server_stem("notes")))).len(), 1);
    assert!(feed(&tracker, &format!("{}.atom", server_stem("steady"))).entries.is_empty());
    Label::ALL.iter().for_each(|label| drop(feed(&tracker, &format!("labels/{label}.atom"))));
}

/// Every link is relative and leads to a file, and every feed is XML.
fn assert_whole(tracker: &Tracker) {
    let (site, link) =
        (tracker.path("data/site"), Regex::new(r##"<[a-z]+ [^<>]*?\b(?:href|src|action)="([^"#]+)"##).unwrap());
    for (path, content) in
        files(&site).into_iter().filter(|(path, _)| path.ends_with(".html") || path.ends_with(".atom"))
    {
        let content = String::from_utf8(content).unwrap();
        for found in link.captures_iter(&content) {
            let target = site.join(&path).with_file_name(&found[1]);
            assert!(
                target.is_file() && target.canonicalize().unwrap().starts_with(site.canonicalize().unwrap()),
                "{path} links to {}",
                &found[1]
            );
        }
        let is_forbidden =
            |character: char| character.is_control() && !"\n\t".contains(character) || character == '\u{202E}';
        assert!(
            !content.contains(is_forbidden) && !content.contains("<script>") && !content.contains("<img src=/"),
            "{path}"
        );
        assert!(path.ends_with(".html") || content.parse::<Feed>().is_ok() && !content.contains('\u{FFFF}'), "{path}");
    }
}

#[test]
fn hostile_text_stays_text_and_every_link_leads_somewhere() {
    let tracker = small_record();
    add_hostile(&tracker);
    tracker.publish();
    tracker.ok(&["site"]);
    assert_whole(&tracker);
    assert!(page(&tracker, "days/2026-09-05.html").contains("&#60;U+202E&#62;desrever"));
    // The other source's one change is not added to these.
    assert!(page(&tracker, "index.html").contains(r#"<dt>changes</dt><dd class="number">4<"#));
}

#[test]
fn an_empty_record_has_a_site() {
    let tracker = Tracker::new();
    tracker.publish();
    tracker.ok(&["site"]);
    assert_whole(&tracker);
    assert!(page(&tracker, "index.html").contains("No change has been seen yet"));
}

#[test]
fn the_edition_without_text_has_none_on_its_site() {
    let tracker = small_record();
    tracker.ok(&["publish", "--edition", "hashes"]);
    tracker.ok(&["site"]);
    assert_whole(&tracker);
    for (path, content) in files(&tracker.path("data/site")) {
        let content = String::from_utf8_lossy(&content);
        assert!(["user first", "cities", "Stays as"].iter().all(|text| !content.contains(text)), "{path}");
    }
    assert!(page(&tracker, &format!("{}.html", server_stem("notes"))).contains("directive increase"));
}

#[test]
fn a_crawl_gives_coverage_outages_and_moves() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let _old = fleet.add("com.example/mail", Mcp::new(Speaks::Json, &["read"]).handler());
    let _locked = fleet.add("com.example/locked", |_| Reply::status(401));
    fleet.crawl(&tracker, &[]);
    fleet.delist("com.example/mail");
    let _new = fleet.add("com.example/mail", Mcp::new(Speaks::Json, &["read", "forward"]).handler());
    fleet.crawl(&tracker, &[]);
    tracker.publish();
    tracker.ok(&["site"]);
    assert_whole(&tracker);

    assert!(page(&tracker, "coverage.html").contains("<dd>1 auth required</dd>"));
    let sql = Regex::new(r"(?s)SELECT started_at.*?started_at;").unwrap();
    let sql = unescaped(sql.find(&page(&tracker, "coverage.html")).unwrap().as_str());
    assert!(tracker.rows(&sql).iter().map(|row| row.ends_with(",1,1,0")).eq([true, true]));
    let id = known(&tracker)["com.example/locked"].target.target_id;
    let locked = page(&tracker, &format!("servers/{id:.2}/{id}.html"));
    assert!(locked.contains("not read: auth required") && locked.contains("never been read"));
    let pages = files(&tracker.path("data/site")).into_values().map(|page| String::from_utf8_lossy(&page).into_owned());
    let moved: Vec<_> = pages.filter(|page| page.contains("Its name had pointed to")).collect();
    assert!(moved.len() == 1 && moved[0].contains(r#"<code>forward</code> <span class="status added">"#));
}

#[test]
fn only_a_web_address_from_the_registry_becomes_a_link() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let _hosts = ["one", "two"].map(|name| fleet.add(name, Mcp::new(Speaks::Json, &["read"]).handler()));
    for (row, url) in fleet.rows.lock().unwrap().iter_mut().zip(["javascript:alert(1)", "https://example.org/\"x"]) {
        row["server"]["repository"] = json!({"url": url});
    }
    fleet.crawl(&tracker, &[]);
    tracker.publish();
    tracker.ok(&["site"]);
    let everything =
        String::from_utf8_lossy(&Vec::from_iter(files(&tracker.path("data/site")).into_values().flatten()))
            .into_owned();
    assert!(everything.contains(r#"href="https://example.org/%22x" rel="nofollow ugc""#));
    assert!(!everything.contains("javascript:"));
}

#[test]
fn someone_elses_pages_are_left_alone() {
    let tracker = small_record();
    tracker.publish();
    tracker.write("www/index.html", "Mine.");
    assert!(tracker.fails(&["site", "--to", "www"]).contains("an index.html that tooltrail did not write"));
    assert_eq!(Vec::from_iter(std::fs::read_dir(tracker.path("www")).unwrap()).len(), 1);
}

#[test]
fn another_publishers_snapshot_needs_another_place() {
    let (tracker, other) = (small_record(), Tracker::new());
    tracker.publish();
    tracker.ok(&["site"]);
    let refusal = tracker.fails(&["site", "--snapshot", other.publish().to_str().unwrap()]);
    assert!(refusal.contains("signed by the key") && refusal.contains("--to"), "{refusal}");
}

#[test]
fn a_folder_with_the_signing_key_in_it_is_refused() {
    let tracker = small_record();
    tracker.publish();
    assert!(tracker.fails(&["site", "--to", "."]).contains("key"));
    assert!(!tracker.path("index.html").exists());
}

#[test]
fn the_preview_serves_the_site_and_its_snapshot_to_loopback_alone() {
    let tracker = small_record();
    tracker.publish();
    tracker.write("secret.txt", "Not for the web.");
    let served = Served::new(&tracker, "www");
    let address = served.url.strip_prefix("http://").unwrap().trim_end_matches('/');
    assert!(address.starts_with("127.0.0.1:"));
    let get = |path: &str, host: &str| {
        let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    };
    assert!(get("/", address).contains("<h1>"));
    assert!(get("/all.atom", "localhost").contains("application/atom+xml"));
    assert!(get("/", "rebound.example").starts_with("HTTP/1.1 403"));
    assert!(get("/../secret.txt", address).starts_with("HTTP/1.1 404"));
    assert_eq!(tracker.json(&["stats", "--snapshot", &served.url])["changes"], 3);
}
