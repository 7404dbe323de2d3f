//! The tooltrail command: flags, and the wiring between the crates.

mod cli;
mod commands;
mod context;
mod demo;
mod import;
mod logging;
mod nightly;
mod reading;
mod settings;
mod text;
mod times;

use std::{io, process::ExitCode};

use tooltrail_definitions::visible;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match execute(settings::parse()) {
        Ok(ending) => ending.into(),
        // `tooltrail query … | head` has done what was asked of it.
        Err(error) if error.chain().any(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tooltrail: {}", visible(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn execute(cli: cli::Cli) -> anyhow::Result<context::Ending> {
    let context = context::Context::new(cli.global, matches!(cli.command, cli::Command::Run(_)))?;
    logging::start(&context);
    let runtime = tokio::runtime::Runtime::new()?;
    let ending = runtime.block_on(async {
        let _lock = cli.command.reads_servers().then(|| nightly::begin(&context)).transpose()?;
        cli.command.run(&context).await
    });
    // A name lookup or a read of stdin may never return.
    runtime.shutdown_background();
    ending.map_err(|error| context.locate(error))
}

fn is_closed_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
