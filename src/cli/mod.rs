//! The command lines and `main` functions of the executables, generic over the job.

mod arguments;
#[cfg(feature = "jobs")]
pub mod driver;
#[cfg(feature = "jobs")]
mod harness;
mod monitor;
mod options;
mod resources;
mod run;
pub mod standalone;
#[cfg(feature = "jobs")]
mod streaming;
mod submit;
mod system_limits;
pub mod task;

use std::panic;
use std::process::{self, ExitCode};
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use signal_hook::consts::SIGXFSZ;

use crate::util::error::{ERROR_PREFIX, format_error, report_result, write_stderr};

/// The exit code of a Rust program that panics.
const PANIC_EXIT_CODE: i32 = 101;

/// Runs `body`, prints its error, and returns the exit code. `on_failure` is called for an error and for a panic.
fn run_main(on_failure: Option<fn(&Error)>, body: impl FnOnce() -> Result<()>) -> ExitCode {
    let on_failure = on_failure.unwrap_or(|_| {});
    exit_on_panic(on_failure);
    // With a handler for SIGXFSZ, a write beyond `ulimit -f` returns an error instead of killing the process.
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
    report_result(body().inspect_err(on_failure))
}

/// Makes a panic end the process. Unwinding would leave other threads waiting for the one that panicked.
fn exit_on_panic(on_failure: fn(&Error)) {
    let default_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic_info| {
        // `Source::name` cannot return its error, so it panics with it.
        if let Some(error) = panic_info.payload().downcast_ref::<Error>() {
            on_failure(error);
            write_stderr(format_args!("{ERROR_PREFIX}{}", format_error(error)));
            process::exit(1);
        }
        default_hook(panic_info);
        on_failure(&anyhow!("{panic_info}"));
        process::exit(PANIC_EXIT_CODE);
    }));
}
