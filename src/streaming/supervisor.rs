//! [`ProcessSupervisor`]: ensures that no process of a job outlives the job.
//!
//! Each program leads a process group, which is killed when its task ends. On Linux this process is a subreaper: a
//! descendant that has left its group becomes our child once it is orphaned, and is killed when the job ends. If this
//! process gets SIGKILL, a watchdog process kills the groups.

use std::collections::BTreeSet;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use nix::fcntl::{F_SETFL, OFlag, fcntl};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;
use signal_hook::SigId;
use signal_hook::consts::SIGCHLD;

use crate::util::signals::{CleanupGuard, register_cleanup, run_uninterrupted};

/// The watchdog reads one line of negated process group IDs after each change. Its input ends when this process dies;
/// it then kills the groups of the last line, and removes the directory `$0`.
const WATCHDOG_SCRIPT: &str = r#"while read -r line; do groups=$line; done; kill -s KILL -- $groups; rm -rf -- "$0""#;

/// Starts a job's programs. Dropping it, or a termination signal, kills all of their processes.
pub struct ProcessSupervisor {
    state: Arc<Mutex<SupervisorState>>,
    _cleanup_guard: CleanupGuard,
}

struct SupervisorState {
    group_ids: BTreeSet<Pid>,
    watchdog: Child,
    /// The children that this process had before the job, such as a shell's `2> >(tee log)`. They are never killed.
    inherited_children: Vec<Pid>,
}

impl ProcessSupervisor {
    /// If this process gets SIGKILL, the watchdog also removes `job_directory`.
    pub fn new(job_directory: &Path) -> Result<Self> {
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_child_subreaper(true);
        let inherited_children = list_child_processes();
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG_SCRIPT])
            .arg(job_directory)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start /bin/sh")?;
        let state = Arc::new(Mutex::new(SupervisorState { group_ids: BTreeSet::new(), watchdog, inherited_children }));
        let cleanup_state = state.clone();
        let cleanup_guard = register_cleanup(move || cleanup_state.lock().unwrap().kill_all())?;
        Ok(Self { state, _cleanup_guard: cleanup_guard })
    }

    /// Starts `command` as the leader of a new process group.
    pub fn spawn_group(&self, command: &mut Command) -> io::Result<ProcessGroup<'_>> {
        let exit_notifier = ExitNotifier::register()?;
        self.update_state(|state| {
            let leader = command.process_group(0).spawn()?;
            state.group_ids.insert(get_pid(&leader));
            state.notify_watchdog();
            Ok(ProcessGroup { supervisor: self, leader, exit_notifier })
        })
    }

    /// Runs `update` so that it cannot overlap the cleanup after a signal.
    fn update_state<T>(&self, update: impl FnOnce(&mut SupervisorState) -> T) -> T {
        run_uninterrupted(|| update(&mut self.state.lock().unwrap()))
    }
}

impl Drop for ProcessSupervisor {
    fn drop(&mut self) {
        self.update_state(SupervisorState::kill_all);
    }
}

impl SupervisorState {
    fn notify_watchdog(&mut self) {
        let line = self.group_ids.iter().map(|group_id| format!("-{group_id} ")).collect::<String>() + "\n";
        if let Some(stdin) = &mut self.watchdog.stdin {
            // The job can succeed even if the watchdog was killed.
            let _ = stdin.write_all(line.as_bytes());
        }
    }

    fn kill_all(&mut self) {
        self.group_ids.iter().copied().for_each(kill_group);
        let _ = self.watchdog.kill().and_then(|()| self.watchdog.wait());
        // The children of each killed process are reparented to this process, so repeat until none is left.
        while self.kill_orphans() > 0 {}
    }

    /// Kills and reaps the children that were not inherited, and returns their number.
    fn kill_orphans(&self) -> usize {
        let orphans = list_child_processes().into_iter().filter(|pid| !self.inherited_children.contains(pid));
        orphans.filter(|&pid| kill(pid, Signal::SIGKILL).and_then(|()| waitpid(pid, None)).is_ok()).count()
    }
}

/// A program and its descendants. Dropping it kills them.
pub struct ProcessGroup<'a> {
    supervisor: &'a ProcessSupervisor,
    leader: Child,
    exit_notifier: ExitNotifier,
}

impl ProcessGroup<'_> {
    /// A descriptor that becomes readable when the program may have exited, until the next [`Self::try_wait`].
    pub fn get_exit_descriptor(&self) -> BorrowedFd<'_> {
        self.exit_notifier.pipe.as_fd()
    }

    /// Returns the program's exit status, if it has exited. Never blocks.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.exit_notifier.clear();
        self.leader.try_wait()
    }
}

impl Drop for ProcessGroup<'_> {
    fn drop(&mut self) {
        let group_id = get_pid(&self.leader);
        kill_group(group_id);
        self.supervisor.update_state(|state| {
            state.group_ids.remove(&group_id);
            state.notify_watchdog();
        });
    }
}

/// A non-blocking pipe that receives a byte for each SIGCHLD, so that `poll` can wait for an exit.
///
/// The handler also replaces an inherited `SIG_IGN`, under which the kernel would discard exit statuses.
struct ExitNotifier {
    pipe: PipeReader,
    handler_id: SigId,
}

impl ExitNotifier {
    fn register() -> io::Result<Self> {
        let (pipe, write_end) = io::pipe()?;
        fcntl(&pipe, F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { pipe, handler_id: signal_hook::low_level::pipe::register(SIGCHLD, write_end)? })
    }

    fn clear(&mut self) {
        // An empty pipe gives `WouldBlock`. Bytes that remain only cause another call.
        let _ = self.pipe.read(&mut [0; 64]);
    }
}

impl Drop for ExitNotifier {
    fn drop(&mut self) {
        signal_hook::low_level::unregister(self.handler_id);
    }
}

fn get_pid(child: &Child) -> Pid {
    Pid::from_raw(child.id() as i32)
}

/// Kills the processes of a group, and reaps those that are our children.
fn kill_group(group_id: Pid) {
    let any_member = Pid::from_raw(-group_id.as_raw());
    while killpg(group_id, Signal::SIGKILL).and_then(|()| waitpid(any_member, None)).is_ok() {}
}

#[cfg(target_os = "linux")]
fn list_child_processes() -> Vec<Pid> {
    use nix::sys::wait::{Id, WaitPidFlag, waitid};
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

    // Listing all processes takes longer than a small job, so first test whether there is any child.
    if waitid(Id::All, WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT).is_err() {
        return Vec::new();
    }
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, ProcessRefreshKind::nothing().without_tasks());
    let children = system.processes().values().filter(|process| process.parent() == sysinfo::get_current_pid().ok());
    children.map(|process| Pid::from_raw(process.pid().as_u32() as i32)).collect()
}

/// Other systems have no subreaper, so orphans never become our children.
#[cfg(not(target_os = "linux"))]
fn list_child_processes() -> Vec<Pid> {
    Vec::new()
}
