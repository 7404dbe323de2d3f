//! A container in which `worker.js` answers requests, many at a time.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
};
use tokio_util::sync::DropGuard;

use crate::{
    cache::DOWNLOADS,
    container::{Container, Mount, Output},
    machine::{Machine, proxy_variables},
};

/// What it remembers of the registry is never older than this.
const LONGEST_SERVICE: Duration = Duration::from_secs(600);

type Askers = HashMap<u64, oneshot::Sender<Reply>>;

pub struct Worker {
    requests: mpsc::UnboundedSender<Value>,
    /// Empty once the worker has ended.
    waiting: Arc<Mutex<Option<Askers>>>,
    ids: AtomicU64,
    is_retired: AtomicBool,
    started: Instant,
    output: Arc<Output>,
    _alive: DropGuard,
}

#[derive(Deserialize)]
pub struct Reply {
    id: u64,
    /// Its memory is filling up.
    full: bool,
    pub done: Option<Value>,
    #[serde(default)]
    pub code: String,
    #[serde(default)]
    pub message: String,
}

impl Worker {
    /// `settings` may hold credentials, so they go by the pipe.
    pub async fn start(machine: &Machine, settings: &Value) -> io::Result<Self> {
        let toolchain = &machine.engine.toolchain;
        let (node, npm) = toolchain.node.clone().zip(toolchain.npm.as_ref()).ok_or(io::ErrorKind::NotFound)?;
        let script = machine.session.share("worker.js", include_str!("worker.js"))?;
        let command = ["node", &script.target.to_string_lossy(), &npm.to_string_lossy(), DOWNLOADS].map(str::to_owned);
        let mut job = machine.installer(command, "NODE_EXTRA_CA_CERTS")?;
        job.programs.push(("node", node));
        job.mounts.push(script);
        job.mounts.extend(machine.engine.uses_host().then(|| Mount::in_place(npm)));
        let Container { mut stdin, stdout, output, alive } = machine.engine.start(&job, &machine.session).await?;

        let (requests, mut unsent) = mpsc::unbounded_channel();
        let _ = requests.send(json!({"settings": settings, "variables": proxy_variables()}));
        tokio::spawn(async move {
            while let Some(request) = unsent.recv().await
                && stdin.write_all(format!("{request}\n").as_bytes()).await.is_ok()
            {}
        });
        let waiting = Arc::new(Mutex::new(Some(Askers::new())));
        tokio::spawn({
            let (waiting, mut lines) = (waiting.clone(), BufReader::new(stdout).lines());
            async move {
                while let Ok(Some(line)) = lines.next_line().await
                    && let Ok(reply) = serde_json::from_str::<Reply>(&line)
                {
                    let asker =
                        waiting.lock().expect("it is never poisoned").as_mut().and_then(|all| all.remove(&reply.id));
                    asker.map(|asker| asker.send(reply));
                }
                waiting.lock().expect("it is never poisoned").take();
            }
        });
        let (ids, is_retired) = Default::default();
        Ok(Self { requests, waiting, ids, is_retired, started: Instant::now(), output, _alive: alive })
    }

    /// The reply, or the worker's last words if it ended first.
    pub async fn ask(&self, mut request: Value) -> Result<Reply, String> {
        let (id, (asker, reply)) = (self.ids.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        request["id"] = id.into();
        self.waiting.lock().expect("it is never poisoned").as_mut().map(|all| all.insert(id, asker));
        let _ = self.requests.send(request);
        // A request that is given up cannot be called off, so the worker must end once its others are answered.
        let mut retirement = Retirement(Some(&self.is_retired));
        let reply = reply.await.map_err(|_| format!("npm ended unexpectedly: {}", self.output.stderr()))?;
        retirement.0.take_if(|_| !reply.full);
        Ok(reply)
    }

    /// Whether it should be given further requests.
    pub fn is_fit(&self) -> bool {
        !self.is_retired.load(Ordering::Relaxed) && self.started.elapsed() < LONGEST_SERVICE
    }
}

struct Retirement<'a>(Option<&'a AtomicBool>);

impl Drop for Retirement<'_> {
    fn drop(&mut self) {
        self.0.inspect(|is_retired| is_retired.store(true, Ordering::Relaxed));
    }
}
