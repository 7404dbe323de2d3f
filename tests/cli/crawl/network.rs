//! TLS, proxies, private addresses, and hosts that stall.

use std::{process::Command, sync::Arc, time::Duration};

use http::Version;
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use serde_json::json;

use crate::{
    fleet::{Fleet, Host, Mcp, Reply, Speaks, findings},
    support::Tracker,
};

#[track_caller]
fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn tls_is_verified_and_http_2_is_used_where_it_is_offered() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let mut trusted = String::new();
    let mut start = |name: &str, speaks, protocol: &str| {
        let address = Host::unused_address();
        let subject = if name == "misnamed" { "other.test".to_owned() } else { address.to_string() };
        let mut parameters = rcgen::CertificateParams::new([subject]).unwrap();
        parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
        if name == "expired" {
            parameters.not_after = rcgen::date_time_ymd(2020, 1, 1);
        }
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = parameters.self_signed(&key).unwrap();
        trusted.extend((name != "untrusted").then(|| certificate.pem()));
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let mut config = config.with_no_client_auth().with_single_cert(vec![certificate.into()], key).unwrap();
        config.alpn_protocols = vec![protocol.into()];
        let tls = Some(Arc::new(config).into());
        let host = Host::start(&fleet.runtime, address, tls, Mcp::new(speaks, &["a"]).handler());
        fleet.list(name, &format!("https://{}/mcp", host.address));
        host
    };
    let multiplexed =
        [Speaks::Modern, Speaks::Sessions, Speaks::Sse].map(|speaks| start(&format!("{speaks:?}"), speaks, "h2"));
    let old = start("old", Speaks::Sse, "http/1.1");
    let refused = ["untrusted", "misnamed", "expired"].map(|name| start(name, Speaks::Json, "h2"));
    fleet.list("no TLS", &format!("https://{}/mcp", fleet.host(|_| Reply::status(200)).address));

    let mut crawl = tracker.command(&["crawl", "--allow-private", "--registry", &fleet.url()]);
    succeeds(crawl.env("SSL_CERT_FILE", tracker.write("roots.pem", trusted)).env_remove("SSL_CERT_DIR"));
    let expected = json!({
        "Modern": "1", "Sessions": "1", "Sse": "1", "old": "1",
        "untrusted": "tls_error", "misnamed": "tls_error", "expired": "tls_error", "no TLS": "tls_error",
    });
    assert_eq!(json!(findings(&tracker)), expected);
    for host in multiplexed {
        assert!(host.connections() == 1 && host.calls().iter().all(|call| call.version == Version::HTTP_2));
    }
    assert_eq!(old.calls()[0].version, Version::HTTP_11);
    assert!(refused.iter().all(|host| host.calls().is_empty()));
}

#[test]
fn a_private_address_is_refused_in_any_spelling_with_or_without_a_proxy() {
    let fleet = Fleet::new();
    let proxy = fleet.host(|_| Reply::status(200));
    let host = Host::start(&fleet.runtime, std::net::Ipv4Addr::LOCALHOST, None, |_| Reply::status(200));
    let spellings = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "0177.0.0.1", "[::ffff:127.0.0.1]", "①②⑦.0.0.1"];
    for (n, name) in spellings.iter().enumerate() {
        fleet.list(name, &format!("http://{name}:{}/{n}", host.address.port()));
    }
    for proxy_url in [String::new(), proxy.url("")] {
        let tracker = Tracker::new();
        let mut crawl = tracker.command(&["crawl", "--registry", &fleet.url()]);
        succeeds(crawl.env("HTTP_PROXY", proxy_url).env("NO_PROXY", ""));
        assert_eq!(Vec::from_iter(findings(&tracker).into_values()), ["private_address"; 7]);
    }
    assert_eq!((host.connections(), proxy.connections()), (0, 0));
}

#[test]
fn a_proxy_that_the_environment_names_is_used() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let proxy = fleet.host(Mcp::new(Speaks::Sessions, &["a"]).handler());
    // Loopback is exempt from the proxy, but not in this spelling.
    let host = fleet.host(|_| Reply::status(500));
    fleet.list("far", &format!("http://[::ffff:{}]:{}/mcp", host.address.ip(), host.address.port()));
    let mut crawl = tracker.command(&["crawl", "--allow-private", "--registry", &fleet.url()]);
    succeeds(crawl.env("HTTP_PROXY", proxy.url("")).env("NO_PROXY", ""));
    assert_eq!((&*findings(&tracker)["far"], host.connections()), ("1", 0));
    assert!(proxy.calls().iter().all(|call| call.uri.port_u16() == Some(host.address.port())));
}

#[test]
fn hosts_that_stall_do_not_hold_up_the_rest() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let stalling = Vec::from_iter((0..300).map(|n| fleet.add(&format!("stalls {n}"), |_| Reply::silence())));
    let mut crawl = tracker.command(&["crawl", "--allow-private", "--timeout", "600", "--registry", &fleet.url()]);
    let mut crawl = crawl.spawn().unwrap();
    // Each is asked while all the others still keep us waiting.
    while stalling.iter().any(|host| host.calls().len() < 2) {
        assert_eq!(crawl.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(100));
    }
    crawl.kill().unwrap();
    crawl.wait().unwrap();
}

#[test]
fn a_low_limit_on_open_files_costs_no_reading() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    for n in 0..100 {
        let server = Mcp::new(Speaks::Sse, &["a"]);
        fleet.add(&format!("s{n}"), move |call| server.answer(call).after(Duration::from_millis(20)));
    }
    let crawl = tracker.command(&["crawl", "--allow-private", "--registry", &fleet.url()]);
    let mut limited = Command::new("sh");
    limited.args(["-c", "ulimit -n 128 && exec \"$@\"", "sh"]).arg(crawl.get_program()).args(crawl.get_args());
    succeeds(limited.envs(crawl.get_envs().filter_map(|(name, value)| Some((name, value?)))));
    assert_eq!(Vec::from_iter(findings(&tracker).into_values()), ["1"; 100]);
}
