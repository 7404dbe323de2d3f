//! What people type: times, addresses, packages, shards, contacts and opt-outs.

#![no_main]

#[path = "../../src/times.rs"]
mod times;

use tooltrail_crawler::{Contact, OptOuts};
use tooltrail_records::{OWN_SOURCE, Shard, Target, utc_date};
use tooltrail_sandbox::Spec;
use url::Url;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(time) = times::parse_time(text) {
        assert_eq!(times::parse_date(&time.to_string()), Ok(utc_date(time)));
    }
    let _ = (times::parse_duration(text), text.parse::<Contact>());
    for source in [OWN_SOURCE, "import"] {
        let target = Target::new(source, text, None);
        assert_eq!(Target::new(source, &target.address, None), target);
        assert!(Url::parse(&target.address).ok().is_none_or(|url| url.password().is_none()));
    }
    if let Ok(shard) = text.parse::<Shard>() {
        assert_eq!(shard.to_string().parse(), Ok(shard));
    }
    if let Ok(Spec { package, .. }) = text.parse() {
        assert!(!package.name().starts_with('-') && package.name().split('/').all(|part| !part.starts_with('.')));
        assert_eq!(package.to_string().parse::<Spec>().map(|spec| spec.package), Ok(package));
    }
    if let Ok(list) = format!("{text}\nexample.com").parse::<OptOuts>() {
        assert!(list.covers_url(&"https://example.com/".parse().unwrap()));
    }
});
