//! The site in a real browser, below a path.

use std::{env, path::Path, process::Command};

use super::{Served, add_hostile, small_record};

#[test]
#[ignore = "needs node, chromium and playwright-core: .ci/install.d/site.sh"]
fn the_site_works_in_chromium() {
    let tracker = small_record();
    add_hostile(&tracker);
    tracker.publish();
    let served = Served::new(&tracker, "www");
    tracker.ok(&["site", "--to", "www/some where/record"]);

    let tools = env::var("CI_TOOLS").unwrap_or("/opt/tooltrail-ci".into());
    let mut node = Command::new("node");
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/site/browser.mjs"));
    node.env("NODE_PATH", format!("{tools}/browser/node_modules"))
        .env("SITE", format!("{}some%20where/record/", served.url));
    let output = node.output().expect("node is installed");
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}
