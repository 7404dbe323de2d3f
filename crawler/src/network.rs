//! How we appear on the network, and the HTTP clients that follow from that.

use std::{
    io,
    net::{IpAddr, ToSocketAddrs},
    str::FromStr,
    sync::{Arc, OnceLock},
    thread,
};

use futures::{FutureExt, future::BoxFuture};
use reqwest::ClientBuilder;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tooltrail_protocol::{Failure, Outcome};
use url::Url;

const LOOKUP_STACK_BYTES: usize = 512 << 10;

/// Gives a host name's addresses.
pub type Resolver = Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

/// Whom a server's owner can write to: a URL or an e-mail address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contact(String);

/// Text that cannot go in a `User-Agent`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a contact is a URL or an e-mail address of at most 200 ASCII characters, without spaces or parentheses")]
pub struct InvalidContact;

impl FromStr for Contact {
    type Err = InvalidContact;

    fn from_str(text: &str) -> Result<Self, InvalidContact> {
        let text = text.trim();
        let fits = text.len() <= 200 && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"()\\".contains(&byte));
        (fits && text.contains(['@', '.'])).then(|| Self(text.to_owned())).ok_or(InvalidContact)
    }
}

/// Our name, trusted certificates and name lookup.
pub struct Network {
    user_agent: String,
    pub(crate) resolver: Resolver,
    tls: OnceLock<Result<ClientConfig, rustls::Error>>,
    no_tls: OnceLock<Result<ClientConfig, rustls::Error>>,
}

impl Network {
    /// The system's own resolver, certificates and proxy.
    pub fn new(contact: Option<&Contact>) -> Self {
        let comment = contact.map(|Contact(contact)| format!("+{contact}; ")).unwrap_or_default();
        let resolver: Resolver = Arc::new(|name| look_up(name).boxed());
        let user_agent = format!(
            "tooltrail/{} ({comment}lists tools only; obeys robots.txt rules for tooltrail)",
            env!("CARGO_PKG_VERSION")
        );
        Self { user_agent, resolver, tls: OnceLock::new(), no_tls: OnceLock::new() }
    }

    /// The same, with another way to look up servers' names.
    pub fn with_resolver(self, resolver: Resolver) -> Self {
        Self { resolver, ..self }
    }

    /// A client for `url`'s origin. The certificates are loaded once, so that each origin can have a client of its
    /// own, whose connections close when it is dropped. No proxy stands between us and a host on this machine.
    pub(crate) fn client(&self, url: &Url, is_local: bool) -> Result<ClientBuilder, Failure> {
        let tls = if is_local && url.scheme() == "http" {
            self.no_tls.get_or_init(|| tls(false))
        } else {
            self.tls.get_or_init(|| tls(true))
        };
        let tls = tls.clone().map_err(|error| Failure::new(Outcome::TlsError, error))?;
        let client = tooltrail_protocol::http::client().user_agent(&self.user_agent).tls_backend_preconfigured(tls);
        Ok(if is_local { client.no_proxy() } else { client })
    }
}

/// Each lookup has a thread of its own. In a pool, names whose servers are dead would keep the others waiting.
async fn look_up(name: String) -> io::Result<Vec<IpAddr>> {
    let (sender, addresses) = tokio::sync::oneshot::channel();
    thread::Builder::new().stack_size(LOOKUP_STACK_BYTES).spawn(move || sender.send((name, 0).to_socket_addrs()))?;
    Ok(addresses.await.map_err(io::Error::other)??.map(|address| address.ip()).collect())
}

fn tls(trusts_system: bool) -> Result<ClientConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match trusts_system {
        true => builder.with_platform_verifier()?,
        false => builder.with_root_certificates(RootCertStore::empty()),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}
