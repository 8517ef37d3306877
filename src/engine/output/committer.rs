//! Publishes an output directory atomically: it appears complete, or not at all.
//!
//! The part files are written to a [`StagingDirectory`] next to the target, and renamed on commit.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::file_names::{SUCCESS_FILE_NAME, is_job_output};
use super::files::PartFiles;
use super::permissions::copy_permissions;
use super::staging::StagingDirectory;
use crate::engine::codec::Codec;
use crate::engine::input::source::Source;
use crate::engine::input::walk::canonicalize_path;
use crate::util::budget::Budget;
use crate::util::error::{fault, format_write_error};
use crate::util::signals::{CleanupGuard, register_cleanup, run_uninterrupted};
use crate::util::workers::map_tasks;

/// Fails unless the entry `name` of `directory` is a file that a job writes, and so may be overwritten.
pub fn require_job_output(directory: &Path, name: &str, is_file: bool) -> Result<()> {
    if is_file && is_job_output(name) {
        return Ok(());
    }
    let message = format!("will not overwrite {}: {name} is not a job's output", directory.display());
    Err(fault(message, "name another directory in -o, or clear this one yourself"))
}

/// Fails if `input` is inside `directory`, which is about to be replaced.
pub fn require_outside(directory: &Path, input: &Path) -> Result<()> {
    if input.starts_with(directory) {
        let message = format!("will not overwrite {}: it holds the input {}", directory.display(), input.display());
        bail!(fault(message, "name another directory in -o"));
    }
    Ok(())
}

/// What an output directory will contain, and whether it may exist.
#[derive(Clone, Copy)]
pub struct OutputOptions {
    pub part_count: usize,
    pub codec: Option<Codec>,
    /// Whether the output of an earlier job may be replaced.
    pub overwrite: bool,
}

/// An output directory that is being written. Dropping it before [`OutputCommitter::commit`] deletes the new files.
pub struct OutputCommitter {
    target: PathBuf,
    overwrite: bool,
    thread_count: usize,
    files: PartFiles,
    staging: StagingGuard,
}

/// Cleans up the staging directory when it is dropped, or on a signal.
struct StagingGuard {
    directory: Arc<StagingDirectory>,
    _signal_cleanup: CleanupGuard,
}

impl StagingGuard {
    fn new(target: &Path) -> Result<Self> {
        let directory = Arc::new(StagingDirectory::for_target(target).context("it has no parent directory")?);
        let handler_directory = directory.clone();
        let _signal_cleanup = register_cleanup(move || handler_directory.clean_up())?;
        Ok(Self { directory, _signal_cleanup })
    }
}

impl Drop for StagingGuard {
    fn drop(&mut self) {
        run_uninterrupted(|| self.directory.clean_up());
    }
}

impl OutputCommitter {
    /// Checks that `target` can be written and contains none of the `inputs`, and creates the empty part files.
    pub fn new(target: &Path, options: OutputOptions, budget: Budget, inputs: &[Source]) -> Result<Self> {
        let target = canonicalize_path(&path::absolute(target)?.components().collect::<PathBuf>());
        if check_existing_target(&target, options.overwrite)? {
            inputs.iter().try_for_each(|input| require_outside(&target, &input.get_canonical_path()))?;
        }
        let staging = StagingGuard::new(&target).with_context(|| format_write_error(&target))?;
        let files = run_uninterrupted(|| create_part_files(&staging.directory, &target, options, budget))
            .with_context(|| format_write_error(&target))?;
        Ok(Self { target, overwrite: options.overwrite, thread_count: budget.thread_count, files, staging })
    }

    pub fn get_part_count(&self) -> usize {
        self.files.get_part_count()
    }

    /// Appends `bytes` to a part. Threads may write to different parts at once.
    pub fn write(&self, part_index: usize, bytes: &[u8]) -> Result<()> {
        self.files.write(part_index, bytes).with_context(|| format_write_error(&self.target))
    }

    /// See [`PartFiles::append`].
    pub(super) fn append(&self, part_index: usize, bytes: &[u8]) {
        self.files.append(part_index, bytes);
    }

    /// See [`PartFiles::write_full_blocks`].
    pub(super) fn write_full_blocks(&self) -> Result<()> {
        self.files.write_full_blocks().with_context(|| format_write_error(&self.target))
    }

    /// Makes the files durable, adds `_SUCCESS`, and renames the directory to the target.
    pub fn commit(self) -> Result<()> {
        self.finish_files().with_context(|| format_write_error(&self.target))?;
        // The target may have been created or changed while the job ran.
        let target_exists = check_existing_target(&self.target, self.overwrite)?;
        run_uninterrupted(|| self.publish(target_exists)).with_context(|| format_write_error(&self.target))
    }

    fn finish_files(&self) -> Result<()> {
        let part_count = self.get_part_count();
        self.files.queue_last_blocks();
        map_tasks(0..self.thread_count.min(part_count), self.thread_count, |_| Ok(self.files.write_full_blocks()?))?;
        map_tasks(0..part_count, self.thread_count, |part_index| Ok(self.files.sync_part(part_index)?))?;
        let new_output = self.staging.directory.get_new_output();
        run_uninterrupted(|| File::create_new(new_output.join(SUCCESS_FILE_NAME)))?.sync_all()?;
        Ok(sync_directory(new_output)?)
    }

    fn publish(&self, target_exists: bool) -> Result<()> {
        let staging = &self.staging.directory;
        if target_exists {
            copy_permissions(&self.target, staging.get_new_output())?;
            staging.replace_target()?;
        } else {
            staging.create_target()?;
        }
        Ok(self.target.parent().map_or(Ok(()), sync_directory)?)
    }
}

fn create_part_files(
    staging: &StagingDirectory,
    target: &Path,
    options: OutputOptions,
    budget: Budget,
) -> Result<PartFiles> {
    staging.lock()?;
    staging.prepare()?;
    let new_output = staging.get_new_output();
    // `prepare` may have restored the backup that a killed job left.
    if check_existing_target(target, options.overwrite)? {
        staging.check_target_is_renamable()?;
        // New files may inherit their group and ACL from the directory, so it needs them first.
        copy_permissions(target, new_output)?;
    }
    // Besides one buffer per part, each thread holds the block that it writes, and its compressed form.
    let buffer_count = options.part_count + 2 * budget.thread_count;
    let buffer_bytes = budget.output_buffer_bytes() / buffer_count * options.part_count;
    Ok(match options.codec {
        Some(codec) => PartFiles::with_codec(new_output, options.part_count, buffer_bytes, codec)?,
        None => PartFiles::new(new_output, options.part_count, buffer_bytes)?,
    })
}

/// Makes the entries of `directory` durable, where that is possible. A write-only directory cannot be opened, and some
/// network and FUSE file systems have no `fsync` for directories.
fn sync_directory(directory: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(directory).and_then(|directory| directory.sync_all()) {
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => Ok(()),
        result => result,
    }
}

/// Returns whether `target` exists. Fails if it exists and may not be replaced.
fn check_existing_target(target: &Path, overwrite: bool) -> Result<bool> {
    if fs::symlink_metadata(target).is_err() {
        return Ok(false);
    }
    if !overwrite {
        bail!(fault(format!("{} exists already", target.display()), "name another directory, or pass --overwrite"));
    }
    for entry in fs::read_dir(target).with_context(|| format!("will not overwrite {}", target.display()))? {
        let entry = entry?;
        require_job_output(target, &entry.file_name().to_string_lossy(), entry.file_type()?.is_file())?;
    }
    Ok(true)
}
