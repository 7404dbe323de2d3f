//! A site in a bucket, kept up by jobs that each start on an empty disk.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{files, is_own};
use crate::{
    bucket::{Bucket, without_cloud},
    fleet::{Fleet, Mcp, Speaks},
    support::Tracker,
};

/// The media type and content of each of the site's files, as the public gets them.
fn fetch_all(fleet: &Fleet, bucket: &Bucket) -> BTreeMap<String, (String, Vec<u8>)> {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let fetch = async |path: &str| {
        let response = client.get(bucket.web_url(&format!("www/{path}"))).send().await.unwrap();
        let media_type = response.headers()["content-type"].to_str().unwrap().to_owned();
        (path.to_owned(), (media_type, response.bytes().await.unwrap().into()))
    };
    let keys = bucket.list("www");
    let paths = keys.iter().map(|key| &key["www/".len()..]).filter(|path| is_own(path));
    paths.map(|path| fleet.runtime.block_on(fetch(path))).collect()
}

#[test]
#[ignore = "needs SeaweedFS: .ci/install.d/snapshots.sh"]
fn jobs_on_empty_disks_keep_one_site_up_to_date() {
    let (bucket, fleet, keeper) = (Bucket::start(), Fleet::new(), Tracker::new());
    let servers = ["one", "two", "three"].map(|name| {
        let server = Mcp::new(Speaks::Json, &["read"]);
        (fleet.add(name, server.handler()), server)
    });
    keeper.publish();
    let (key, to, registry) = (keeper.path("data/signing.key"), bucket.url("www"), fleet.url());
    let job = |args: &[&str]| {
        let machine = Tracker::new();
        let mut command = machine.command(&[args, &["--json", "--to", &to]].concat());
        let output =
            without_cloud(&mut command).envs(bucket.envs()).env("TOOLTRAIL_SIGNING_KEY_FILE", &key).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let night = || job(&["run", "--registry", &registry, "--allow-private", "--skip", "packages"]);

    night();
    let (first, first_name) = (fetch_all(&fleet, &bucket), job(&["site", "--snapshot", &to])["snapshot"].clone());
    for tools in [["read", "send"], ["read", "forward"]] {
        servers[0].1.set_tools(&tools);
        night();
    }
    let third = fetch_all(&fleet, &bucket);
    assert_eq!(third["index.html"].0, "text/html; charset=utf-8");
    assert_eq!(third["assets/site.css"].0, "text/css; charset=utf-8");
    assert_eq!(job(&["site", "--snapshot", &to])["written"], 0);

    // Only the downloads differ from a folder's, since a bucket has its parts in a pool.
    keeper.ok(&["site", "--snapshot", &bucket.web_url("www"), "--to", "local"]);
    let local = files(&keeper.path("local"));
    assert!(local.keys().eq(third.keys()));
    let differing = local.iter().filter(|(path, content)| third[*path].1 != **content);
    assert_eq!(Vec::from_iter(differing.map(|(path, _)| path)), [".site/ledger", "data.html"]);
    let downloads = String::from_utf8_lossy(&third["data.html"].1);
    assert!(
        bucket
            .list("www/parts/changes")
            .iter()
            .any(|key| downloads.contains(&format!("href=\"{}\"", &key["www/".len()..])))
    );

    let back = job(&["site", "--snapshot", &format!("{to}/{}", first_name.as_str().unwrap())]);
    assert!(back["deleted"].as_u64() >= Some(3));
    assert!(fetch_all(&fleet, &bucket) == first);
}
