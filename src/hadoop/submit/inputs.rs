//! Lists a job's inputs, and converts them to `-input` values with which Hadoop reads the same files as `run`.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::fs::FileStatus;
use super::installation::Hadoop;
use crate::engine::input::glob::{self, escape_glob, is_glob, is_hidden};
use crate::hadoop::uri::Uri;

/// Below this many input paths, paths with a file extension are assumed to be single files, which saves a JVM.
const MAX_ASSUMED_FILE_COUNT: usize = 16;

#[derive(Default)]
pub struct InputSize {
    pub file_count: u64,
    pub byte_count: u64,
}

/// Lists inputs on Hadoop's file system. Each listing starts a JVM, so it is cached.
pub struct InputLister<'a> {
    hadoop: &'a Hadoop,
    listings: HashMap<PathBuf, GlobMatches>,
}

impl<'a> InputLister<'a> {
    pub fn new(hadoop: &'a Hadoop) -> Self {
        Self { hadoop, listings: HashMap::new() }
    }

    /// Caches the listings of those `inputs` that are not globs, with one JVM for all of them.
    pub fn prefetch_listings<'p>(&mut self, inputs: impl Iterator<Item = &'p Path>) -> Result<()> {
        let literal_inputs: Vec<_> = inputs.filter(|input| !is_glob(input.as_os_str())).collect();
        if literal_inputs.len() < 2 {
            return Ok(());
        }
        let mut listing = self.hadoop.list_recursively(&literal_inputs)?;
        // An entry is listed once for each input that contains it.
        listing.sort_by(|left, right| left.path.cmp(&right.path));
        listing.dedup();
        let mut entries_by_input: HashMap<_, _> =
            literal_inputs.iter().map(|input| (Uri::new(input), Vec::new())).collect();
        for entry in &listing {
            for ancestor in entry.path.ancestors() {
                if let Some(entries) = entries_by_input.get_mut(&Uri::new(ancestor)) {
                    entries.push(entry.clone());
                }
            }
        }
        for input in literal_inputs {
            // An input without entries is listed again separately, in case the file system printed another form of it.
            if let Some(entries) = entries_by_input.get(&Uri::new(input)).filter(|entries| !entries.is_empty()) {
                self.listings.insert(input.to_owned(), GlobMatches::from_listing(entries.clone(), input));
            }
        }
        Ok(())
    }

    /// The files that `run` would read for `input`, sorted by path.
    pub fn list_files(&mut self, input: &Path) -> Result<&[FileStatus]> {
        Ok(&self.list_matches(input)?.files)
    }

    fn list_matches(&mut self, input: &Path) -> Result<&GlobMatches> {
        if !self.listings.contains_key(input) {
            let listing = self.hadoop.list_recursively(&[get_listing_root(input)])?;
            self.listings.insert(input.to_owned(), GlobMatches::from_listing(listing, input));
        }
        Ok(&self.listings[input])
    }

    /// The `-input` values for `inputs`. Only a glob that spans directories needs a listing.
    pub fn get_input_arguments(&mut self, inputs: &[&Path]) -> Result<Vec<OsString>> {
        let mut arguments = Vec::new();
        for &input in inputs {
            let has_directory_glob = input.parent().is_some_and(|parent| is_glob(parent.as_os_str()));
            let needs_listing = has_directory_glob || get_listing_root(input) != input;
            match needs_listing.then(|| self.list_matches(input)).transpose()? {
                Some(matches) if matches.differs_from_hadoop => {
                    ensure!(!matches.files.is_empty(), "cannot read {}: it matches no file", input.display());
                    arguments.extend(matches.matched_paths.iter().map(|path| escape_commas(&escape_glob(path))));
                }
                _ => arguments.push(escape_commas(input)),
            }
        }
        Ok(arguments)
    }

    /// Like [`Self::get_input_arguments`], but if the cached listings of `inputs` overlap, names each file once.
    pub fn get_distinct_input_arguments(&mut self, inputs: &[&Path]) -> Result<Vec<OsString>> {
        let files = self.get_cached_files(inputs).unwrap_or_default();
        let distinct_paths: BTreeSet<_> = files.iter().map(|file| &file.path).collect();
        if distinct_paths.len() == files.len() {
            return self.get_input_arguments(inputs);
        }
        Ok(distinct_paths.into_iter().map(|path| escape_commas(&escape_glob(path))).collect())
    }

    /// The files of `inputs`, if all of them have been listed.
    fn get_cached_files(&self, inputs: &[&Path]) -> Option<Vec<&FileStatus>> {
        let listings = inputs.iter().map(|&input| self.listings.get(input)).collect::<Option<Vec<_>>>()?;
        Some(listings.into_iter().flat_map(|matches| &matches.files).collect())
    }

    /// The total size of `inputs`. None if they appear to be a few files, or if Hadoop cannot count them.
    pub fn estimate_size(&self, inputs: &[&Path]) -> Option<InputSize> {
        if let Some(files) = self.get_cached_files(inputs) {
            let byte_count = files.iter().map(|file| file.size).sum();
            return Some(InputSize { file_count: files.len() as u64, byte_count });
        }
        if inputs.len() < MAX_ASSUMED_FILE_COUNT && inputs.iter().all(|input| looks_like_file(input)) {
            return None;
        }
        let mut size = InputSize::default();
        for row in self.hadoop.run_fs("-count", inputs).ok()?.to_str_lossy().lines() {
            // The columns are directory count, file count, bytes and path.
            let mut fields = row.split_whitespace().skip(1);
            size.file_count += fields.next()?.parse::<u64>().ok()?;
            size.byte_count += fields.next()?.parse::<u64>().ok()?;
        }
        Some(size)
    }
}

