//! Manages a submission's output directory. It removes only files that this run wrote, and job output that
//! `--overwrite` replaces.
//!
//! Intermediate results are in a hidden staging directory next to the target. The last job writes there too if it
//! replaces a directory. Otherwise it writes to the target itself, which saves the JVM for a rename.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::fs::{DELETE_PERMANENTLY, FileStatus};
use super::inputs::or_current_directory;
use super::installation::Hadoop;
use super::interrupt;
use super::permissions::copy_permissions;
use crate::engine::input::glob::{escape_glob, is_glob};
use crate::engine::output::committer::require_job_output;
use crate::hadoop::uri::Uri;
use crate::util::error::{fault, note};

/// Read and execute permission for the group and for others.
const PUBLIC_MODE_BITS: u32 = 0o055;
const OWNER_MODE_BITS: u32 = 0o700;

pub struct OutputDirectory<'a> {
    hadoop: &'a Hadoop,
    target: &'a Path,
    run_id: &'a str,
    /// The existing target, if it is to be replaced.
    replaced: Option<ReplacedDirectory>,
}

struct ReplacedDirectory {
    status: FileStatus,
    /// A new directory inherits its group and default ACL from this one.
    parent_status: FileStatus,
}

/// The result of [`OutputDirectory::inspect_target`]. A status is missing if its path does not exist.
struct Inspection {
    target_status: Option<FileStatus>,
    extra_status: Option<FileStatus>,
}

impl<'a> OutputDirectory<'a> {
    pub fn new(hadoop: &'a Hadoop, target: &'a Path, run_id: &'a str) -> Result<Self> {
        // `hadoop fs -rm` would expand a glob.
        ensure!(!is_glob(target.as_os_str()), "-o must contain none of *?[]{{}}\\");
        ensure!(Uri::new(target).path.file_name().is_some() && target.file_name().is_some(), "-o must end in a name");
        Ok(Self { hadoop, target, run_id, replaced: None })
    }

    /// Makes the result replace the target, if that exists. Fails unless it contains only a job's output.
    pub fn allow_replacement(&mut self) -> Result<()> {
        let inspection = self.inspect_target(or_current_directory(self.target.parent()))?;
        let parent_status = inspection.extra_status.unwrap_or_default();
        self.replaced = inspection.target_status.map(|status| ReplacedDirectory { status, parent_status });
        Ok(())
    }

    /// Fails unless the target is absent or contains only a job's output. The same JVM lists `extra_path`.
    fn inspect_target(&self, extra_path: &Path) -> Result<Inspection> {
        let mut statuses = self.hadoop.get_statuses(&[self.target, &self.target.join("*"), extra_path])?;
        let extra_status = statuses.pop_if(|status| Uri::new(&status.path).path == Uri::new(extra_path).path);
        // The first status is the target's own, which must be checked only if it is a file.
        let directory_count = usize::from(statuses.first().is_some_and(|status| !status.is_file));
        for status in &statuses[directory_count..] {
            let name = status.path.file_name().unwrap_or_default().to_string_lossy();
            require_job_output(self.target, &name, status.is_file && directory_count == 1)?;
        }
        Ok(Inspection { target_status: statuses.into_iter().next(), extra_status })
    }

    /// Fails if the target exists and is not to be replaced.
    pub fn check_available(&self) -> Result<()> {
        let is_available = self.replaced.is_some() || self.hadoop.get_statuses(&[self.target])?.is_empty();
        let hint = "name another directory, or pass --overwrite";
        ensure!(is_available, fault(format!("{} already exists", self.target.display()), hint));
        Ok(())
    }

    pub fn get_staging_directory(&self) -> PathBuf {
        let name = self.target.file_name().unwrap_or_default().display();
        self.target.with_file_name(format!(".{name}.{}", self.run_id))
    }

    pub fn uses_staging_directory(&self, intermediate_directories: &[PathBuf]) -> bool {
        self.replaced.is_some() || !intermediate_directories.is_empty()
    }

    /// The directory that the last job writes.
    pub fn get_result_path(&self) -> PathBuf {
        if self.replaced.is_some() { self.get_staging_directory().join("new") } else { self.target.to_owned() }
    }

    pub fn is_target(&self, path: &Path) -> bool {
        path == self.target
    }

