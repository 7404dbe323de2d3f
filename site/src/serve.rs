//! A preview of a site that is in a folder.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use axum::{
    Router,
    extract::Request,
    http::{HeaderValue, StatusCode, header, uri::Authority},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
};
use tokio::net::TcpListener;
use tower_http::services::ServeDir;

/// A web server that only this machine can reach.
pub struct Preview {
    listener: TcpListener,
    address: SocketAddr,
}

impl Preview {
    /// Listens on loopback. Port 0 is any that is free.
    pub async fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    /// The address of the front page.
    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Serves the files in `folder` until it is dropped.
    pub async fn serve(self, folder: &Path) -> io::Result<()> {
        let files = Router::new().fallback_service(ServeDir::new(folder)).layer(from_fn(only_loopback_names));
        axum::serve(self.listener, files).await
    }
}

/// A web page whose own name resolves to loopback must not be able to read a site that is not yet public.
async fn only_loopback_names(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    if !host.is_some_and(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]")) {
        return (StatusCode::FORBIDDEN, "This preview answers only to 127.0.0.1 and localhost.\n").into_response();
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response
}
