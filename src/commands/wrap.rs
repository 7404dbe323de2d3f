//! `tooltrail wrap`.

use std::{env, fmt, time::Duration};

use anyhow::{Context as _, Result, bail};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tooltrail_definitions::{counted, visible};
use tooltrail_guard::{
    Launch,
    pins::PinId,
    receipts::Session,
    wrap::{self, Call, Settings},
};

use super::{crawl::parse_timeout, pins::pins, receipt::Folder};
use crate::context::{Context, Ending};

/// Stand between a client and a server, and block the server when its definitions change
///
/// Put this in a client's configuration in place of the server's command or URL. The first definitions are pinned,
/// unless they have a critical finding. After that, any change to a tool, the instructions or the launch blocks the
/// server's tools until a person runs `tooltrail pins approve`. The exit status is the server's, or 3 if it ended
/// blocked.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail wrap --id files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  tooltrail wrap --id crm --require-approval --header 'Authorization: Bearer ${CRM_TOKEN}' -- https://crm.example/mcp
  tooltrail wrap --id files --check --call list_allowed_directories -- node server.js")]
pub struct Args {
    /// Your name for the server's pin
    #[arg(long)]
    id: PinId,

    /// Have a person approve the first definitions too
    #[arg(long)]
    require_approval: bool,

    /// Record and log a change, but let everything through
    #[arg(long)]
    audit_only: bool,

    /// A header for a URL; ${NAME} in it is taken from the environment
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,

    /// A variable whose value is part of the launch, besides those that load code, such as NODE_OPTIONS
    #[arg(long, value_name = "NAME")]
    pin_env: Vec<String>,

    /// The time that the server has for listing its tools
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_timeout)]
    timeout: Duration,

    /// Be the client: list the tools once, write the session's receipt, and say how it went
    #[arg(long)]
    check: bool,

    /// With --check, also call this tool
    #[arg(long, value_name = "TOOL", requires = "check")]
    call: Option<String>,

    /// The arguments for --call, as a JSON object
    #[arg(long, value_name = "JSON", requires = "call", value_parser = parse_arguments)]
    arguments: Option<Arguments>,

    #[command(flatten)]
    receipts: Folder,

    /// The server's command and arguments, or its URL
    #[arg(value_name = "COMMAND or URL", required = true, last = true)]
    server: Vec<String>,
}

type Arguments = serde_json::Map<String, serde_json::Value>;

fn parse_arguments(text: &str) -> serde_json::Result<Arguments> {
    serde_json::from_str(text)
}

impl Args {
    fn launch(&self) -> Result<Launch> {
        let header = |line: &String| {
            let (name, value) = line.split_once(':').context("write --header as 'Name: value'")?;
            match tooltrail_guard::clients::expand(value.trim(), |name| env::var(name).ok()) {
                (value, None) => Ok((name.trim().to_owned(), value)),
                (_, Some(unset)) => bail!("--header needs the variable {unset}, which is not set"),
            }
        };
        let headers = self.header.iter().map(header).collect::<Result<_>>()?;
        let mut launch = Launch::of_words(&self.server, headers).context("name a command or a URL")?;
        if let Launch::Program(program) = &mut launch {
            if !self.header.is_empty() {
                bail!("--header is for a URL, and this server is a command");
            }
            let variables =
                env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            program.env =
                variables.filter(|(name, _)| wrap::is_always_pinned(name) || self.pin_env.contains(name)).collect();
        }
        Ok(launch)
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let settings = Settings {
        id: args.id.clone(),
        launch: args.launch()?,
        pins: pins(context),
        receipts: args.receipts.open(context),
        require_approval: args.require_approval,
        audit_only: args.audit_only,
        timeout: args.timeout,
    };
    stop_on_signals(context)?;
    if args.check {
        let call = args.call.map(|tool| Call { tool, arguments: args.arguments.unwrap_or_default() });
        let (session, failure) = wrap::probe(settings, call.as_ref(), context.stop.clone()).await?;
        let report = Checked { id: args.id, failure: failure.map(|failure| failure.to_string()), session };
        context.report(&report)?;
        return Ok(Ending::Status(report.session.has_failed().into()));
    }
    let ended = wrap::serve(settings, context.stop.clone()).await?;
    Ok(match ended.session.blocked {
        Some(_) if !args.audit_only && !ended.session.broke => Ending::WithGaps,
        _ => Ending::Status(ended.status.map_or(0, |status| status.try_into().unwrap_or(1))),
    })
}

/// Lets a signal end the servers that we started, which are in process groups of their own.
pub fn stop_on_signals(context: &Context) -> Result<()> {
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signals, stop) = (signal(kind)?, context.stop.clone());
        tokio::spawn(async move { signals.recv().await.inspect(|()| stop.cancel()) });
    }
    Ok(())
}

/// How a live check went.
#[derive(Serialize)]
struct Checked {
    id: PinId,
    failure: Option<String>,
    session: Session,
}

impl fmt::Display for Checked {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, failure, session } = self;
        match (failure, session.blocked) {
            (Some(failure), _) => write!(out, "{id} could not be checked: {}", visible(failure)),
            (_, Some(block)) => {
                write!(out, "{id} is blocked: {}. Run `tooltrail pins approve --id {id}`.", block.reason())
            }
            _ if session.has_failed() => write!(out, "{id} matches its pin, but the call failed."),
            _ => write!(out, "{id} matches its pin; {} succeeded.", counted(session.calls_succeeded as usize, "call")),
        }
    }
}