    pub fn get_replaced_name(&self) -> Option<&'a OsStr> {
        self.target.file_name().filter(|_| self.replaced.is_some())
    }

    /// Gives the staging directory the permissions of the replaced one, unless the default permissions are no wider.
    ///
    /// This protects the result while it is written, and fails before any job if the user may not set them.
    pub fn prepare_staging_directory(&self) -> Result<()> {
        let Some(ReplacedDirectory { status, parent_status }) = &self.replaced else { return Ok(()) };
        let is_public = status.mode & PUBLIC_MODE_BITS == PUBLIC_MODE_BITS;
        if is_public && !status.has_acl && !parent_status.has_acl && status.ownership == parent_status.ownership {
            return Ok(());
        }
        let path = self.get_staging_directory();
        self.hadoop.run_fs("-mkdir", &[&path])?;
        // Its mode depends on the umask. 0 differs from any required mode.
        let inherited_status = FileStatus { path, mode: 0, ..parent_status.clone() };
        let required_status = FileStatus { mode: status.mode | OWNER_MODE_BITS, ..status.clone() };
        copy_permissions(self.hadoop, &required_status, &inherited_status).map_err(|error| {
            let message = format!("cannot keep the group and ACL of {}: {error:#}", self.target.display());
            fault(message, "name another directory in -o, or remove this one yourself")
        })
    }

    /// Removes `intermediate_directories`, and moves the verified result to the target if it is not there yet.
    pub fn commit(&self, intermediate_directories: &[PathBuf]) -> Result<()> {
        let staging_directory = self.get_staging_directory();
        if self.replaced.is_none() {
            if !intermediate_directories.is_empty() {
                self.remove_staged(&[staging_directory]);
            }
            return Ok(());
        }
        if !intermediate_directories.is_empty() {
            self.remove_staged(intermediate_directories);
        }
        self.replace_target()?;
        // Only the old output is left. It goes to the trash, if the cluster has one.
        self.remove_or_note("-rm -r -f", &[staging_directory]);
        Ok(())
    }

    fn replace_target(&self) -> Result<()> {
        let result_path = self.get_result_path();
        let describe_result = || format!("the result is in {}", result_path.display());
        let rename = |from: &Path, to: &Path| self.hadoop.run_fs("-mv", &[from, to]).map(drop);

        // The target may have changed while the job ran.
        let Inspection { target_status, extra_status: result_status } =
            self.inspect_target(&result_path).with_context(describe_result)?;
        if let Some(target_status) = &target_status {
            let result_status = result_status.with_context(|| format!("{} is missing", result_path.display()))?;
            copy_permissions(self.hadoop, target_status, &result_status).with_context(describe_result)?;
        }
        interrupt::check_not_interrupted().inspect_err(|_| self.remove_staged(&[self.get_staging_directory()]))?;
        if target_status.is_none() {
            return rename(&result_path, self.target).with_context(describe_result);
        }
        let backup_path = self.get_staging_directory().join("old");
        rename(self.target, &backup_path).with_context(describe_result)?;
        rename(&result_path, self.target).with_context(|| match rename(&backup_path, self.target) {
            Ok(()) => describe_result(),
            Err(_) => format!("{}, and the old output in {}", describe_result(), backup_path.display()),
        })
    }

    /// Deletes the staging directory, or directories in it.
    pub fn remove_staged(&self, paths: &[impl AsRef<OsStr>]) {
        self.remove_or_note(DELETE_PERMANENTLY, paths);
    }

    fn remove_or_note(&self, action: &str, staged_paths: &[impl AsRef<OsStr>]) {
        if let Err(error) = self.hadoop.run_fs(action, staged_paths) {
            note(format_args!("{} may be left: {error:#}", self.get_staging_directory().display()));
        }
    }

    /// Removes the files that our job committed to the target, after they failed the end-to-end check.
    pub fn remove_incomplete_result(&self) {
        let committed_files = [self.target.join("_SUCCESS"), self.target.join("part-[0-9]*")];
        let removal = self.hadoop.run_fs("-rm -f -skipTrash", &committed_files);
        if let Err(error) = removal.and_then(|_| self.hadoop.run_fs_on_existing("-rmdir", &[self.target])) {
            note(format_args!("{} is left: {error:#}", self.target.display()));
        }
    }

    /// Removes the temporary files that the failed or killed job `job_id` left in the target, and then the target.
    pub fn remove_uncommitted_files(&self, job_id: Option<&str>) {
        if let Err(error) = self.try_remove_uncommitted_files(job_id) {
            note(format_args!("{} is left: {error:#}", self.target.display()));
        }
    }

    /// Hadoop checks that the target is absent when it accepts a job, but creates it only when the job leaves the queue,
    /// so another job may have written there. Ours has written only below directories whose names contain its ID.
    fn try_remove_uncommitted_files(&self, job_id: Option<&str>) -> Result<()> {
        let prefixes: Vec<_> = job_id.iter().flat_map(|id| [format!("attempt_{id}_"), format!("task_{id}_")]).collect();
        let is_task_directory =
            |name: &OsStr| prefixes.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()));

        let mut task_directories = Vec::new();
        let mut other_entries = Vec::new();
        for entry in self.hadoop.list_recursively(&[self.target])? {
            if entry.path.file_name().is_some_and(is_task_directory) {
                task_directories.push(escape_glob(&entry.path));
            } else if !entry.path.iter().any(is_task_directory) {
                other_entries.push(entry);
            }
        }
        if !task_directories.is_empty() {
            self.hadoop.run_fs(DELETE_PERMANENTLY, &task_directories)?;
        }

        // Children come before their parents.
        let mut empty_directories = Vec::new();
        for entry in other_entries.iter().rev() {
            if entry.is_file || !entry.path.iter().any(|name| name == "_temporary") {
                bail!("{} may be another job's", entry.path.display());
            }
            empty_directories.push(escape_glob(&entry.path));
        }
        empty_directories.push(self.target.to_owned());
        self.hadoop.run_fs_on_existing("-rmdir", &empty_directories).map(drop)
    }
}
