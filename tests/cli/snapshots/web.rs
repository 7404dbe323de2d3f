//! Snapshots on a web host.

use std::{
    convert::Infallible,
    fs,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::Request,
    http::header::{CONTENT_LENGTH, RANGE},
    middleware::{Next, from_fn},
    response::Response,
};
use serde_json::json;
use tokio::{net::TcpListener, runtime::Runtime};
use tower_http::services::ServeDir;

use super::*;

/// Serves a folder, and notes how many bytes of each part it sends.
struct Host {
    url: String,
    sent: Arc<Mutex<BTreeMap<String, usize>>>,
    _runtime: Runtime,
}

impl Host {
    /// A `crude` host ignores `Range` and states no lengths.
    fn start(folder: PathBuf, crude: bool) -> Self {
        let (runtime, sent) = (Runtime::new().unwrap(), Arc::<Mutex<BTreeMap<_, _>>>::default());
        let notes = sent.clone();
        let note = move |mut request: Request, next: Next| {
            let (notes, path) = (notes.clone(), request.uri().path().to_owned());
            async move {
                if crude {
                    request.headers_mut().remove(RANGE);
                }
                let (mut head, body) = next.run(request).await.into_parts();
                let bytes = to_bytes(body, usize::MAX).await.unwrap();
                if path.ends_with(".parquet") {
                    *notes.lock().unwrap().entry(path).or_default() += bytes.len();
                }
                if crude {
                    head.headers.remove(CONTENT_LENGTH);
                }
                Response::from_parts(head, Body::from_stream(futures::stream::iter([Ok::<_, Infallible>(bytes)])))
            }
        };
        let router = Router::new().fallback_service(ServeDir::new(folder)).layer(from_fn(note));
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { url, sent, _runtime: runtime }
    }

    fn take_sent(&self) -> BTreeMap<String, usize> {
        std::mem::take(&mut self.sent.lock().unwrap())
    }
}

/// A server whose 100 tools have long descriptions that do not compress.
fn wordy() -> Value {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tool = |number| json!({"name": format!("tool{number}"), "description": String::from_iter((0..4000).map(|_| random.alphanumeric()))});
    json!({"server": "wordy", "observed_at": "2026-09-02T03:00:00Z", "tools": Vec::from_iter((0..100).map(&mut tool))})
}

#[test]
fn a_query_fetches_only_the_columns_that_it_needs() {
    let (tracker, reader) = (tracker(), Tracker::new());
    tracker.import(&[wordy()]);
    publish(&tracker, "2026-09-02", &["--to", "www/my data"]);
    let host = Host::start(tracker.path("www"), false);
    for path in
        ["my data", "my%20data/", "my data/latest.json", "my data/2026-09-02/", "my data/2026-09-02/manifest.json"]
    {
        let url = format!("{}/{path}", host.url);
        assert_eq!(
            reader.json(&["query", "SELECT max(name) AS name FROM tools", "--snapshot", &url])[0]["name"],
            "tool99"
        );
        let sent = host.take_sent();
        assert!(sent.iter().all(|(path, bytes)| path.contains("/tools/") || *bytes < 1000), "{sent:?}");
        assert!(sent.values().sum::<usize>() < 150_000, "of about 600,000: {sent:?}");
    }
    assert_eq!(files(&reader.path(".")), BTreeMap::new());
}

#[test]
fn every_command_reads_from_a_host_that_knows_no_ranges() {
    let (tracker, reader) = (tracker(), Tracker::new());
    tracker.import(&[wordy()]);
    publish(&tracker, "2026-09-02", &["--to", "www"]);
    let host = Host::start(tracker.path("www"), true);
    for command in [&["query", "SELECT min(description) FROM tools"][..], &["log", "shop"], &["stats", "--json"]] {
        let from_host = reader.ok(&[command, &["--snapshot", &host.url]].concat());
        assert_eq!(from_host, tracker.ok(command));
    }
    says(reader.ok(&["verify", &host.url]), "3 changes and their labels");
    assert_eq!(reader.json(&["import", &host.url])["observations"], 7);
}

#[test]
fn pull_fetches_only_new_parts_and_read_commands_find_the_copy() {
    let (tracker, reader) = (tracker(), Tracker::new());
    publish(&tracker, "2026-09-02", &["--to", "www"]);
    let host = Host::start(tracker.path("www"), false);
    says(reader.ends(0, &["pull", &host.url]).1, "only the snapshot's own key");
    tracker.import(&[reading("news", "2026-09-03", 8)]);
    let second = publish(&tracker, "2026-09-03", &["--to", "www"]);
    host.take_sent();

    let copy = PathBuf::from(reader.ok(&["pull", &host.url]).trim_end());
    assert_eq!(files(&copy), files(&second));
    let fetched = Vec::from_iter(host.take_sent().into_iter().filter(|(_, bytes)| *bytes > 1));
    assert!(matches!(&fetched[..], [(path, _)] if path.contains("/observations/2026-09")), "{fetched:?}");
    assert_eq!(reader.rows("SELECT count(*) FROM observations"), ["7"]);
    assert_eq!(reader.json(&["pull", &host.url])["fetched"]["new_parts"], 0);

    let impostor = super::tracker();
    says(reader.fails(&["pull", text(&impostor.publish())]), "pull into another folder");
}

#[test]
fn what_a_host_alters_or_lacks_is_not_kept() {
    let (tracker, reader) = (tracker(), Tracker::new());
    publish(&tracker, "2026-09-02", &["--to", "www"]);
    let host = Host::start(tracker.path("www"), false);
    let part = parts(&tracker.path("www")).into_keys().find(|path| path.contains("/tools/")).unwrap();
    tracker.write(&format!("www/{part}"), vec![0; fs::read(tracker.path("www").join(&part)).unwrap().len()]);
    for command in ["pull", "import", "verify"] {
        says(reader.fails(&[command, &host.url]), &format!("{part} does not match its checksum"));
    }
    assert_eq!(names(&reader.path("data/pulled")), [""; 0]);

    let with_secrets = format!("{}/elsewhere?token=hunter2", host.url.replace("//", "//ada:hunter2@"));
    assert_eq!(
        reader.fails(&["pull", &with_secrets]),
        format!("tooltrail: there is no snapshot at {}/elsewhere\n", host.url)
    );
    assert!(!reader.fails(&["import", &with_secrets]).contains("hunter2"));
    let mut latest = read_json(tracker.path("www/latest.json"));
    latest["name"] = "../private".into();
    tracker.write("www/latest.json", latest.to_string());
    says(reader.fails(&["pull", &host.url]), "names something other than a dated snapshot");
}
