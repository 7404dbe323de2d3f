//! One listener, and the view from its side.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Instant,
};

use http::{HeaderMap, Method, Request, Response, Version};
use http_body_util::BodyExt;
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};
use tokio_rustls::TlsAcceptor;

use super::Reply;

/// A request.
#[derive(Debug, Clone)]
pub struct Call {
    pub method: Method,
    pub uri: http::Uri,
    pub path: String,
    pub headers: HeaderMap,
    pub version: Version,
    /// Its body, or null.
    pub message: Value,
    pub at: Instant,
    /// Which of the host's connections it came on.
    pub connection: usize,
}

impl Call {
    /// Its JSON-RPC method, or else its HTTP method.
    pub fn name(&self) -> &str {
        self.message["method"].as_str().unwrap_or(self.method.as_str())
    }

    pub fn is_for_robots(&self) -> bool {
        self.path == "/robots.txt"
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn cursor(&self) -> Option<&str> {
        self.message["params"]["cursor"].as_str()
    }

    /// The response that gives this JSON text as its result.
    pub fn result(&self, result: &str) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, self.message["id"])
    }

    pub fn error(&self, code: i64, message: &str, data: Value) -> String {
        let error = json!({"code": code, "message": message, "data": data});
        json!({"jsonrpc": "2.0", "id": self.message["id"], "error": error}).to_string()
    }
}

/// It serves for as long as its fleet lives.
#[derive(Clone)]
pub struct Host {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

struct State {
    answer: Box<dyn FnMut(&Call) -> Reply + Send>,
    calls: Vec<Call>,
    connections: usize,
    at_once: usize,
    most_at_once: usize,
}

impl Host {
    pub fn start(
        runtime: &Runtime,
        address: Ipv4Addr,
        tls: Option<TlsAcceptor>,
        answer: impl FnMut(&Call) -> Reply + Send + 'static,
    ) -> Self {
        let listener = runtime.block_on(TcpListener::bind((address, 0))).unwrap();
        let state = State { answer: Box::new(answer), calls: Vec::new(), connections: 0, at_once: 0, most_at_once: 0 };
        let host = Self { address: listener.local_addr().unwrap(), state: Arc::new(Mutex::new(state)) };
        runtime.spawn(host.clone().serve(listener, tls));
        host
    }

    /// A loopback address that is no other host's, and so an operator of its own.
    pub fn unused_address() -> Ipv4Addr {
        static NEXT: AtomicU32 = AtomicU32::new(0x7f_40_00_01);
        NEXT.fetch_add(1, Relaxed).into()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Every request so far.
    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().unwrap().calls.clone()
    }

    /// The names of the requests since this was last asked, but for `robots.txt`.
    pub fn take_names(&self) -> Vec<String> {
        let calls = std::mem::take(&mut self.state.lock().unwrap().calls);
        calls.iter().filter(|call| !call.is_for_robots()).map(|call| call.name().to_owned()).collect()
    }

    pub fn connections(&self) -> usize {
        self.state.lock().unwrap().connections
    }

    /// The most requests that have waited for the start of their replies at one time.
    pub fn most_at_once(&self) -> usize {
        self.state.lock().unwrap().most_at_once
    }

    async fn serve(self, listener: TcpListener, tls: Option<TlsAcceptor>) {
        while let Ok((socket, _)) = listener.accept().await {
            let _ = socket.set_nodelay(true);
            let (host, tls) = (self.clone(), tls.clone());
            let connection = {
                let mut state = self.state.lock().unwrap();
                state.connections += 1;
                state.connections
            };
            tokio::spawn(async move {
                let service = service_fn(|request| host.clone().answer(request, connection));
                let server = auto::Builder::new(TokioExecutor::new());
                match tls {
                    Some(tls) => server.serve_connection(TokioIo::new(tls.accept(socket).await?), service).await,
                    None => server.serve_connection(TokioIo::new(socket), service).await,
                }
            });
        }
    }

    async fn answer(self, request: Request<Incoming>, connection: usize) -> io::Result<Response<axum::body::Body>> {
        let (http::request::Parts { method, uri, headers, version, .. }, body) = request.into_parts();
        let message = serde_json::from_slice(&body.collect().await.map_err(io::Error::other)?.to_bytes());
        let (path, message) = (uri.path().to_owned(), message.unwrap_or_default());
        let call = Call { method, uri, path, headers, version, message, at: Instant::now(), connection };
        let reply = {
            let mut state = self.state.lock().unwrap();
            state.at_once += 1;
            state.most_at_once = state.most_at_once.max(state.at_once);
            let reply = (state.answer)(&call);
            state.calls.push(call);
            reply
        };
        let _waiting = Waiting(self);
        reply.send().await
    }
}

/// Counts a request out again, also when its client has left.
struct Waiting(Host);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.state.lock().unwrap().at_once -= 1;
    }
}
