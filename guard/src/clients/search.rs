//! Going through the places, file by file.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use glob::Pattern;
use itertools::Itertools;
use serde_json::Value;
use url::Url;
use walkdir::WalkDir;

use super::{
    Client, Entry, Found, Places, Scope,
    document::{Document, lists, member, member_at, members, tables},
    known::{self, Base, KNOWN},
    setup,
    variables::Variables,
};
use crate::{FileError, LaunchId};

/// How far below `**` a plugin's file can be.
const DEEPEST: usize = 6;

struct Search<'a> {
    places: &'a Places,
    environment: &'a dyn Fn(&str) -> Option<String>,
    /// Claude Code's record of each project, by path.
    claude_projects: Value,
    gemini_enablement: Value,
    read: HashSet<PathBuf>,
    found: Found,
}

/// A file, and what its place says about it.
#[derive(Clone, Copy)]
struct Source<'a> {
    file: &'a Path,
    clients: &'a [Client],
    scope: Option<Scope>,
    project: &'a Path,
    plugin: Option<&'a Path>,
}

pub(super) fn run(places: &Places, environment: &dyn Fn(&str) -> Option<String>) -> Found {
    let (claude_projects, gemini_enablement, read, found) = Default::default();
    let mut search = Search { places, environment, claude_projects, gemini_enablement, read, found };
    for file in &places.files {
        let folder = file.parent().unwrap_or(file);
        let is_clients = [".cursor", ".vscode", ".codex", ".gemini", ".zed"].iter().any(|name| folder.ends_with(name));
        let project = folder.parent().filter(|_| is_clients).unwrap_or(folder);
        search.file(Source { file, clients: known::clients_of(file), scope: None, project, plugin: None });
    }
    if places.files.is_empty() {
        search.everywhere();
    }
    search.found
}

