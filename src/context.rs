//! What every command is given, and how it ends.

use std::{
    fmt::Display,
    fs,
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context as _, Result};
use etcetera::BaseStrategy;
use indicatif::{MultiProgress, ProgressDrawTarget};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use tooltrail_definitions::visible_json;
use tooltrail_store::Store;

/// Options that every command takes.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// Where the store and the snapshots are kept [default: the platform's data folder]
    #[arg(long, global = true, value_name = "DIR", env = "TOOLTRAIL_DATA")]
    data: Option<PathBuf>,

    /// A TOML file of settings, named like the flags of `run`
    #[arg(long, global = true, value_name = "FILE", env = "TOOLTRAIL_CONFIG")]
    config: Option<PathBuf>,

    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,

    /// Log only warnings and errors
    #[arg(long, short, global = true)]
    quiet: bool,

    /// Log the progress of `run` and print its summary, also when there is no terminal
    #[arg(long, global = true, conflicts_with = "quiet")]
    verbose: bool,
}

/// The surroundings of one command.
#[derive(Clone)]
pub struct Context {
    /// The data folder. It may not exist yet.
    pub data: PathBuf,
    pub json: bool,
    pub quiet: bool,
    /// Cancelled when long work should keep what it has and end: at a deadline, or on a signal.
    pub stop: CancellationToken,
    /// Progress bars, which log lines keep clear of.
    pub bars: MultiProgress,
    /// How far the demo has turned the clock back.
    pub clock_behind: SignedDuration,
}

impl Context {
    /// A command that `is_for_cron` is quiet unless someone is watching.
    pub fn new(global: Global, is_for_cron: bool) -> Result<Self> {
        let quiet = global.quiet || (is_for_cron && !global.verbose && !std::io::stderr().is_terminal());
        let data = match global.data {
            Some(data) => data,
            None => etcetera::base_strategy::choose_native_strategy()
                .context("there is no home folder to keep data in; pass --data DIR")?
                .data_dir()
                .join("tooltrail"),
        };
        let bars = MultiProgress::new();
        if quiet || !std::io::stderr().is_terminal() {
            bars.set_draw_target(ProgressDrawTarget::hidden());
        }
        Ok(Self {
            data,
            json: global.json,
            quiet,
            stop: CancellationToken::new(),
            bars,
            clock_behind: SignedDuration::ZERO,
        })
    }

    /// The time to put on whatever is stored.
    pub fn now(&self) -> Timestamp {
        Timestamp::now() - self.clock_behind
    }

    pub fn store_path(&self) -> PathBuf {
        self.data.join("store.sqlite")
    }

    /// The data folder, which is made if it is missing.
    pub fn made_data_folder(&self) -> Result<&Path> {
        fs::create_dir_all(&self.data).with_context(|| {
            format!("cannot make the data folder {}; choose another with --data", self.data.display())
        })?;
        Ok(&self.data)
    }

    /// Opens the store, making it if there is none.
    pub fn store(&self) -> Result<Store> {
        self.made_data_folder()?;
        Ok(Store::open(&self.store_path())?)
    }

    /// Adds the store's path to an error that comes from it.
    pub fn locate(&self, error: anyhow::Error) -> anyhow::Error {
        let in_store = error.chain().any(|cause| cause.is::<tooltrail_store::Error>());
        if in_store { error.context(self.store_path().display().to_string()) } else { error }
    }

    /// The folder that holds the dated snapshots.
    pub fn snapshots(&self) -> PathBuf {
        self.data.join("snapshots")
    }

    /// Prints a command's result, as text or as JSON. Styles in the text reach only a terminal.
    pub fn report(&self, result: &(impl Serialize + Display)) -> Result<()> {
        let text = if self.json {
            visible_json(&serde_json::to_string_pretty(result)?).into_owned()
        } else {
            result.to_string()
        };
        Ok(writeln!(anstream::stdout().lock(), "{}", text.trim_end())?)
    }
}

/// How a command that did not fail ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// The registry listing broke off, or a stage could not run.
    WithGaps,
    /// The command has said what there is to say, and gives this status.
    Status(u8),
}

impl From<Ending> for ExitCode {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Done => Self::SUCCESS,
            Ending::WithGaps => Self::from(3),
            Ending::Status(status) => Self::from(status),
        }
    }
}
