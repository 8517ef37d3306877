//! The hidden, locked directory `.NAME.mapline` in which the output directory `NAME` is built.
//!
//! | entry | content |
//! |---|---|
//! | `lock` | an empty file, locked by the running job |
//! | `new` | the output that is being written |
//! | `old` | a backup of the output that is being replaced; while `new` exists too, it is the only copy |
//!
//! The name is fixed, so the next job cleans up after `kill -9`. A name does not prove ownership, so only the lock and
//! files that a job writes are ever deleted.

use std::fs::{self, DirBuilder, DirEntry, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};

use super::file_names::is_job_output;
use crate::util::error::fault;

pub struct StagingDirectory {
    target: PathBuf,
    path: PathBuf,
    new_output: PathBuf,
    backup: PathBuf,
    lock_path: PathBuf,
    /// Present while this job owns the directory.
    lock_file: Mutex<Option<File>>,
}

impl StagingDirectory {
    /// Computes the paths, and creates nothing. Returns `None` for the root directory.
    pub fn for_target(target: &Path) -> Option<Self> {
        let path = target.with_file_name(format!(".{}.mapline", target.file_name()?.display()));
        Some(Self {
            target: target.into(),
            new_output: path.join("new"),
            backup: path.join("old"),
            lock_path: path.join("lock"),
            lock_file: Mutex::new(None),
            path,
        })
    }

    pub fn get_new_output(&self) -> &Path {
        &self.new_output
    }

    /// Creates the directory, or takes over the one that a killed job left, and owns it until [`Self::clean_up`].
    pub fn lock(&self) -> Result<()> {
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // The mode is private because the output that is replaced may be private.
        let is_new = match DirBuilder::new().mode(0o700).create(&self.path) {
            Ok(()) => true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
            Err(error) => return Err(error.into()),
        };
        if !is_new {
            self.require_only_job_files()?;
        }
        let lock_file = File::options().create(true).append(true).open(&self.lock_path)?;
        match lock_file.try_lock() {
            // A finishing job deletes its lock file, and a lock on a deleted file excludes no one.
            Ok(()) if is_same_file(&self.lock_path, &lock_file).unwrap_or(false) => {}
            Ok(()) | Err(TryLockError::WouldBlock) => bail!("another job is writing there"),
            // The file system has no locks, as NFS without its lock daemon. `mkdir` is atomic, and serves as the lock.
            Err(TryLockError::Error(_)) if is_new => {}
            Err(TryLockError::Error(error)) => {
                let message = format!("{} exists, and cannot be locked: {error}", self.path.display());
                bail!(fault(message, "if no other job is writing there, move that directory away"));
            }
        }
        *self.lock_file.lock().unwrap() = Some(lock_file);
        Ok(())
    }

    fn require_only_job_files(&self) -> Result<()> {
        let is_job_entry = |entry: &DirEntry| match entry.file_name().to_str() {
            Some("lock") => Ok(entry.file_type()?.is_file() && entry.metadata()?.len() == 0),
            Some("new" | "old") => is_directory_of(&entry.path(), is_output_file),
            _ => Ok(false),
        };
        if !is_directory_of(&self.path, is_job_entry)? {
            let message = format!("{} exists, and is not a job's staging directory", self.path.display());
            bail!(fault(message, "move it away, or name another directory in -o"));
        }
        Ok(())
    }

    /// Rolls back what a killed job left, and creates an empty `new`.
    pub fn prepare(&self) -> Result<()> {
        if self.is_backup_needed() {
            self.restore_backup()?;
        }
        remove_output_directory(&self.backup)?;
        remove_output_directory(&self.new_output)?;
        Ok(fs::create_dir(&self.new_output)?)
    }

    /// Renames the target and restores it, so that a mount point, for example, fails before any work is done.
    pub fn check_target_is_renamable(&self) -> Result<()> {
        fs::rename(&self.target, &self.backup).map_err(|error| {
            let message = match error.kind() {
                ErrorKind::ResourceBusy => "it is a mount point, which cannot be replaced".into(),
                _ => format!("it cannot be replaced: {error}"),
            };
            fault(message, format!("name another directory, such as -o {}", self.target.join("result").display()))
        })?;
        self.restore_backup()
    }

    /// Renames `new` to the target, which does not exist.
    pub fn create_target(&self) -> Result<()> {
        Ok(fs::rename(&self.new_output, &self.target)?)
    }

    /// Replaces the existing target with `new`, or restores it on failure.
    pub fn replace_target(&self) -> Result<()> {
        fs::rename(&self.target, &self.backup)?;
        let result = self.create_target();
        if result.is_err() {
            self.restore_backup()?;
        }
        result
    }

    /// Releases the lock and deletes the directory, unless it has the only copy of an earlier output. It does nothing
    /// if this job does not own the directory.
    pub fn clean_up(&self) {
        let Some(lock_file) = self.lock_file.lock().unwrap().take() else { return };
        if self.is_backup_needed() {
            return;
        }
        let _ = remove_output_directory(&self.backup);
        let _ = remove_output_directory(&self.new_output);
        let _ = fs::remove_file(&self.lock_path);
        // NFS keeps a deleted file under a hidden name until it is closed, which would make `rmdir` fail.
        drop(lock_file);
        let _ = fs::remove_dir(&self.path);
    }

    /// Whether the backup may be the only copy of an earlier output. An I/O error counts as yes.
    fn is_backup_needed(&self) -> bool {
        [&self.backup, &self.new_output].iter().all(|path| path.try_exists().unwrap_or(true))
    }

    fn restore_backup(&self) -> Result<()> {
        fs::rename(&self.backup, &self.target).map_err(|error| {
            let message =
                format!("the earlier output is in {}, and cannot be moved back: {error}", self.backup.display());
            fault(message, "move it to another path, or remove it")
        })
    }
}

fn is_same_file(path: &Path, file: &File) -> io::Result<bool> {
    Ok(fs::metadata(path)?.ino() == file.metadata()?.ino())
}

fn is_output_file(entry: &DirEntry) -> io::Result<bool> {
    Ok(entry.file_type()?.is_file() && is_job_output(&entry.file_name().to_string_lossy()))
}

/// Whether `path` is a directory, not a symbolic link, and all its entries satisfy `predicate`.
fn is_directory_of(path: &Path, predicate: impl Fn(&DirEntry) -> io::Result<bool>) -> io::Result<bool> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return Ok(false);
    }
    for entry in fs::read_dir(path)? {
        if !predicate(&entry?)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Deletes a directory of job output, if it exists. Any other file in it is kept, and causes an error.
fn remove_output_directory(directory: &Path) -> Result<()> {
    let remove = || {
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            if is_output_file(&entry)? {
                fs::remove_file(entry.path())?;
            }
        }
        fs::remove_dir(directory)
    };
    match remove() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", directory.display())),
    }
}
