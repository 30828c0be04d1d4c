//! The `evenkeel` binary: the controller, and the commands that show and drive a release.
//!
//! `commands` has a file per command, `cluster` does their I/O and `view` their pure rendering.
//! `dashboard` serves the same views and requests over HTTP.

mod allocator;
mod cli;
mod cluster;
mod commands;
mod dashboard;
mod demo;
mod explain;
mod logging;
mod output;
mod revision;
mod signal;
mod terminal;
mod view;

use std::process::ExitCode;

/// What a shell reports for a process ended by SIGPIPE. Not 0: the command did not finish.
const CLOSED_PIPE: u8 = 141;
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let outcome = match cli::parse(std::env::args_os()) {
        Ok(invocation) => run(invocation),
        Err(cli::Stop::Help(help)) => terminal::print_text(&help),
        Err(cli::Stop::Misuse(text)) => {
            terminal::report(&text);
            return ExitCode::FAILURE;
        }
        Err(cli::Stop::BadInput(text)) => {
            terminal::report(&text);
            return ExitCode::from(BAD_INPUT);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<terminal::ClosedPipe>() => ExitCode::from(CLOSED_PIPE),
        Err(error) => {
            terminal::report(&format!("Error: {error:#}"));
            if error.is::<commands::BadInput>() { BAD_INPUT.into() } else { ExitCode::FAILURE }
        }
    }
}

fn run(invocation: cli::Invocation) -> anyhow::Result<()> {
    // One thread serves the controller too: plans take turns at the cache anyway, and each further
    // thread would cost wake-ups and a heap of its own. What may take long has a thread to itself.
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    if matches!(invocation.command, commands::Command::Controller(_)) {
        runtime.on_thread_park(evenkeel_controller::batch_wakeups());
    }
    let runtime = runtime.enable_all().build()?;
    runtime.spawn(allocator::give_back());
    let outcome = runtime.block_on(invocation.command.run(&invocation.globals));
    // A name lookup or credential helper that hangs must not outlast a timeout or a signal.
    runtime.shutdown_background();
    outcome
}
