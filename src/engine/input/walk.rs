//! Lists the local files that a path or a glob selects.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::glob::{self, Component, is_hidden};

/// A path and the file's size. A pipe or a device has no size.
pub type ListedFile = (PathBuf, Option<u64>);

/// Lists the files at and below `input`, except hidden ones. `input` is a glob only if no file has that literal name.
pub fn list_files(input: &Path) -> Result<Vec<ListedFile>> {
    let Err(literal_error) = fs::metadata(input) else { return list_tree(input, LinkCycles::Fail) };
    let roots = if glob::is_glob(input.as_os_str()) { expand_glob(input)? } else { Vec::new() };
    if roots.is_empty() {
        return Err(literal_error).with_context(|| format_read_error(input));
    }
    let mut files = Vec::new();
    for root in &roots {
        files.extend(list_tree(root, LinkCycles::Skip)?);
    }
    let mut canonical_paths = HashSet::new();
    files.retain(|(path, _)| canonical_paths.insert(canonicalize_path(path)));
    Ok(files)
}

/// The absolute form of `path` without symbolic links; `path` itself if it does not exist.
pub fn canonicalize_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// Returns the sorted matches of `pattern`, except those that listing another match includes.
fn expand_glob(pattern: &Path) -> Result<Vec<PathBuf>> {
    let mut matches = Vec::new();
    for components in glob::parse(pattern) {
        GlobSearch { matches: &mut matches, visited: HashSet::new() }.find_matches(PathBuf::new(), &components)?;
    }
    matches.retain(|path| !path.file_name().is_some_and(is_hidden));
    matches.sort();
    matches.dedup_by(|path, previous| path.strip_prefix(previous).is_ok_and(|suffix| !suffix.iter().any(is_hidden)));
    Ok(matches)
}

/// A depth-first search for one alternative of a glob.
struct GlobSearch<'a> {
    matches: &'a mut Vec<PathBuf>,
    /// The canonical directories that each `**` has entered, with the number of components from that `**` on. Symbolic
    /// links may form a cycle.
    visited: HashSet<(PathBuf, usize)>,
}

impl GlobSearch<'_> {
    /// Adds the matches of `components`, which are relative to `path`.
    fn find_matches(&mut self, path: PathBuf, components: &[Component]) -> Result<()> {
        let directory = if path.as_os_str().is_empty() { Path::new(".") } else { &path };
        let Some((component, later_components)) = components.split_first() else {
            if fs::symlink_metadata(directory).is_ok() {
                self.matches.push(directory.to_owned());
            }
            return Ok(());
        };
        let child_components = match component {
            Component::Literal(name) => return self.find_matches(path.join(name), later_components),
            Component::Wildcard(_) => later_components,
            Component::Recursive => {
                if !directory.is_dir() || !self.visited.insert((canonicalize_path(directory), components.len())) {
                    return Ok(());
                }
                self.find_matches(path.clone(), later_components)?;
                components
            }
        };
        for name in list_directory(directory).with_context(|| format_read_error(directory))? {
            if component.matches(&name) {
                self.find_matches(path.join(name), child_components)?;
            }
        }
        Ok(())
    }
}

/// The sorted names in `directory`; none if it is not a directory.
fn list_directory(directory: &Path) -> io::Result<Vec<OsString>> {
    let entries = match fs::read_dir(directory) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        result => result?,
    };
    let mut names = entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// What to do about a symbolic link to one of its own ancestors.
#[derive(Clone, Copy, PartialEq)]
enum LinkCycles {
    Fail,
    Skip,
}

fn list_tree(root: &Path, link_cycles: LinkCycles) -> Result<Vec<ListedFile>> {
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => {
                let size = entry.file_type().is_file().then_some(entry.metadata()?.len());
                files.push((entry.into_path(), size));
            }
            // A hidden broken link, such as an editor's lock file, fails before `filter_entry` sees it.
            Err(error) if error.depth() > 0 && error.path().and_then(Path::file_name).is_some_and(is_hidden) => {}
            Err(error) if link_cycles == LinkCycles::Skip && error.loop_ancestor().is_some() => {}
            Err(error) => match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) => bail!("{}: {cause}", format_read_error(path)),
                _ => bail!(error),
            },
        }
    }
    Ok(files)
}

fn format_read_error(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