/// The result of matching one input against a listing, by the rules of `run`.
struct GlobMatches {
    files: Vec<FileStatus>,
    /// The files and directories that the glob itself matches.
    matched_paths: BTreeSet<PathBuf>,
    /// Whether Hadoop would read other files for the same input, or one of them twice.
    differs_from_hadoop: bool,
}

impl GlobMatches {
    fn from_listing(mut listing: Vec<FileStatus>, input: &Path) -> Self {
        listing.retain(|entry| entry.is_file);
        listing.sort_by(|left, right| left.path.cmp(&right.path));
        let listed_count = listing.len();
        listing.dedup();
        let differs_from_hadoop = listing.len() < listed_count || get_listing_root(input) != input;
        let mut matches = Self { files: Vec::new(), matched_paths: BTreeSet::new(), differs_from_hadoop };

        let pattern = Uri::new(input).path;
        let parsed_glob = glob::parse(&pattern);
        for entry in listing {
            let path = Uri::new(&entry.path).path;
            let matched_ancestor = glob::find_matching_ancestor(&parsed_glob, &path);
            if let Some(ancestor) = matched_ancestor.filter(|ancestor| !ancestor.file_name().is_some_and(is_hidden)) {
                let depth_below_match = path.iter().count() - ancestor.iter().count();
                let matched_path = or_current_directory(entry.path.ancestors().nth(depth_below_match));
                matches.matched_paths.insert(matched_path.into());
                matches.files.push(entry);
            } else {
                // In Hadoop a wildcard matches a hidden directory, except in the last component of the glob.
                let mut components = path.iter().zip(or_current_directory(pattern.parent()));
                matches.differs_from_hadoop |= components.any(|(name, component)| name != component && is_hidden(name));
            }
        }
        matches
    }
}

/// The directory above the first `**` of `input`, which Hadoop would treat as `*`. Without a `**`, `input` itself.
fn get_listing_root(input: &Path) -> &Path {
    let count_matches = |path: &Path, text: &str| path.as_os_str().as_bytes().find_iter(text).count();
    let is_valid_root = |ancestor: &&Path| {
        let has_balanced_braces = count_matches(ancestor, "{") == count_matches(ancestor, "}");
        count_matches(ancestor, "**") == 0 && (*ancestor == input || has_balanced_braces)
    };
    or_current_directory(input.ancestors().find(is_valid_root))
}

pub fn looks_like_file(input: &Path) -> bool {
    input.extension().is_some() && !is_glob(input.as_os_str())
}

/// `path`, or `.` if it is missing or empty.
pub fn or_current_directory(path: Option<&Path>) -> &Path {
    path.filter(|path| *path != "").unwrap_or(".".as_ref())
}

/// Hadoop splits an `-input` value at each comma outside braces, so each such comma becomes `{\,}`.
pub fn escape_commas(glob: &Path) -> OsString {
    let mut escaped = Vec::new();
    let mut brace_depth = 0;
    let mut follows_backslash = false;
    for &byte in glob.as_os_str().as_bytes() {
        if byte == b',' && brace_depth == 0 {
            escaped.truncate(escaped.len() - usize::from(follows_backslash));
            escaped.extend(br"{\,}");
        } else {
            escaped.push(byte);
        }
        match byte {
            b'{' if !follows_backslash => brace_depth += 1,
            b'}' if !follows_backslash && brace_depth > 0 => brace_depth -= 1,
            _ => {}
        }
        follows_backslash = byte == b'\\' && !follows_backslash;
    }
    OsString::from_vec(escaped)
}

/// Removes each path whose files are all covered by another of `paths`.
pub fn remove_nested_paths(paths: Vec<&Path>) -> Vec<&Path> {
    let includes = |outer, inner| Uri::new(outer).includes(&Uri::new(inner));
    let mut outermost_paths = Vec::new();
    for path in paths {
        if !outermost_paths.iter().any(|&other| includes(other, path)) {
            outermost_paths.retain(|&other| !includes(path, other));
            outermost_paths.push(path);
        }
    }
    outermost_paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_is_expanded_only_if_hadoop_would_match_other_files() {
        for (input, listed_paths, matched_paths, differs_from_hadoop) in [
            ("d/*/*", "d/a/x d/a/_SUCCESS d/a/s/y", "d/a/s d/a/x", false),
            ("_d/*/*", "_d/a/x _d/a/.x.crc", "_d/a/x", false),
            ("d/*/*", "d/a/x d/.git/y", "d/a/x", true),
            ("{d,d/x}", "d/x d/x", "d", true),
            ("s3a://b/**/*.txt", "s3a://b/x.txt s3a://b/s/t/y.txt s3a://b/z", "s3a://b/s/t/y.txt s3a://b/x.txt", true),
            ("**", "x s/y", ".", true),
        ] {
            let create_status = |path: &str| FileStatus { path: path.into(), is_file: true, ..FileStatus::default() };
            let matches =
                GlobMatches::from_listing(listed_paths.split(' ').map(create_status).collect(), input.as_ref());
            assert_eq!(matches.matched_paths, matched_paths.split(' ').map(PathBuf::from).collect(), "{input}");
            assert_eq!(matches.differs_from_hadoop, differs_from_hadoop, "{input}");
        }
    }
}
