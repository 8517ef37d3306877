//! The files that Hadoop's distributed cache (`-files`) copies to a job's tasks.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use anyhow::{Result, ensure};
use percent_encoding::percent_encode;

use crate::hadoop::task::PERCENT_ENCODE_SET;
use crate::util::error::fault;

#[derive(Clone)]
pub struct CacheFile {
    /// The file's name in a task's working directory.
    pub alias: String,
    pub local_path: PathBuf,
}

/// The executables of a job, and the commands that start them in a task.
pub struct Executables {
    pub(super) files: Vec<CacheFile>,
    pub(super) mapper_command: String,
    pub(super) reducer_command: String,
}

impl Executables {
    /// `NAME-map` and `NAME-reduce`, in the directory of the running executable.
    pub fn find_siblings(job_name: &str) -> Result<Self> {
        let mapper = find_sibling_executable(&format!("{job_name}-map"))?;
        let reducer = find_sibling_executable(&format!("{job_name}-reduce"))?;
        Ok(Self {
            mapper_command: mapper.alias.clone(),
            reducer_command: reducer.alias.clone(),
            files: vec![mapper, reducer],
        })
    }

    /// The running executable, with its subcommands `map` and `reduce`.
    pub fn from_current_executable(job_name: &str) -> Result<Self> {
        let alias = create_alias(job_name);
        Ok(Self {
            mapper_command: format!("{alias} map"),
            reducer_command: format!("{alias} reduce"),
            files: vec![CacheFile { alias, local_path: env::current_exe()? }],
        })
    }
}

fn find_sibling_executable(name: &str) -> Result<CacheFile> {
    let local_path = env::current_exe()?.with_file_name(name);
    let hint = "keep mapline's executables in one directory";
    ensure!(local_path.is_file(), fault(format!("cannot find {}", local_path.display()), hint));
    Ok(CacheFile { alias: create_alias(name), local_path })
}

/// Makes `name` unique. The local runner links each cache file into the current directory, and silently uses an
/// existing file of that name instead.
pub fn create_alias(name: &str) -> String {
    format!("{name}.{}", process::id())
}

/// Whether `path` can be given in `-files`, which decodes `%20` and then rejects the space.
pub fn is_uri_safe(path: &Path) -> bool {
    let bytes = path.as_os_str().as_bytes();
    path.is_absolute() && percent_encode(bytes, PERCENT_ENCODE_SET).to_string().len() == bytes.len()
}

/// The path of a private local directory for the cache files that this run creates.
pub fn get_local_directory(run_id: &str) -> PathBuf {
    let parent = Some(env::temp_dir()).filter(|path| is_uri_safe(path)).unwrap_or("/tmp".into());
    parent.join(format!("mapline.{run_id}"))
}

/// The value of `-files`.
pub fn format_files_argument<'a>(files: impl Iterator<Item = &'a CacheFile>) -> String {
    files.map(|file| format!("file://{}#{}", file.local_path.display(), file.alias)).collect::<Vec<_>>().join(",")
}

/// Removes the links that the local runner leaves in the current directory when it is killed.
pub fn remove_local_runner_links<'a>(files: impl Iterator<Item = &'a CacheFile>) {
    for link in files.map(|file| Path::new(&file.alias)).filter(|link| link.is_symlink()) {
        let _ = fs::remove_file(link);
    }
}
