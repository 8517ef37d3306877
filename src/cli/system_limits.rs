//! Queries the machine's memory, the process's resource limits and the default temporary directory.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::unistd::{AccessFlags, access};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Returns the machine's memory in bytes, or the limit of this process's cgroup if that is lower.
pub fn read_total_memory() -> Result<usize> {
    let mut system = System::new().context("cannot determine the size of memory; pass --memory")?;
    system.refresh_memory();
    let cgroup_limits = sysinfo::get_current_pid().ok().and_then(|pid| {
        let refresh_kind = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
        system.process(pid)?.cgroup_limits()
    });
    Ok(cgroup_limits.map_or(system.total_memory(), |limits| limits.total_memory) as usize)
}

/// Returns the lower of `ulimit -v` and `ulimit -d` in bytes, if either is set.
pub fn read_address_space_limit() -> Option<usize> {
    let limits = [Resource::RLIMIT_AS, Resource::RLIMIT_DATA].into_iter().flat_map(getrlimit);
    let soft_limits = limits.map(|(soft_limit, _)| soft_limit);
    soft_limits.filter(|&limit| limit != RLIM_INFINITY).min().map(|limit| limit as usize)
}

/// Keeps glibc from reserving a 64 MB arena for each thread, which would use up a limited address space.
#[allow(unsafe_code)]
pub fn use_single_malloc_arena() {
    // SAFETY: this only sets a number that the allocator reads when a thread first allocates.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
    }
}

/// Returns `$TMPDIR`, or else the first of `/tmp` and `/var/tmp` that is on a disk. Spilling to tmpfs frees no memory.
pub fn find_temp_directory() -> PathBuf {
    if let Some(directory) = env::var_os("TMPDIR").filter(|directory| !directory.is_empty()) {
        return directory.into();
    }
    let is_usable = |directory: &&str| !is_tmpfs(directory.as_ref()) && access(*directory, AccessFlags::W_OK).is_ok();
    ["/tmp", "/var/tmp"].into_iter().find(is_usable).unwrap_or("/tmp").into()
}

#[cfg(target_os = "linux")]
fn is_tmpfs(path: &Path) -> bool {
    use nix::sys::statfs::{TMPFS_MAGIC, statfs};
    statfs(path).is_ok_and(|file_system| file_system.filesystem_type() == TMPFS_MAGIC)
}

#[cfg(not(target_os = "linux"))]
fn is_tmpfs(_: &Path) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn tmpfs_is_detected() {
        assert!(is_tmpfs("/dev/shm".as_ref()));
        assert!(!is_tmpfs("/proc".as_ref()));
    }
}
