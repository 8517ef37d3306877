//! Converts a termination signal into an error, so that the job is killed and its files are removed before this
//! process terminates.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::util::error::{ERROR_PREFIX, format_error, note, write_stderr};
use crate::util::signals::{is_signal_received, register_cleanup, run_uninterrupted};

static IS_TERMINATION_DEFERRED: AtomicBool = AtomicBool::new(false);
/// The running `hadoop jar` process.
static CLIENT_PID: Mutex<Option<Pid>> = Mutex::new(None);

/// Runs `work` to completion. A signal terminates the job client at once, and this process only afterwards.
pub fn defer_termination(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let (completion_sender, completion_receiver) = mpsc::channel::<()>();
    let _cleanup_guard = register_cleanup(move || {
        note("killing the job, and removing what it wrote");
        terminate_client();
        // Returns when the sender is dropped.
        let _ = completion_receiver.recv();
    })?;
    IS_TERMINATION_DEFERRED.store(true, Ordering::SeqCst);
    let outcome = work();
    // After a signal this function does not return, so it must print the error itself.
    if let Err(error) = &outcome
        && is_signal_received()
    {
        write_stderr(format_args!("{ERROR_PREFIX}{}", format_error(error)));
    }
    drop(completion_sender);
    run_uninterrupted(|| outcome)
}

pub fn check_not_interrupted() -> Result<()> {
    ensure!(!is_signal_received(), "interrupted");
    Ok(())
}

/// Within [`defer_termination`], keeps the terminal's Ctrl-C from reaching `command`, which may be moving the output.
pub fn detach_process_group(command: &mut Command) -> &mut Command {
    if IS_TERMINATION_DEFERRED.load(Ordering::SeqCst) { command.process_group(0) } else { command }
}

/// Calls `read_output`, during which a signal terminates `client`. It must not reap `client`, whose PID could be reused.
pub fn forward_signal_to_client(client: &Child, read_output: impl FnOnce()) {
    *CLIENT_PID.lock().unwrap() = Some(Pid::from_raw(client.id() as i32));
    if is_signal_received() {
        terminate_client();
    }
    read_output();
    *CLIENT_PID.lock().unwrap() = None;
}

fn terminate_client() {
    if let Some(pid) = *CLIENT_PID.lock().unwrap() {
        let _ = kill(pid, Signal::SIGTERM);
    }
}
