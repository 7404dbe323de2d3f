//! An npm registry, a Python index and an MCP registry on loopback, with packages that a test makes up.

use std::{
    collections::HashMap,
    io::{Cursor, Write},
    process::Command,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};
use tokio::{net::TcpListener, runtime::Runtime};

use crate::support::Tracker;

/// The indexes serve nobody without it.
pub const TOKEN: &str = "planted-index-secret";

pub struct Index {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

#[derive(Default)]
struct State {
    pages: HashMap<String, Value>,
    archives: HashMap<String, Vec<u8>>,
    asked: Vec<String>,
    is_down: bool,
}

impl State {
    fn answer(&mut self, path: &str, headers: &HeaderMap) -> (StatusCode, &'static str, Vec<u8>) {
        let path = path.replace("%2f", "/").replace("%2F", "/");
        self.asked.push(path.clone());
        let logins = [format!("Bearer {TOKEN}"), format!("Basic {}", BASE64_STANDARD.encode(format!("ada:{TOKEN}")))];
        let is_known = logins.iter().any(|login| headers.get("authorization").is_some_and(|given| given == login));
        let refusal =
            |status| (status, "application/json", json!({"error": format!("not for {TOKEN}")}).to_string().into());
        match (self.pages.get(&path), self.archives.get(&path)) {
            (Some(page), _) if path.starts_with("/v0.1") => {
                (StatusCode::OK, "application/json", page.to_string().into())
            }
            _ if !is_known => refusal(StatusCode::UNAUTHORIZED),
            (_, Some(_)) if self.is_down => refusal(StatusCode::FORBIDDEN),
            (Some(page), _) => (StatusCode::OK, "application/vnd.pypi.simple.v1+json", page.to_string().into()),
            (_, Some(archive)) => (StatusCode::OK, "application/octet-stream", archive.clone()),
            _ => refusal(StatusCode::NOT_FOUND),
        }
    }
}

impl Index {
    pub fn start() -> Self {
        let (runtime, state) = (Runtime::new().unwrap(), Arc::new(Mutex::new(State::default())));
        state.lock().unwrap().pages.insert("/v0.1/servers".into(), json!({"servers": [], "metadata": {}}));
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, shared) = (format!("http://{}", listener.local_addr().unwrap()), state.clone());
        let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
            let (status, kind, body) = shared.lock().unwrap().answer(uri.path(), &headers);
            (status, [("content-type", kind)], body)
        });
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { url, state, _runtime: runtime }
    }

    /// Points a command's npm and uv here, and nowhere else.
    pub fn serve(&self, command: &mut Command, tracker: &Tracker) {
        let is_of_an_index =
            |name: &str| ["uv_", "npm_config_"].iter().any(|start| name.to_lowercase().starts_with(start));
        for (name, _) in std::env::vars().filter(|(name, _)| is_of_an_index(name)) {
            command.env_remove(name);
        }
        let host = self.url.trim_start_matches("http://");
        let npmrc = tracker.write("home/.npmrc", format!("registry={}/npm/\n//{host}/:_authToken={TOKEN}\n", self.url));
        command.env("npm_config_userconfig", npmrc).env("NO_PROXY", "127.0.0.1");
        command.env("UV_DEFAULT_INDEX", format!("http://ada:{TOKEN}@{host}/simple"));
    }

    /// The paths that were asked for since the last call.
    pub fn asked(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().asked)
    }

    pub fn refuse_downloads(&self, is_down: bool) {
        self.state.lock().unwrap().is_down = is_down;
    }

    /// Serves one archive's bytes in place of another's.
    pub fn swap_archive(&self, path: &str, other: &str) {
        let archives = &mut self.state.lock().unwrap().archives;
        archives.insert(path.to_owned(), archives[other].clone());
    }

    /// Lists a package in the MCP registry.
    pub fn register(&self, package: Value) {
        let name = format!("test.example/{}", package["identifier"].as_str().unwrap());
        let row = json!({"server": {"name": name, "version": "1.0.0", "packages": [package]}});
        self.state.lock().unwrap().pages.get_mut("/v0.1/servers").unwrap()["servers"].as_array_mut().unwrap().push(row);
    }

    /// Publishes `NAME@VERSION` on a day of January 2026, with one bin that runs `code` after `serve.js`.
    pub fn npm(&self, release: &str, day: u32, code: &str) {
        self.npm_with(release, day, code, json!({}), &[]);
    }

    /// The same, with more in its `package.json` and more files.
    pub fn npm_with(&self, release: &str, day: u32, code: &str, more: Value, files: &[(&str, &str)]) {
        let (name, version) = release.rsplit_once('@').unwrap();
        let mut manifest =
            json!({"name": name, "version": version, "bin": {name.rsplit('/').next().unwrap(): "index.js"}});
        manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let (json, script) =
            (manifest.to_string(), format!("#!/usr/bin/env node\n{}{code}", include_str!("servers/serve.js")));
        let archive = tarball("package", &[&[("package.json", json.as_str()), ("index.js", &script)], files].concat());
        let path = format!("/npm/{name}/-/archive-{version}.tgz");
        let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&archive)));
        manifest["dist"] = json!({"tarball": format!("{}{path}", self.url), "integrity": integrity});
        let mut state = self.state.lock().unwrap();
        state.archives.insert(path, archive);
        let page = state.pages.entry(format!("/npm/{name}")).or_insert(json!({"name": name}));
        (page["versions"][version], page["time"][version], page["dist-tags"]["latest"]) =
            (manifest, time(day), version.into());
    }

    /// Publishes a wheel whose script runs the line `code` after `serve.py`. `metadata` is further lines of its own.
    pub fn wheel(&self, release: &str, day: u32, code: &str, metadata: &str, files: &[(&str, &str)]) {
        let (name, version) = release.split_once('@').unwrap();
        let module = name.replace('-', "_");
        let info = |file: &str| format!("{module}-{version}.dist-info/{file}");
        let own = [
            (format!("{module}.py"), format!("{}\ndef main():\n    {code}\n", include_str!("servers/serve.py"))),
            (info("METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}\n")),
            (info("WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into()),
            (info("entry_points.txt"), format!("[console_scripts]\n{name} = {module}:main\n")),
        ];
        let mut all: Vec<_> =
            own.into_iter().chain(files.iter().map(|&(path, text)| (path.into(), text.into()))).collect();
        let record =
            all.iter().map(|(path, _)| path).chain([&info("RECORD")]).map(|path| format!("{path},,\n")).collect();
        all.push((info("RECORD"), record));
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, text) in all {
            zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        self.upload(name, &format!("{module}-{version}-py3-none-any.whl"), day, zip.finish().unwrap().into_inner());
    }

    /// Publishes a source archive whose build runs `code`.
    pub fn sdist(&self, release: &str, day: u32, code: &str) {
        let project = "[build-system]\nrequires = []\nbuild-backend = 'build'\nbackend-path = ['.']\n";
        let (name, stem) = (release.split_once('@').unwrap().0, release.replace('@', "-"));
        self.upload(
            name,
            &format!("{stem}.tar.gz"),
            day,
            tarball(&stem, &[("pyproject.toml", project), ("build.py", code)]),
        );
    }

    fn upload(&self, name: &str, filename: &str, day: u32, archive: Vec<u8>) {
        let (path, hashes) = (format!("/files/{filename}"), json!({"sha256": hex::encode(Sha256::digest(&archive))}));
        let file = json!({"filename": filename, "url": path, "upload-time": time(day), "hashes": hashes});
        let mut state = self.state.lock().unwrap();
        state.archives.insert(path, archive);
        let empty = json!({"meta": {"api-version": "1.1"}, "name": name, "files": []});
        state.pages.entry(format!("/simple/{name}/")).or_insert(empty)["files"].as_array_mut().unwrap().push(file);
    }
}

fn time(day: u32) -> Value {
    format!("2026-01-{day:02}T12:00:00.000Z").into()
}

/// A file whose text is `-> TARGET` is a link.
fn tarball(folder: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, text) in files {
        let mut header = tar::Header::new_ustar();
        // The library's own setter refuses a path that climbs out.
        let path = format!("{folder}/{path}");
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        let link = text.strip_prefix("-> ").inspect(|target| header.set_link_name(target).unwrap());
        let content = if link.is_some() { "" } else { text };
        header.set_entry_type(if link.is_some() { tar::EntryType::Symlink } else { tar::EntryType::Regular });
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}
