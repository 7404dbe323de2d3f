//! A real S3 server, SeaweedFS, on loopback.

use std::{
    env,
    fs::{self, File},
    net::TcpListener,
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use futures::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig, aws::AmazonS3Builder};
use serde_json::json;
use tempfile::TempDir;

const NAME: &str = "snapshots";
const KEY: &str = "tooltrail-test";
const SECRET: &str = "only-for-this-test";

pub struct Bucket {
    server: Child,
    /// Of the S3 API.
    pub port: u16,
    folder: TempDir,
}

impl Bucket {
    /// Starts a server with one empty bucket, which anyone may read.
    pub fn start() -> Self {
        // A port that was free may be taken again before the server binds it.
        (0..3).find_map(|_| Self::try_start()).expect("weed keeps ending as it starts")
    }

    fn try_start() -> Option<Self> {
        let folder = TempDir::new().unwrap();
        let credentials = [json!({"accessKey": KEY, "secretKey": SECRET})];
        let identities = json!({"identities": [
            {"name": "publisher", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]},
            {"name": "anonymous", "actions": ["Read"]},
        ]});
        fs::write(folder.path().join("s3.json"), identities.to_string()).unwrap();
        let flags =
            ["s3", "master", "volume", "filer"].map(|part| [format!("-{part}.port"), format!("-{part}.port.grpc")]);
        let free = Vec::from_iter(flags.as_flattened().iter().map(|_| TcpListener::bind("127.0.0.1:0").unwrap()));
        let ports = Vec::from_iter(free.into_iter().map(|listener| listener.local_addr().unwrap().port()));
        let log = File::create(folder.path().join("log")).unwrap();
        let server = Command::new("weed")
            .args(["server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"])
            .args(["-dir=.", "-volume.max=16", "-volume.minFreeSpace=0", "-master.volumeSizeLimitMB=256"])
            .args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"])
            .args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"])
            .args(flags.as_flattened().iter().zip(&ports).map(|(flag, port)| format!("{flag}={port}")))
            .current_dir(folder.path())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .expect("weed is not on PATH; see .ci/install.d/snapshots.sh");
        let mut bucket = Self { server, port: ports[0], folder };
        let (store, start) = (bucket.store(), Instant::now());
        // The server makes a bucket when its administrator first writes to it.
        while let Err(error) = block_on(async {
            store.put(&"ready".into(), "yes".into()).await?;
            store.delete(&"ready".into()).await
        }) {
            if bucket.server.try_wait().unwrap().is_some() {
                eprintln!("{}", fs::read_to_string(bucket.folder.path().join("log")).unwrap());
                return None;
            }
            assert!(start.elapsed() < Duration::from_secs(180), "weed does not answer: {error}");
            thread::sleep(Duration::from_millis(200));
        }
        Some(bucket)
    }

    pub fn url(&self, prefix: &str) -> String {
        format!("s3://{NAME}/{prefix}")
    }

    /// Where anyone can read the same files over plain HTTP.
    pub fn web_url(&self, prefix: &str) -> String {
        format!("http://127.0.0.1:{}/{NAME}/{prefix}", self.port)
    }

    /// The variables that let tooltrail write here.
    pub fn envs(&self) -> [(&'static str, String); 3] {
        let endpoint = format!("http://127.0.0.1:{}", self.port);
        [("AWS_ENDPOINT_URL", endpoint), ("AWS_ACCESS_KEY_ID", KEY.into()), ("AWS_SECRET_ACCESS_KEY", SECRET.into())]
    }

    /// The key of every object under a prefix, in order.
    pub fn list(&self, prefix: &str) -> Vec<String> {
        let objects = self.store().list(Some(&prefix.into())).map_ok(|object| object.location.into());
        let mut keys: Vec<String> = block_on(objects.try_collect()).unwrap();
        keys.sort();
        keys
    }

    fn store(&self) -> impl ObjectStore + use<> {
        let builder = AmazonS3Builder::new().with_bucket_name(NAME).with_allow_http(true);
        let builder = builder.with_endpoint(&self.envs()[0].1).with_access_key_id(KEY).with_secret_access_key(SECRET);
        builder.with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() }).build().unwrap()
    }
}

/// Runs on a thread of its own, so that a test may be async or not.
fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> T {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    thread::scope(|scope| scope.spawn(|| runtime().block_on(work)).join().unwrap())
}

impl Drop for Bucket {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

/// Keeps this machine's own cloud settings from a command.
pub fn without_cloud(command: &mut Command) -> &mut Command {
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_")) {
        command.env_remove(name);
    }
    command
}