impl Search<'_> {
    fn everywhere(&mut self) {
        let places = self.places;
        // If one of these cannot be read, nothing counts as switched off, which errs on the safe side.
        let record = |base, name| root_of(&self.folders(base)[0].join(name));
        let claude_projects = record(Base::ClaudeState, ".claude.json")["projects"].take();
        self.gemini_enablement = record(Base::Home, ".gemini/mcp-server-enablement.json");
        self.claude_projects = claude_projects;
        let projects = self.projects();
        for known in &KNOWN {
            let is_wanted = (places.scopes.is_empty() || places.scopes.contains(&known.scope))
                && (places.clients.is_empty() || known.clients.iter().any(|client| places.clients.contains(client)));
            let bases = if known.base == Base::Workspace { projects.clone() } else { self.folders(known.base) };
            for (base, pattern) in bases.iter().cartesian_product(known.patterns).filter(|_| is_wanted) {
                for file in matching(base, pattern, &mut self.found.unreadable) {
                    let folder = file.parent().unwrap_or(base);
                    let is_manifests = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
                    let plugin = if is_manifests { folder.parent() } else { Some(folder) };
                    self.file(Source {
                        file: &file,
                        clients: known.clients,
                        scope: Some(known.scope),
                        project: if known.base == Base::Workspace { base } else { &places.project },
                        plugin: plugin.filter(|_| known.scope == Scope::Plugin),
                    });
                }
            }
        }
    }

    fn folders(&self, base: Base) -> Vec<PathBuf> {
        let Places { home, moved, system_root, .. } = self.places;
        let [config, claude, codex] = Places::MOVING_VARIABLES.map(|name| moved.get(name).cloned());
        match base {
            Base::Root => vec![system_root.clone()],
            Base::Home | Base::Workspace => vec![home.clone()],
            Base::Apps => {
                let usual =
                    [".config", "Library/Application Support", "AppData/Roaming"].map(|folder| home.join(folder));
                config.into_iter().chain(usual).collect()
            }
            Base::Claude => vec![claude.unwrap_or_else(|| home.join(".claude"))],
            Base::ClaudeState => vec![claude.unwrap_or_else(|| home.clone())],
            Base::CodexHome => vec![codex.unwrap_or_else(|| home.join(".codex"))],
        }
    }

    /// The project in hand and any that clients remember, each with the folders above it in its repository.
    fn projects(&self) -> Vec<PathBuf> {
        let mut projects = vec![self.places.project.clone()];
        if self.places.remembered_projects {
            let codex = root_of(&self.folders(Base::CodexHome)[0].join("config.toml"));
            projects.extend(
                members(Some(&self.claude_projects)).chain(members(codex.get("projects"))).map(|(path, _)| path.into()),
            );
            for apps in self.folders(Base::Apps) {
                let workspaces = matching(&apps, "*/User/workspaceStorage/*/workspace.json", &mut Vec::new());
                let folder = |file: PathBuf| {
                    Url::parse(root_of(&file)["folder"].as_str()?)
                        .ok()
                        .filter(|url| url.scheme() == "file")?
                        .to_file_path()
                        .ok()
                };
                projects.extend(workspaces.into_iter().filter_map(folder));
            }
        }
        let with_parents = projects.iter().flat_map(|project| {
            let to_top = project.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
            project.ancestors().take(to_top + 1)
        });
        // The files in a home folder are the user's, even when a client was started there.
        let is_project = |folder: &&Path| {
            folder.is_absolute() && (*folder != self.places.home || !self.places.scopes.contains(&Scope::Project))
        };
        with_parents.filter(is_project).unique().map(Path::to_owned).collect()
    }

    fn file(&mut self, source: Source<'_>) {
        if self.read.insert(source.file.canonicalize().unwrap_or_else(|_| source.file.to_owned()))
            && let Err(error) = Document::read(source.file).and_then(|document| self.document(&document, source))
        {
            self.found.unreadable.push(error);
        }
    }

    fn document(&mut self, document: &Document, source: Source<'_>) -> Result<(), FileError> {
        let (root, mut has_table) = (&document.root, false);
        for (key, table) in tables(root) {
            has_table = true;
            self.table(document, &[key], table, source)?;
        }
        // Claude Code keeps here the servers that a user added to one project only.
        for (path, record) in members(member(root, "projects")) {
            let is_in_hand = self.places.project.starts_with(path);
            if let Some(table) = member(record, "mcpServers").filter(|_| is_in_hand || self.places.remembered_projects)
            {
                has_table = true;
                self.table(document, &[path, "mcpServers"], table, Source { project: path.as_ref(), ..source })?;
            }
        }
        if let Some(bundled) = member_at(root, &["server", "mcp_config"]) {
            self.entry(document, &["mcp_config"], root["name"].as_str().unwrap_or("extension"), bundled, source);
        } else if !has_table {
            // A plugin's file of servers may leave out the key.
            let may_be_bare = source.scope.is_none() || source.file.to_string_lossy().ends_with("mcp.json");
            let bare =
                members(Some(root)).filter(|(_, entry)| may_be_bare && setup::looks_like_one(entry)).collect_vec();
            if bare.is_empty() && source.scope.is_none() {
                let why = "it has no servers under mcpServers, servers, mcp_servers or context_servers";
                return Err(FileError::invalid(source.file, why));
            }
            bare.into_iter().for_each(|(name, entry)| self.entry(document, &[], name, entry, source));
        }
        Ok(())
    }

    fn table(
        &mut self,
        document: &Document,
        keys: &[&str],
        table: &Value,
        source: Source<'_>,
    ) -> Result<(), FileError> {
        match (table, source.plugin) {
            (Value::Object(entries), _) => {
                entries.iter().for_each(|(name, entry)| self.entry(document, keys, name, entry, source))
            }
            // A plugin's manifest may name other files in place of listing its servers.
            (Value::String(path), Some(plugin)) if !plugin.join(path).exists() || plugin.join(path).is_file() => {
                self.file(Source { file: &plugin.join(path), ..source });
            }
            (Value::Array(tables), Some(_)) => {
                tables.iter().try_for_each(|table| self.table(document, keys, table, source))?
            }
            _ => {
                return Err(FileError::invalid(
                    source.file,
                    format_args!("`{}` is not an object", keys[keys.len() - 1]),
                ));
            }
        }
        Ok(())
    }

    fn entry(&mut self, document: &Document, keys: &[&str], name: &str, entry: &Value, source: Source<'_>) {
        // JSON has no comments, so people write them as members.
        if entry.is_string() && name.starts_with(['/', '_', '$', '#']) {
            return;
        }
        let Source { file, clients, scope, project, plugin } = source;
        let variables = Variables { clients, environment: self.environment, home: &self.places.home, project, plugin };
        let written = setup::written(entry);
        let launch_id = match (&written, setup::env_file(entry)) {
            (Ok(launch), None) => launch.id(),
            (Ok(launch), Some(file)) => LaunchId::of_parts([launch.id().to_string(), file]),
            (Err(unusable), _) => LaunchId::of(unusable.to_string()),
        };
        self.found.entries.push(Entry {
            name: name.to_owned(),
            clients: clients.to_vec(),
            scope,
            file: file.to_owned(),
            line: document.line(&[keys, &[name]].concat()),
            disabled: self.is_disabled(&document.root, keys, name, entry, source),
            launch_id,
            pin: written.as_ref().ok().and_then(setup::pin),
            setup: written.and_then(|launch| setup::resolve(entry, launch, &variables)),
        });
    }

    /// Only what the file's own clients honour counts, or one word would hide a running server from a scan.
    fn is_disabled(&self, root: &Value, keys: &[&str], name: &str, entry: &Value, source: Source<'_>) -> bool {
        let says = |object: &Value, key, answer: bool| object.get(key) == Some(&Value::Bool(answer));
        match source.clients {
            [] => says(entry, "disabled", true) || says(entry, "enabled", false),
            [Client::Windsurf] => says(entry, "disabled", true),
            [Client::Codex | Client::Zed] => says(entry, "enabled", false),
            [Client::Gemini] => {
                lists(root.pointer("/mcp/excluded"), name)
                    || says(&self.gemini_enablement[name.to_lowercase()], "enabled", false)
            }
            [Client::ClaudeCode] => keys.len() == 2 && lists(root["projects"][keys[0]].get("disabledMcpServers"), name),
            [Client::ClaudeCode, ..] => {
                let record = &self.claude_projects[&*source.project.to_string_lossy()];
                let has_other_readers =
                    || [".vscode", ".codeium"].iter().any(|folder| self.places.home.join(folder).exists());
                ["disabledMcpjsonServers", "disabledMcpServers"].iter().any(|key| lists(record.get(key), name))
                    && (self.places.clients == [Client::ClaudeCode] || !has_other_readers())
            }
            _ => false,
        }
    }
}

