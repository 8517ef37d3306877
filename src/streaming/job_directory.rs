//! [`JobDirectory`]: the temporary directory that holds the distributed cache and the tasks' working directories.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::distributed_cache::CacheEntry;
use crate::engine::input::walk::canonicalize_path;
use crate::util::error::{fault, format_write_error};
use crate::util::signals::{CleanupGuard, register_cleanup, run_uninterrupted};

const CACHE_SUBDIRECTORY: &str = "cache";
const TEMP_SUBDIRECTORY: &str = "tmp";

/// Dropping it, or a termination signal, removes the directory.
pub struct JobDirectory {
    root: TempDir,
    _cleanup_guard: CleanupGuard,
}

impl JobDirectory {
    /// Creates a new directory in `temp_dir`.
    pub fn create(temp_dir: &Path) -> Result<Self> {
        Self::create_in(temp_dir).map_err(|error| {
            fault(format!("{}: {error}", format_write_error(temp_dir)), "name a writable directory in --temp-dir")
        })
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let root = TempDir::with_prefix_in("mapline-", canonicalize_path(&path::absolute(parent)?))?;
        fs::create_dir(root.path().join(CACHE_SUBDIRECTORY))?;
        fs::create_dir(root.path().join(TEMP_SUBDIRECTORY))?;
        let root_path = root.path().to_owned();
        let cleanup_guard = register_cleanup(|| _ = fs::remove_dir_all(root_path))?;
        Ok(Self { root, _cleanup_guard: cleanup_guard })
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    /// The programs' `TMPDIR`.
    pub fn get_temp_directory(&self) -> PathBuf {
        self.path().join(TEMP_SUBDIRECTORY)
    }

    /// Copies or unpacks each of `entries` into the cache.
    pub fn populate_cache(&self, entries: &[CacheEntry]) -> Result<()> {
        entries.iter().try_for_each(|entry| entry.localize(&self.get_cache_path(entry), self.path()))
    }

    /// Creates a directory that contains only a symbolic link to each of the cached `entries`.
    pub fn create_working_directory(&self, entries: &[CacheEntry]) -> Result<TempDir> {
        let create = || -> io::Result<TempDir> {
            let directory = TempDir::with_prefix_in("task-", self.path())?;
            for entry in entries {
                symlink(self.get_cache_path(entry), directory.path().join(&entry.link_name))?;
            }
            Ok(directory)
        };
        run_uninterrupted(create).with_context(|| format_write_error(self.path()))
    }

    fn get_cache_path(&self, entry: &CacheEntry) -> PathBuf {
        self.path().join(CACHE_SUBDIRECTORY).join(&entry.link_name)
    }
}
