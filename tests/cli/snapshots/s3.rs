//! Snapshots in a bucket.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicIsize, Ordering},
    },
    thread,
};

use super::*;
use crate::bucket::{Bucket, without_cloud};

fn command(tracker: &Tracker, bucket: &Bucket, args: &[&str]) -> Command {
    let mut command = tracker.command(args);
    without_cloud(&mut command).envs(bucket.envs());
    command
}

#[track_caller]
fn json(tracker: &Tracker, bucket: &Bucket, args: &[&str]) -> Value {
    serde_json::from_str(&ends(0, command(tracker, bucket, args).arg("--json")).0).unwrap()
}

/// An endpoint that passes on `uploads` uploads to the bucket, and refuses the rest.
fn failing_after(uploads: isize, bucket: &Bucket) -> String {
    let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), bucket.port);
    let (address, left) = (listener.local_addr().unwrap(), Arc::new(AtomicIsize::new(uploads)));
    let relay = move |mut client: TcpStream, left: Arc<AtomicIsize>| -> io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        let (mut answers, mut to_client) = (server.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut answers, &mut to_client));
        let mut buffer = [0; 1 << 16];
        while let length @ 1.. = client.read(&mut buffer)? {
            if buffer.starts_with(b"PUT /") && left.fetch_sub(1, Ordering::SeqCst) <= 0 {
                client.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 14\r\n\r\nQuota exceeded")?;
                io::copy(&mut client, &mut io::sink())?;
                break;
            }
            server.write_all(&buffer[..length])?;
        }
        server.shutdown(Shutdown::Both)
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let left = left.clone();
            thread::spawn(move || relay(client, left));
        }
    });
    format!("http://{address}")
}

#[test]
#[ignore = "needs seaweedfs"]
fn a_bucket_holds_one_pool_of_parts_that_anyone_can_read() {
    let (tracker, reader, bucket) = (tracker(), Tracker::new(), Bucket::start());
    let to = bucket.url("a/b");
    json(&tracker, &bucket, &["publish", "--date", "2026-09-02", "--to", &to]);
    tracker.import(&[reading("news", "2026-09-03", 8)]);
    assert_eq!(json(&tracker, &bucket, &["publish", "--date", "2026-09-03", "--to", &to])["sent"]["new_parts"], 1);
    let local = tracker.path("data/snapshots/2026-09-03");
    assert_eq!(bucket.list("a/b/parts").len(), parts(&local).len() + 1);

    json(&reader, &bucket, &["verify", &to, "--since", &format!("{to}/2026-09-02")]);
    assert_eq!(reader.json(&["stats", "--snapshot", &bucket.web_url("a/b")])["changes"], 3);
    let mut anonymous = reader.command(&["pull", &to]);
    let (copy, _) = ends(0, without_cloud(&mut anonymous).envs(bucket.envs().into_iter().take(1)));
    assert_eq!(files(Path::new(copy.trim_end())), files(&local));

    says(ends(1, &mut command(&reader, &bucket, &["publish", "--to", &to])).1, "is signed by the key");
    says(ends(1, &mut command(&reader, &bucket, &["import", &bucket.url("empty")])).1, "there is no snapshot at");
    let (_, error) =
        ends(1, command(&tracker, &bucket, &["publish", "--to", &to]).env("AWS_SECRET_ACCESS_KEY", "hunter2"));
    assert!(error.contains("403") && !error.contains("hunter2"), "{error}");

    json(&tracker, &bucket, &["publish", "--date", "2026-09-04", "--to", &to, "--keep-published", "2"]);
    assert_eq!((bucket.list("a/b/2026-09-02").len(), bucket.list("a/b/parts").len()), (0, parts(&local).len()));
    json(&reader, &bucket, &["verify", &format!("{to}/2026-09-03")]);
}

#[test]
#[ignore = "needs seaweedfs"]
fn a_bucket_that_fails_half_way_shows_the_snapshot_before() {
    let (tracker, bucket) = (tracker(), Bucket::start());
    let to = bucket.url("flaky");
    let first = json(&tracker, &bucket, &["publish", "--date", "2026-09-02", "--to", &to]);
    let folder = Path::new(first["folder"].as_str().unwrap());
    let documents = (files(folder).len() - parts(folder).len()) as isize;
    // Each night has one new part. The upload fails at that, among the documents, at the manifest, the index and the pointer.
    for (night, uploads) in [0, 5, documents, documents + 1, documents + 2].into_iter().enumerate() {
        let date = format!("2026-09-1{night}");
        tracker.import(&[reading("news", &date, 8)]);
        let mut publish = command(&tracker, &bucket, &["publish", "--date", &date, "--to", &to]);
        says(
            ends(1, publish.env("AWS_ENDPOINT_URL", failing_after(uploads, &bucket))).1,
            "is written, but was not published",
        );
        assert_eq!(json(&tracker, &bucket, &["verify", &to, "--files-only"])["name"], "2026-09-02");
        let is_snapshot = bucket.list("flaky").contains(&format!("flaky/{date}/manifest.json"));
        assert_eq!(is_snapshot, uploads > documents);
        ends(
            i32::from(!is_snapshot),
            &mut command(&tracker, &bucket, &["verify", &format!("{to}/{date}"), "--files-only"]),
        );
    }
    let last = json(&tracker, &bucket, &["publish", "--date", "2026-09-14", "--to", &to]);
    assert_eq!(
        read_json(Path::new(last["folder"].as_str().unwrap()).join("manifest.json"))["previous"]["name"],
        "2026-09-02"
    );
    assert_eq!(json(&tracker, &bucket, &["verify", &to])["name"], "2026-09-14.2");
}

#[test]
fn without_credentials_none_are_looked_for() {
    let (tracker, endpoint) = (Tracker::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut publish = tracker.command(&["publish", "--to", "s3://example/x"]);
    without_cloud(&mut publish).env("AWS_ENDPOINT_URL", format!("http://{}", endpoint.local_addr().unwrap()));
    says(ends(1, &mut publish).1, "set AWS_ACCESS_KEY_ID");
    endpoint.set_nonblocking(true).unwrap();
    assert_eq!(endpoint.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}
