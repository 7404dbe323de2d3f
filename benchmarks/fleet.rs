//! A registry of many generated servers on loopback, for benchmarks: `fleet SERVERS`. It prints its address.
//!
//! Six servers in ten can be read. `POST /_next-day` changes one in eighteen of them. Each hundred servers share a
//! host, at an address of its own in 127.0.0.0/8, which Linux has and macOS has not.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::Result;
use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::{get, post},
};
use clap::Parser;
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::net::TcpListener;

const SERVERS_ON_A_HOST: usize = 100;
const WORDS: &str = "the a of to for with by from returns lists creates updates deletes searches record file user project \
    query result page limit filter name date status field value account message optional default given matching current";

#[derive(Parser)]
struct Args {
    servers: usize,
}

struct World {
    servers: usize,
    hosts: Vec<SocketAddr>,
    /// Lists of tools without their closing bracket, which servers share but for one more tool.
    lists: Vec<String>,
    day: AtomicU64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Args { servers } = Args::parse();
    let mut listeners = Vec::new();
    for host in 0..=(servers / SERVERS_ON_A_HOST) as u32 {
        listeners.push(TcpListener::bind((Ipv4Addr::from_bits(Ipv4Addr::LOCALHOST.to_bits() + host), 0)).await?);
    }
    let hosts: Vec<_> = listeners.iter().map(TcpListener::local_addr).try_collect()?;
    println!("http://{}", hosts[0]);
    let world = World { servers, hosts, lists: (0..4000).map(tools).collect(), day: 0.into() };
    let next_day = async |State(world): State<Arc<World>>| world.day.fetch_add(1, Ordering::Relaxed).to_string();
    let routes = Router::new()
        .route("/v0.1/servers", get(registry))
        .route("/_next-day", post(next_day))
        .route("/mcp/{server}", post(converse))
        .with_state(Arc::new(world));
    let serving =
        listeners.into_iter().map(|listener| tokio::spawn(axum::serve(listener, routes.clone()).into_future()));
    futures::future::try_join_all(serving).await?;
    Ok(())
}

fn tools(seed: u64) -> String {
    let (mut dice, words) = (fastrand::Rng::with_seed(seed), WORDS.split_whitespace().collect_vec());
    let count = dice.usize(1..24);
    let mut prose = |most| (0..dice.usize(1..most)).map(|_| words[dice.usize(..words.len())]).join(" ");
    let tool = |number| {
        let parameter = |_| (prose(3).replace(' ', "_"), json!({"type": "string", "description": prose(16)}));
        let schema = json!({"type": "object", "properties": (0..4).map(parameter).collect::<Value>()});
        json!({"name": format!("tool_{number}"), "description": prose(80), "inputSchema": schema})
    };
    format!("[{}", (0..count).map(tool).join(","))
}

async fn registry(State(world): State<Arc<World>>, Query(query): Query<HashMap<String, String>>) -> Json<Value> {
    let first = query.get("cursor").and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
    let end = world.servers.min(first + 100);
    let entry = |number: usize| {
        let url = format!("http://{}/mcp/{number}", world.hosts[number % world.hosts.len()]);
        let remotes = json!([{"type": "streamable-http", "url": url}]);
        json!({
            "server": {"name": format!("example.fleet/s{number:06}"), "version": "1.0.0", "remotes": remotes},
            "_meta": {"io.modelcontextprotocol.registry/official": {"status": "active", "isLatest": true}},
        })
    };
    let next = (end < world.servers).then(|| end.to_string());
    Json(json!({"servers": (first..end).map(entry).collect::<Value>(), "metadata": {"nextCursor": next}}))
}

async fn converse(
    State(world): State<Arc<World>>,
    Path(server): Path<u64>,
    Json(request): Json<Value>,
) -> Result<impl IntoResponse, StatusCode> {
    let mut dice = fastrand::Rng::with_seed(server);
    if dice.u8(..10) >= 6 {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let result = match request["method"].as_str() {
        Some("initialize") => json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}).to_string(),
        Some("tools/list") => {
            let list = &world.lists[dice.usize(..world.lists.len())];
            let edits = (world.day.load(Ordering::Relaxed) + dice.u64(..18)) / 18;
            let own = json!({"name": "about", "description": format!("Server {server}, revision {edits}.")});
            format!(r#"{{"tools":{list},{own}]}}"#)
        }
        Some("notifications/initialized") => return Err(StatusCode::ACCEPTED),
        _ => return Err(StatusCode::BAD_REQUEST),
    };
    Ok((
        [(CONTENT_TYPE, "application/json")],
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request["id"]),
    ))
}
