//! The tooltrail command: flags, and the wiring between the crates.

mod cli;
mod commands;
mod context;
mod import;
mod logging;
mod times;

use std::{io, process::ExitCode};

use clap::Parser;
use tooltrail_definitions::visible;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = cli::Cli::parse();
    match execute(cli) {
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
    let context = context::Context::new(cli.global)?;
    logging::start(&context);
    let runtime = tokio::runtime::Runtime::new()?;
    let ending = runtime.block_on(cli.command.run(&context));
    // A name lookup or a read of stdin may never return.
    runtime.shutdown_background();
    ending.map_err(|error| {
        let in_store = error.chain().any(|cause| cause.is::<tooltrail_store::Error>());
        if in_store { error.context(context.store_path().display().to_string()) } else { error }
    })
}

fn is_closed_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
