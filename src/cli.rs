//! The command line.

use anyhow::Result;

use crate::{
    commands,
    context::{Context, Ending, Global},
};

/// The public record of how MCP tool definitions change
#[derive(Debug, clap::Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "Examples:
  tooltrail demo
  tooltrail run --contact mailto:you@example.org
  tooltrail stats
  tooltrail scan

`tooltrail help COMMAND` has each command's options and examples."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

/// Each command's help is the documentation of its module's `Args`.
macro_rules! commands {
    ($($variant:ident => $module:ident,)+) => {
        #[derive(Debug, clap::Subcommand)]
        pub enum Command {
            $($variant(Box<commands::$module::Args>),)+
        }

        impl Command {
            pub async fn run(self, context: &Context) -> Result<Ending> {
                match self {
                    $(Self::$variant(args) => Box::pin(commands::$module::run(context, *args)).await,)+
                }
            }
        }
    };
}

commands! {
    Run => run,
    Demo => demo,
    Crawl => crawl,
    Packages => packages,
    Import => import,
    Publish => publish,
    Verify => verify,
    Pull => pull,
    Stats => stats,
    Query => query,
    Log => log,
    Show => show,
    Search => search,
    Diff => diff,
    Site => site,
    Reproduce => reproduce,
    Rebuild => rebuild,
    Status => status,
    Scan => scan,
    Pins => pins,
    Wrap => wrap,
    Receipt => receipt,
    Completions => completions,
}

impl Command {
    /// Whether it is a long job that asks servers for their tools, of which one runs at a time.
    pub fn reads_servers(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Crawl(_) | Self::Packages(_))
    }
}
