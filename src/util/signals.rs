//! Cleanup handlers that run on SIGINT, SIGTERM, SIGHUP and SIGQUIT.
//!
//! After the handlers, the signal's default action terminates the process, so its parent sees the signal.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::{io, ptr, thread};

use nix::libc;
use signal_hook::consts::TERM_SIGNALS;
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

static CLEANUP_HANDLERS: Mutex<CleanupHandlers> = Mutex::new(CleanupHandlers { next_id: 0, by_id: BTreeMap::new() });
/// Set by the signal handler itself, possibly long before the cleanup thread is scheduled.
static SIGNAL_RECEIVED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

struct CleanupHandlers {
    next_id: usize,
    by_id: BTreeMap<usize, Box<dyn FnOnce() + Send>>,
}

/// Unregisters its cleanup handler when it is dropped.
#[must_use]
pub struct CleanupGuard {
    handler_id: usize,
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        CLEANUP_HANDLERS.lock().unwrap().by_id.remove(&self.handler_id);
    }
}

/// Registers `handler` to run on another thread when a signal arrives. Handlers run in reverse order of registration.
///
/// `handler` must not call into this module, whose lock is held while it runs.
pub fn register_cleanup(handler: impl FnOnce() + Send + 'static) -> io::Result<CleanupGuard> {
    let mut handlers = CLEANUP_HANDLERS.lock().unwrap();
    let handler_id = handlers.next_id;
    if handler_id == 0 {
        spawn_cleanup_thread()?;
    }
    handlers.next_id += 1;
    handlers.by_id.insert(handler_id, Box::new(handler));
    Ok(CleanupGuard { handler_id })
}

/// Whether a signal has arrived, so that the process will terminate after the cleanup handlers.
pub fn is_signal_received() -> bool {
    SIGNAL_RECEIVED.load(Ordering::SeqCst)
}

/// Runs `critical_section` completely before any cleanup handler, or not at all. It must not call into this module.
///
/// After a signal, this blocks until the process terminates. Ctrl-C also kills the producer of a piped input, and the
/// result of a truncated input must not be committed.
pub fn run_uninterrupted<T>(critical_section: impl FnOnce() -> T) -> T {
    while is_signal_received() {
        thread::park();
    }
    let _lock = CLEANUP_HANDLERS.lock().unwrap();
    critical_section()
}

fn spawn_cleanup_thread() -> io::Result<()> {
    // A signal that the parent process ignores, as `nohup` does with SIGHUP, stays ignored.
    let termination_signals = TERM_SIGNALS.iter().copied().chain([libc::SIGHUP]);
    let handled_signals: Vec<_> = termination_signals.filter(|&signal| !is_ignored(signal)).collect();
    let mut signals = Signals::new(&handled_signals)?;
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let mut handlers = CLEANUP_HANDLERS.lock().unwrap();
            while let Some((_, handler)) = handlers.by_id.pop_last() {
                handler();
            }
            let _ = emulate_default_handler(signal);
        }
    })?;
    for signal in handled_signals {
        signal_hook::flag::register(signal, SIGNAL_RECEIVED.clone())?;
    }
    Ok(())
}

/// Whether the disposition of `signal` is `SIG_IGN`. No safe API reads a disposition without replacing it.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only writes the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
