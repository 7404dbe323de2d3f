//! A registry and the story's servers, on loopback.

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{
        IntoResponse, Response,
        sse::{Event, Sse},
    },
    routing::get,
};
use futures::{
    StreamExt,
    channel::mpsc::{UnboundedSender, unbounded},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::story::{SERVERS, Server, Speaks};

const MODERN: &str = "2026-07-28";

/// It serves until it is dropped.
pub struct Fleet {
    world: Arc<World>,
    _serving: AbortOnDropHandle<io::Result<()>>,
}

struct World {
    address: SocketAddr,
    day: AtomicUsize,
    /// Each legacy server's open stream. A crawl has one at a time.
    streams: Mutex<HashMap<&'static str, UnboundedSender<Event>>>,
}

impl Fleet {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let world = Arc::new(World { address: listener.local_addr()?, day: 0.into(), streams: Mutex::default() });
        let routes = Router::new()
            .route("/v0.1/servers", get(registry))
            .route("/mcp/{name}", get(open_stream).post(converse))
            .with_state(world.clone());
        Ok(Self { world, _serving: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future())) })
    }

    pub fn registry(&self) -> String {
        format!("http://{}", self.world.address)
    }

    pub fn set_day(&self, day: usize) {
        self.world.day.store(day, Ordering::Relaxed);
    }
}

impl World {
    /// The server and its tools, or the status with which it turns everyone away.
    fn server(&self, name: &str) -> Result<(&'static Server, Value), StatusCode> {
        let server = SERVERS.iter().find(|server| server.name == name).ok_or(StatusCode::NOT_FOUND)?;
        if server.speaks == Speaks::Nothing {
            return Err(StatusCode::UNAUTHORIZED);
        }
        Ok((server, (server.tools)(self.day.load(Ordering::Relaxed)).ok_or(StatusCode::SERVICE_UNAVAILABLE)?))
    }

    fn streams(&self) -> impl std::ops::DerefMut<Target = HashMap<&'static str, UnboundedSender<Event>>> {
        self.streams.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

async fn registry(State(world): State<Arc<World>>) -> Json<Value> {
    let entry = |Server { name, speaks, .. }: &Server| {
        let transport = if *speaks == Speaks::LegacySse { "sse" } else { "streamable-http" };
        let remote = json!({"type": transport, "url": format!("http://{}/mcp/{name}", world.address)});
        json!({
            "server": {"name": format!("example.demo/{name}"), "version": "1.0.0", "remotes": [remote]},
            "_meta": {"io.modelcontextprotocol.registry/official": {"status": "active", "isLatest": true}},
        })
    };
    Json(json!({"servers": SERVERS.iter().map(entry).collect::<Value>(), "metadata": {"count": SERVERS.len()}}))
}

async fn open_stream(State(world): State<Arc<World>>, Path(name): Path<String>) -> Result<Response, StatusCode> {
    let (server, _) = world.server(&name)?;
    if server.speaks != Speaks::LegacySse {
        return Err(StatusCode::METHOD_NOT_ALLOWED);
    }
    let (sender, events) = unbounded();
    world.streams().insert(server.name, sender);
    let endpoint = Event::default().event("endpoint").data(format!("/mcp/{name}"));
    Ok(Sse::new(futures::stream::iter([endpoint]).chain(events).map(Ok::<_, Infallible>)).into_response())
}

async fn converse(
    State(world): State<Arc<World>>,
    Path(name): Path<String>,
    Json(request): Json<Value>,
) -> Result<Response, StatusCode> {
    let (server, tools) = world.server(&name)?;
    let Some(id) = request.get("id") else { return Ok(StatusCode::ACCEPTED.into_response()) };
    let (capabilities, info) = (json!({"tools": {}}), json!({"name": name, "version": "1.0.0"}));
    let (member, content) = match (request["method"].as_str(), server.speaks == Speaks::Modern) {
        (Some("server/discover"), true) => {
            let meta = json!({"io.modelcontextprotocol/serverInfo": info});
            ("result", json!({"supportedVersions": [MODERN], "capabilities": capabilities, "_meta": meta}))
        }
        (Some("initialize"), false) => {
            let version = if server.speaks == Speaks::LegacySse { "2024-11-05" } else { "2025-11-25" };
            ("result", json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}))
        }
        (Some("tools/list"), _) => ("result", json!({"tools": tools})),
        _ => ("error", json!({"code": -32601, "message": "Method not found"})),
    };
    let reply = json!({"jsonrpc": "2.0", "id": id, member: content});
    if server.speaks != Speaks::LegacySse {
        return Ok(Json(reply).into_response());
    }
    let stream = world.streams().get(server.name).cloned().ok_or(StatusCode::METHOD_NOT_ALLOWED)?;
    stream.unbounded_send(Event::default().data(reply.to_string())).map_err(|_| StatusCode::METHOD_NOT_ALLOWED)?;
    Ok(StatusCode::ACCEPTED.into_response())
}