fn root_of(file: &Path) -> Value {
    file.is_file().then(|| Document::read(file).ok()).flatten().map(|document| document.root).unwrap_or_default()
}

/// The files under `base` that match. A place that is there but cannot be looked into is added to `unreadable`.
fn matching(base: &Path, pattern: &str, unreadable: &mut Vec<FileError>) -> Vec<PathBuf> {
    let mut note = |path: &Path, error: io::Error| {
        if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
            unreadable.push(FileError::new(path, error));
        }
    };
    let mut paths = vec![base.to_owned()];
    for part in pattern.split('/') {
        let Some(name) = part.contains('*').then(|| Pattern::new(part).expect("the patterns are valid")) else {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        for folder in std::mem::take(&mut paths) {
            let walk = WalkDir::new(&folder).follow_links(true).sort_by_file_name();
            let walk = if part == "**" { walk.max_depth(DEEPEST) } else { walk.min_depth(1).max_depth(1) };
            let wanted = walk.into_iter().filter_entry(|entry| match entry.file_name().to_string_lossy() {
                found if part == "**" => {
                    entry.file_type().is_dir() && !["node_modules", ".git", ".venv"].contains(&&*found)
                }
                found => name.matches(&found),
            });
            for entry in wanted {
                match entry {
                    Ok(entry) => paths.push(entry.into_path()),
                    Err(error) => error.into_io_error().into_iter().for_each(|error| note(&folder, error)),
                }
            }
        }
    }
    paths.retain(|path| match fs::metadata(path) {
        Ok(file) if file.is_file() => true,
        other => {
            note(path, other.err().unwrap_or_else(|| io::Error::other("not a regular file")));
            false
        }
    });
    paths
}
