//! What depends on name lookup. Every name here stands for a listener of our own, or for nothing.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use axum::{
    Router,
    http::{StatusCode, Uri},
    response::{IntoResponse, Redirect},
};
use futures::{FutureExt, future};
use tokio::{net::TcpListener, sync::mpsc::channel, time::sleep};
use tooltrail_crawler::{Network, Remote, Resolver, Settings, crawl};
use tooltrail_records::{OWN_SOURCE, Target};

/// What plays the public internet.
const OUTSIDE: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 2));
const INSIDE: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

fn resolver(look_up: impl Fn(&str) -> Vec<IpAddr> + Send + Sync + 'static) -> Resolver {
    Arc::new(move |name| future::ready(Ok(look_up(&name))).boxed())
}

async fn serve(address: impl Into<SocketAddr>, router: Router) -> u16 {
    let listener = TcpListener::bind(address.into()).await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(axum::serve(listener, router).into_future());
    port
}

/// Each URL's outcome, or the reason why it was skipped, sorted.
async fn outcomes(resolver: Resolver, settings: Settings, urls: impl IntoIterator<Item = String>) -> Vec<String> {
    let remotes = Vec::from_iter(urls.into_iter().map(|url| Remote::new(Target::new(OWN_SOURCE, &url, None))));
    let (sender, mut visits) = channel(remotes.len());
    crawl(Network::new(None).with_resolver(resolver), settings, remotes, sender).await.unwrap();
    let findings = std::iter::from_fn(|| visits.try_recv().ok()).map(|visit| visit.finding);
    let mut outcomes = Vec::from_iter(
        findings.map(|finding| finding.map_or_else(|skip| skip.to_string(), |found| found.attempt.outcome)),
    );
    outcomes.sort();
    outcomes
}

fn only_outside() -> Settings {
    Settings { may_reach: |address| address == OUTSIDE, ..Settings::default() }
}

#[tokio::test]
async fn no_name_or_redirect_leads_inside() {
    let inside = TcpListener::bind((INSIDE, 0)).await.unwrap();
    let port = inside.local_addr().unwrap().port();
    // `/NAME` redirects to that host, and `robots.txt` leads inside too.
    let redirect = async move |uri: Uri| {
        Redirect::temporary(&format!("http:/{}:{port}/", uri.path().replace("robots.txt", "inside.test")))
    };
    let outside = serve((OUTSIDE, 0), Router::new().fallback(redirect)).await;
    let names = resolver(|name| match name {
        "outside.test" => vec![OUTSIDE],
        "both.test" => vec![OUTSIDE, INSIDE],
        _ => vec![INSIDE],
    });
    let urls = ["inside.test", "both.test", "127.0.0.1", "[::ffff:7f00:1]"]
        .map(|host| [format!("http://{host}:{port}/"), format!("http://outside.test:{outside}/{host}")]);
    assert_eq!(outcomes(names, only_outside(), urls.concat()).await, ["private_address"; 8]);
    assert_eq!(inside.into_std().unwrap().accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_name_that_turns_inside_after_the_check_gains_nothing() {
    let inside = TcpListener::bind((INSIDE, 0)).await.unwrap();
    let port = inside.local_addr().unwrap().port();
    // Each request takes a new connection, and so a new chance to look the name up.
    serve((OUTSIDE, port), Router::new().fallback(async || (StatusCode::UNAUTHORIZED, [("connection", "close")])))
        .await;
    let lookups = AtomicUsize::new(0);
    let names = resolver(move |_| vec![if lookups.fetch_add(1, SeqCst) == 0 { OUTSIDE } else { INSIDE }]);
    assert_eq!(outcomes(names, only_outside(), [format!("http://turning.test:{port}/")]).await, ["auth_required"]);
    assert_eq!(inside.into_std().unwrap().accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn an_operators_subdomains_share_one_limit() {
    static AT_ONCE: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    let count = async || {
        MOST.fetch_max(AT_ONCE.fetch_add(1, SeqCst) + 1, SeqCst);
        sleep(Duration::from_millis(20)).await;
        AT_ONCE.fetch_sub(1, SeqCst);
        StatusCode::UNAUTHORIZED.into_response()
    };
    let port = serve((OUTSIDE, 0), Router::new().fallback(count)).await;
    let urls = (0..8).map(|n| format!("http://s{n}.eu.operator.test{}:{port}/", ".".repeat(n % 2)));
    assert_eq!(outcomes(resolver(|_| vec![OUTSIDE]), only_outside(), urls).await, ["auth_required"; 8]);
    assert_eq!(MOST.load(SeqCst), 2);
}

#[tokio::test]
async fn a_name_without_an_address_is_a_dns_error() {
    assert_eq!(
        outcomes(resolver(|_| Vec::new()), only_outside(), ["http://gone.test/".to_owned()]).await,
        ["dns_error"]
    );
}

#[tokio::test]
async fn an_operator_that_never_answers_is_given_up() {
    let stalling: Resolver = Arc::new(|_| future::pending().boxed());
    let settings = Settings { per_host: 1, timeout: Duration::from_millis(20), ..only_outside() };
    let outcomes = outcomes(stalling, settings, (0..30).map(|n| format!("http://s{n}.operator.test/"))).await;
    assert_eq!(outcomes, [&["timeout"; 20][..], &["unresponsive"; 10]].concat());
}
