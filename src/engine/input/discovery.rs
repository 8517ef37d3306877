//! Expands a job's input paths to the list of its sources.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::source::{FileSet, Source};
use super::walk;
use crate::util::error::fault;

/// Returns the files of `inputs`. Without `inputs`, it returns the files of `sets`, or else standard input. If there are
/// `sets`, each file must belong to one, and is returned only once.
pub fn find_sources(inputs: &[PathBuf], sets: &[FileSet]) -> Result<Vec<Source>> {
    let sources = match (inputs, sets) {
        ([], []) => vec![Source::stdin()],
        (_, []) => expand_paths(inputs)?,
        _ => find_set_members(inputs, sets)?,
    };
    check_stream_conflicts(&sources)?;
    Ok(sources)
}

/// Each path of `sets`, with the index of its set. The position in this sequence is the rank of the path's files.
pub fn iter_set_paths(sets: &[FileSet]) -> impl Iterator<Item = (usize, &PathBuf)> {
    FileSet::iter_paths(sets)
}

fn find_set_members(inputs: &[PathBuf], sets: &[FileSet]) -> Result<Vec<Source>> {
    let mut members = HashMap::new();
    for (rank, (set_index, path)) in iter_set_paths(sets).enumerate() {
        for source in expand_path(path)? {
            members.entry(source.get_canonical_path()).or_insert(source).add_to_set(set_index, rank);
        }
    }
    let mut sources = Vec::new();
    if inputs.is_empty() {
        sources.extend(members.into_values());
    } else {
        for source in expand_paths(inputs)? {
            let member = members.get(&source.get_canonical_path()).cloned().unwrap_or(source);
            member.require_set_membership(sets)?;
            sources.push(member);
        }
    }
    sources.sort();
    sources.dedup();
    Ok(sources)
}

fn expand_paths(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for path in paths {
        sources.extend(expand_path(path)?);
    }
    Ok(sources)
}

fn expand_path(path: &Path) -> Result<Vec<Source>> {
    if path == "-" {
        return Ok(vec![Source::stdin()]);
    }
    walk::list_files(path)?.into_iter().map(|(path, size)| Source::from_local_file(path, size)).collect()
}

/// Fails if a source is also this process's standard output, or if two sources are the same pipe.
fn check_stream_conflicts(sources: &[Source]) -> Result<()> {
    let output_id = read_stream_metadata(io::stdout()).ok().filter(Metadata::is_file).as_ref().map(get_file_id);
    let mut pipe_ids = HashSet::new();
    for source in sources {
        if output_id.is_none() && source.get_size().is_some() {
            continue;
        }
        let metadata = match source.get_local_path() {
            Some(path) => fs::metadata(path),
            None => read_stream_metadata(io::stdin()),
        };
        // Opening the source will report the error.
        let Ok(metadata) = metadata else { continue };
        let label = source.label();
        if output_id == Some(get_file_id(&metadata)) {
            let message = format!("{label} is both an input and the output");
            bail!(fault(message, "write to a file that is not among the inputs"));
        }
        if (source.is_stdin() || metadata.file_type().is_fifo()) && !pipe_ids.insert(get_file_id(&metadata)) {
            let message = format!("{label} is named twice, and can be read only once");
            bail!(fault(message, "name it once, or save it to a file"));
        }
    }
    Ok(())
}

fn read_stream_metadata(stream: impl AsFd) -> io::Result<Metadata> {
    File::from(stream.as_fd().try_clone_to_owned()?).metadata()
}

/// The device and inode numbers.
fn get_file_id(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}
