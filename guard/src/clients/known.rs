//! Where each client keeps its configuration. The places of every platform are tried on each.

use std::path::Path;

use super::{
    Client::{self, *},
    Scope::{self, *},
};

/// What a pattern is relative to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    Root,
    Home,
    /// `~/.config`, `~/Library/Application Support` and `~/AppData/Roaming`.
    Apps,
    /// `CLAUDE_CONFIG_DIR`, or else the home folder's `.claude`.
    Claude,
    /// `CLAUDE_CONFIG_DIR`, or else the home folder.
    ClaudeState,
    /// `CODEX_HOME`, or else the home folder's `.codex`.
    CodexHome,
    Workspace,
}

pub(super) struct Known {
    pub clients: &'static [Client],
    pub scope: Scope,
    pub base: Base,
    /// `*` is part of one name, and `**` any folders but those of dependencies.
    pub patterns: &'static [&'static str],
}

const fn known(clients: &'static [Client], scope: Scope, base: Base, patterns: &'static [&'static str]) -> Known {
    Known { clients, scope, base, patterns }
}

#[rustfmt::skip]
pub(super) const KNOWN: [Known; 26] = [
    known(&[ClaudeCode], System, Base::Root, &[
        "etc/claude-code/managed-mcp.json",
        "Library/Application Support/ClaudeCode/managed-mcp.json",
        "Program Files/ClaudeCode/managed-mcp.json",
    ]),
    known(&[Codex], System, Base::Root, &["etc/codex/config.toml", "ProgramData/OpenAI/Codex/config.toml"]),
    known(&[Gemini], System, Base::Root, &[
        "etc/gemini-cli/settings.json",
        "etc/gemini-cli/system-defaults.json",
        "Library/Application Support/GeminiCli/settings.json",
        "Library/Application Support/GeminiCli/system-defaults.json",
        "ProgramData/gemini-cli/settings.json",
        "ProgramData/gemini-cli/system-defaults.json",
    ]),

    known(&[ClaudeCode], User, Base::ClaudeState, &[".claude.json"]),
    known(&[ClaudeDesktop], User, Base::Apps, &["Claude/claude_desktop_config.json"]),
    known(&[Cursor], User, Base::Home, &[".cursor/mcp.json"]),
    known(&[Vscode], User, Base::Apps, &["Code*/User/mcp.json", "Code*/User/profiles/*/mcp.json", "Code*/User/settings.json"]),
    known(&[Vscode], User, Base::Home, &[".copilot/mcp-config.json", ".vscode-server/data/User/mcp.json"]),
    known(&[Windsurf], User, Base::Home, &[".codeium/windsurf/mcp_config.json"]),
    known(&[Windsurf], User, Base::Apps, &["devin/mcp_config.json"]),
    known(&[Codex], User, Base::CodexHome, &["config.toml", "*.config.toml"]),
    known(&[Gemini], User, Base::Home, &[".gemini/settings.json"]),
    known(&[Zed], User, Base::Apps, &["zed/settings.json", "Zed/settings.json"]),

    known(&[ClaudeCode, Vscode, Windsurf], Project, Base::Workspace, &[".mcp.json"]),
    known(&[Cursor], Project, Base::Workspace, &[".cursor/mcp.json"]),
    known(&[Vscode], Project, Base::Workspace, &[".vscode/mcp.json", ".vscode/settings.json"]),
    known(&[Codex], Project, Base::Workspace, &[".codex/config.toml"]),
    known(&[Gemini], Project, Base::Workspace, &[".gemini/settings.json"]),
    known(&[Zed], Project, Base::Workspace, &[".zed/settings.json"]),

    known(&[ClaudeCode], Plugin, Base::Claude, &["plugins/cache/**/.mcp.json", "plugins/cache/**/plugin.json"]),
    known(&[ClaudeDesktop], Plugin, Base::Apps, &["Claude/Claude Extensions/*/manifest.json"]),
    known(&[Cursor], Plugin, Base::Home, &[".cursor/plugins/cache/**/mcp.json", ".cursor/plugins/local/**/mcp.json"]),
    known(&[Vscode], Plugin, Base::Home, &[".vscode/extensions/**/mcp.json"]),
    known(&[Windsurf], Plugin, Base::Home, &[".windsurf/extensions/**/mcp.json"]),
    known(&[Codex], Plugin, Base::CodexHome, &["plugins/**/.mcp.json"]),
    known(&[Gemini], Plugin, Base::Home, &[".gemini/extensions/*/gemini-extension.json"]),
];

/// The clients that a file belongs to by the end of its path.
pub(super) fn clients_of(file: &Path) -> &'static [Client] {
    let is_it = |known: &&Known| known.base != Base::CodexHome && known.patterns.iter().any(|end| file.ends_with(end));
    let by_format = if is_toml(file) { &[Codex][..] } else { &[] };
    KNOWN.iter().find(is_it).map_or(by_format, |known| known.clients)
}

pub(super) fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}
