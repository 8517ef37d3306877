//! The distributed cache: the files and archives that each task finds in its working directory.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use super::archive::ArchiveFormat;
use super::args::StreamingArgs;
use super::paths::parse_local_path;
use crate::util::error::{fault, note};
use crate::util::signals::run_uninterrupted;

/// YARN makes every cached file read-only and executable, whatever its original permissions.
const FILE_MODE: u32 = 0o555;
const DIRECTORY_MODE: u32 = 0o755;

/// A file, directory or archive of the distributed cache.
pub struct CacheEntry {
    /// The canonical path of the original.
    pub source_path: PathBuf,
    /// The entry's name in a task's working directory.
    pub link_name: OsString,
    /// The format to unpack, or `None` to copy the original.
    archive_format: Option<ArchiveFormat>,
    /// Whether `-file` named the entry. A command may then refer to it by its original path.
    pub is_from_file_option: bool,
}

/// Returns the entries that the options in `args` name, each once.
pub fn list_cache_entries(args: &StreamingArgs) -> Result<Vec<CacheEntry>> {
    let mut entries = Vec::new();
    for option in ["files", "cacheFile", "archives", "cacheArchive"] {
        for uri in args.get_values(option).flat_map(|list| list.split_terminator(',')) {
            add_entry(&mut entries, CacheEntry::parse_uri(option, uri)?)?;
        }
    }
    for path in args.get_values("file") {
        add_entry(&mut entries, CacheEntry { is_from_file_option: true, ..CacheEntry::new(path, None)? })?;
    }
    Ok(entries)
}

/// Adds `entry` unless it is a duplicate. Fails if a different entry has the same link name.
fn add_entry(entries: &mut Vec<CacheEntry>, entry: CacheEntry) -> Result<()> {
    match entries.iter_mut().find(|other| other.link_name == entry.link_name) {
        None => entries.push(entry),
        Some(other) if other.source_path == entry.source_path && other.archive_format == entry.archive_format => {
            other.is_from_file_option |= entry.is_from_file_option;
        }
        Some(_) => {
            let message = format!("two files of the distributed cache are named {}", entry.link_name.display());
            bail!(fault(message, "give one an alias, as in -files a/data#first,b/data#second"));
        }
    }
    Ok(())
}

impl CacheEntry {
    /// Parses `PATH[#ALIAS]`, which is one item in the value of `option`.
    fn parse_uri(option: &str, uri: &str) -> Result<Self> {
        let (path, alias) = match uri.split_once('#') {
            Some((path, alias)) => (path, Some(percent_decode_str(alias).decode_utf8()?)),
            None if matches!(option, "cacheFile" | "cacheArchive") => {
                bail!(fault(format!("-{option} {uri} has no alias, which Hadoop requires"), "append #ALIAS"))
            }
            None => (uri, None),
        };
        let path = percent_decode_str(path).decode_utf8()?;
        let mut entry = Self::new(&path, alias.as_deref())?;
        if let "archives" | "cacheArchive" = option {
            entry.archive_format = ArchiveFormat::from_file_name(&path);
            if entry.archive_format.is_none() {
                note(format_args!("{path} is not unpacked: Hadoop unpacks only .tar, .tar.gz, .tgz, .zip and .jar"));
            }
        }
        Ok(entry)
    }

    fn new(path_text: &str, alias: Option<&str>) -> Result<Self> {
        let path = parse_local_path(path_text)?;
        let source_path = fs::canonicalize(&path).with_context(|| format!("cannot distribute {path_text}"))?;
        let link_name = alias.map(OsStr::new).or(path.file_name()).or(source_path.file_name()).unwrap_or_default();
        if Path::new(link_name).file_name() != Some(link_name) {
            let message = format!("cannot distribute {path_text} under the name {link_name:?}");
            bail!(fault(message, "write a file name without a directory after the #"));
        }
        Ok(Self { link_name: link_name.into(), source_path, archive_format: None, is_from_file_option: false })
    }

    /// Copies or unpacks the entry to the new path `destination`, so that a task cannot modify the original.
    ///
    /// `job_directory` is not copied, even if it is inside a distributed directory.
    pub fn localize(&self, destination: &Path, job_directory: &Path) -> Result<()> {
        let result = match self.archive_format {
            Some(format) => format.unpack(&self.source_path, destination),
            None => copy_tree(&self.source_path, destination, job_directory),
        };
        result
            .and_then(|()| set_cache_permissions(destination))
            .with_context(|| format!("cannot distribute {}", self.source_path.display()))
    }
}

/// Copies the file or directory `source`, except for `excluded_directory`. Symbolic links are followed.
fn copy_tree(source: &Path, destination: &Path, excluded_directory: &Path) -> Result<()> {
    let entries = WalkDir::new(source).follow_links(true).into_iter();
    for entry in entries.filter_entry(|entry| entry.path() != excluded_directory) {
        let entry = entry?;
        let mut copy_path = destination.to_owned();
        // Unlike `join`, `extend` adds no trailing slash if `source` is a file.
        copy_path.extend(entry.path().strip_prefix(source)?);
        if entry.file_type().is_dir() {
            run_uninterrupted(|| fs::create_dir(copy_path))?;
        } else if entry.file_type().is_file() {
            run_uninterrupted(|| fs::copy(entry.path(), copy_path))?;
        } else {
            bail!("{} is neither a file nor a directory", entry.path().display());
        }
    }
    Ok(())
}

fn set_cache_permissions(root: &Path) -> Result<()> {
    for entry in WalkDir::new(root) {
        let entry = entry?;
        // A symbolic link from an archive may point outside of the cache, and `set_permissions` would follow it.
        if !entry.path_is_symlink() {
            let mode = if entry.file_type().is_dir() { DIRECTORY_MODE } else { FILE_MODE };
            fs::set_permissions(entry.path(), Permissions::from_mode(mode))?;
        }
    }
    Ok(())
}
