//! Limits on size.

use std::io::Read;

use bytes::Bytes;
use flate2::{Compression, read::GzEncoder};
use futures::{StreamExt, stream};
use tooltrail_definitions::json::MAX_DEPTH;
use tooltrail_protocol::{MAX_BYTES, MAX_PAGES, MAX_TOOLS};

use super::{Cases, page};
use crate::fleet::Reply;

fn endless(start: &'static str, filler: &str) -> Reply {
    let filler = Bytes::from(filler.repeat((64 << 10) / filler.len()));
    Reply::stream(stream::iter([Bytes::from(start)]).chain(stream::repeat(filler)))
}

#[test]
fn each_cap_has_its_outcome_and_what_is_under_it_is_read() {
    let mut cases = Cases::new();
    for (pages, finding) in [(MAX_PAGES, "1000"), (MAX_PAGES + 1, "too_many_pages")] {
        cases.result(&format!("{pages} pages"), finding, move |call| {
            let number = call.cursor().map_or(1, |cursor| cursor.parse().unwrap());
            page(&["a"], &if number < pages { format!(r#","nextCursor":"{}""#, number + 1) } else { String::new() })
        });
    }
    for (tools, finding) in [(MAX_TOOLS, "50000"), (MAX_TOOLS + 1, "too_many_tools")] {
        cases.result(&format!("{tools} tools"), finding, move |_| {
            format!(r#"{{"tools":[{}]}}"#, vec!["{}"; tools].join(","))
        });
    }
    for (depth, finding) in [(MAX_DEPTH, "1"), (MAX_DEPTH + 1, "too_deep"), (1 << 20, "too_deep")] {
        cases.result(&format!("{depth} levels"), finding, move |_| {
            format!(r#"{{"tools":[{}{}]}}"#, "[".repeat(depth), "]".repeat(depth))
        });
    }
    cases.result("9 MiB", 1, |_| page(&[], "").replace("[]", &format!(r#"["{}"]"#, "a".repeat(9 << 20))));
    cases.listing("endless JSON", "too_large", |_| endless("{\"result\":\"", "a"));
    cases.listing("endless line", "too_large", |_| endless("data: ", "a"));
    let notice = format!("data: {{\"method\":\"{}\"}}\n\n", "a".repeat(60_000));
    cases.listing("endless events", "too_large", move |_| endless("", &notice));
    let mut bomb = Vec::new();
    GzEncoder::new(std::io::repeat(b'[').take(MAX_BYTES as u64 + 1), Compression::fast())
        .read_to_end(&mut bomb)
        .unwrap();
    cases.listing("inflates", "too_large", move |_| Reply::json(bomb.clone()).header("content-encoding", "gzip"));
    cases.check(1, "300");
}

#[test]
#[cfg(target_os = "linux")]
fn memory_is_bounded_when_many_servers_hit_the_cap_at_once() {
    let (mut cases, tracker) = (Cases::new(), crate::support::Tracker::new());
    (0..20).for_each(|n| cases.listing(&format!("s{n}"), "too_large", |_| endless("{\"result\":\"", "a")));
    let args = ["crawl", "--quiet", "--allow-private", "--timeout", "300", "--registry", &cases.fleet.url()];
    let (mut crawl, mut peak_kib) = (tracker.command(&args).stdout(std::process::Stdio::null()).spawn().unwrap(), 0);
    while crawl.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", crawl.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse().ok());
        peak_kib = peak.unwrap_or(peak_kib);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert_eq!(crate::fleet::findings(&tracker), cases.expected);
    assert!((MAX_BYTES >> 10..600 << 10).contains(&peak_kib), "{peak_kib} KiB");
}
