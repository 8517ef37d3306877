//! [`Source`]: one input file or stream, and [`FileSet`]: a named group of them.

use std::cmp::Ordering;
use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::panic::panic_any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result, bail};

use super::walk::canonicalize_path;
use crate::engine::codec::Codec;
use crate::util::error::fault;

/// The suffixes of formats that are not text in any execution mode.
const UNSUPPORTED_SUFFIXES: [&str; 4] = ["xz", "zip", "parquet", "orc"];
/// The suffixes that only a Hadoop codec can decompress.
const HADOOP_ONLY_SUFFIXES: [&str; 1] = ["lzo"];

/// Files that a job takes in an option of its own, such as one table of a join.
pub struct FileSet {
    /// The name of the option, such as `--left`.
    pub option: &'static str,
    /// Files, directories or globs.
    pub paths: Vec<PathBuf>,
}

impl FileSet {
    /// Each path of `sets`, with the index of its set. The position in this sequence is the rank of the path's files.
    pub(crate) fn iter_paths(sets: &[Self]) -> impl Iterator<Item = (usize, &PathBuf)> {
        sets.iter().enumerate().flat_map(|(index, set)| set.paths.iter().map(move |path| (index, path)))
    }
}

/// Where the bytes of a [`Source`] come from.
#[derive(Clone, Default)]
pub(super) enum Origin {
    #[default]
    StandardInput,
    /// The local file that the source names. A pipe or a device has no size.
    LocalFile { size: Option<u64> },
    /// A split of the named file, which Hadoop writes to standard input, decompressed.
    HadoopSplit { start: u64 },
    /// One of the files of a `CombineTextInputFormat` split, copied to `range` of a temporary file. Hadoop does not
    /// provide its name.
    CombinedSplit { copy: Arc<File>, range: Range<u64>, start: u64 },
    /// A file in Hadoop's file system, which `submit` has listed.
    HadoopFile { size: u64 },
    /// A file that another process has read.
    Remote,
}

/// An input file, a pipe or a Hadoop split.
#[doc(alias = "InputSplit")]
#[derive(Clone, Default)]
pub struct Source {
    /// The position of the first path that matches the file, among the paths of all file sets; 0 without sets.
    rank: usize,
    /// The path or URI. If there is none, a description for messages.
    label: PathBuf,
    /// Bit `i` is set if the file belongs to the file set at index `i`.
    set_mask: u64,
    pub(super) origin: Origin,
}

impl Source {
    /// The file's path as the user gave it, or its URI under Hadoop.
    ///
    /// A job that calls this should set [`Needs::file_names`](crate::Needs::file_names). Otherwise the name of standard
    /// input is `standard input`, and a task whose split combines several files fails here, because Hadoop does not
    /// provide their names. `submit` then repeats the job without combining files.
    pub fn name(&self) -> &Path {
        if matches!(self.origin, Origin::CombinedSplit { .. }) {
            // The panic hook of the executable reports this payload as an ordinary error.
            panic_any(Self::create_unknown_name_error());
        }
        &self.label
    }

    /// The last component of [`Source::name`], which is the same in every execution mode.
    pub fn file_name(&self) -> &[u8] {
        self.name().file_name().unwrap_or_default().as_bytes()
    }

    /// The name or a description of the file, for messages. Unlike [`Source::name`], it is always available.
    pub fn label(&self) -> impl Display + '_ {
        self.label.display()
    }

    /// Whether the file belongs to the set at index `set` of [`Needs::file_sets`](crate::Needs::file_sets).
    pub fn is_in(&self, set: usize) -> bool {
        self.set_mask >> set & 1 == 1
    }

    fn new(label: impl Into<PathBuf>, origin: Origin) -> Self {
        Self { rank: 0, label: label.into(), set_mask: 0, origin }
    }

    pub(crate) fn stdin() -> Self {
        Self::new("standard input", Origin::StandardInput)
    }

    pub(super) fn from_local_file(path: PathBuf, size: Option<u64>) -> Result<Self> {
        reject_suffixes(&path, &UNSUPPORTED_SUFFIXES)?;
        reject_suffixes(&path, &HADOOP_ONLY_SUFFIXES)?;
        Ok(Self::new(path, Origin::LocalFile { size }))
    }

    /// The split of the file `uri` that begins at byte `start`. `matches_file` tells whether a path of `sets` includes
    /// that file.
    pub(crate) fn from_hadoop_split(
        uri: &Path,
        start: u64,
        sets: &[FileSet],
        matches_file: impl Fn(&Path) -> bool,
    ) -> Result<Self> {
        reject_suffixes(uri, &UNSUPPORTED_SUFFIXES)?;
        let mut source = Self::new(uri, Origin::HadoopSplit { start });
        for (rank, (set, path)) in FileSet::iter_paths(sets).enumerate() {
            if matches_file(path) {
                source.add_to_set(set, rank);
            }
        }
        source.require_set_membership(sets)?;
        Ok(source)
    }

    /// One file of a combined split: `range` of `copy` holds its lines from byte `start` on.
    pub(crate) fn from_combined_split(copy: Arc<File>, range: Range<u64>, start: u64) -> Self {
        Self::new("one of the task's files", Origin::CombinedSplit { copy, range, start })
    }

    pub(crate) fn from_hadoop_file(uri: PathBuf, size: u64) -> Self {
        Self::new(uri, Origin::HadoopFile { size })
    }

    /// Restores the identity of a source that another process has read.
    pub(crate) fn from_remote(label: PathBuf, rank: usize, set_mask: u64) -> Self {
        Self { rank, label, set_mask, origin: Origin::Remote }
    }

    /// The split of this file that begins at byte `start`.
    #[cfg(feature = "jobs")]
    pub(super) fn to_hadoop_split(&self, start: u64) -> Self {
        Self { origin: Origin::HadoopSplit { start }, ..self.clone() }
    }

    pub(crate) fn is_stdin(&self) -> bool {
        matches!(self.origin, Origin::StandardInput)
    }

    /// Whether Hadoop's record reader has processed the bytes, and so normalized the line terminators.
    pub(crate) fn is_hadoop_split(&self) -> bool {
        self.get_split_start().is_some()
    }

    /// Whether the source begins at the first byte of its file.
    pub(crate) fn starts_file(&self) -> bool {
        self.get_split_start().is_none_or(|start| start == 0)
    }

    fn get_split_start(&self) -> Option<u64> {
        match self.origin {
            Origin::HadoopSplit { start } | Origin::CombinedSplit { start, .. } => Some(start),
            _ => None,
        }
    }

    pub(crate) fn has_file_name(&self) -> bool {
        !matches!(self.origin, Origin::StandardInput | Origin::CombinedSplit { .. })
    }

    pub(crate) fn create_unknown_name_error() -> Error {
        fault("this job needs the names of its files", "drop -inputformat, so that each file gets its own task")
    }

    /// [`Source::label`] as a path.
    pub(crate) fn get_label_path(&self) -> &Path {
        &self.label
    }

    pub(crate) fn get_local_path(&self) -> Option<&Path> {
        matches!(self.origin, Origin::LocalFile { .. }).then_some(&self.label)
    }

    /// The absolute path without symbolic links, which identifies a local file.
    pub(crate) fn get_canonical_path(&self) -> PathBuf {
        canonicalize_path(self.get_local_path().unwrap_or("/dev/stdin".as_ref()))
    }

    /// The stored size in bytes, if it is known.
    pub(crate) fn get_size(&self) -> Option<u64> {
        match self.origin {
            Origin::LocalFile { size } => size,
            Origin::HadoopFile { size } => Some(size),
            _ => None,
        }
    }

    /// The codec with which this process must decompress the source.
    pub(crate) fn get_codec(&self) -> Option<Codec> {
        match self.origin {
            Origin::LocalFile { .. } | Origin::HadoopFile { .. } => Codec::from_path(&self.label),
            _ => None,
        }
    }

    pub(crate) fn get_rank(&self) -> usize {
        self.rank
    }

    pub(crate) fn get_set_mask(&self) -> u64 {
        self.set_mask
    }

    /// Like [`Source::is_in`], but true for every file of a job that has no file sets.
    pub(crate) fn belongs_to_set(&self, set: usize) -> bool {
        self.set_mask == 0 || self.is_in(set)
    }

    /// The indices of the file's sets. A job without file sets has one, with index 0.
    pub(crate) fn iter_sets(&self) -> impl Iterator<Item = usize> {
        (0..u64::BITS as usize).filter(|&set| if self.set_mask == 0 { set == 0 } else { self.is_in(set) })
    }

    /// Records that the path at position `rank` of [`FileSet::iter_paths`], which is in `set`, matches the file.
    pub(crate) fn add_to_set(&mut self, set: usize, rank: usize) {
        self.rank = if self.set_mask == 0 { rank } else { self.rank.min(rank) };
        self.set_mask |= 1 << set;
    }

    /// Fails if the job has `sets` and the file belongs to none.
    pub(super) fn require_set_membership(&self, sets: &[FileSet]) -> Result<()> {
        if self.set_mask == 0 && !sets.is_empty() {
            let options = sets.iter().map(|set| set.option).collect::<Vec<_>>().join(" or ");
            bail!(fault(format!("{} is in no table", self.label()), format!("name it in {options}")));
        }
        Ok(())
    }

    /// The location of a line, for messages. `line_number` counts from the start of the source, from 1.
    pub(crate) fn format_location(&self, line_number: u64) -> String {
        match self.get_split_start() {
            None | Some(0) => format!("{}:{line_number}", self.label()),
            Some(start) => format!("{}, line {line_number} of the split at byte {start}", self.label()),
        }
    }

    pub(super) fn format_read_error(&self) -> String {
        format!("cannot read {}", self.label())
    }
}

/// Sources are ordered by rank and then by name, which gives the same order in every execution mode.
impl Ord for Source {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.rank, &self.label, self.set_mask).cmp(&(other.rank, &other.label, other.set_mask))
    }
}

impl PartialOrd for Source {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Source {}

fn reject_suffixes(path: &Path, suffixes: &[&str]) -> Result<()> {
    let extension = path.extension().unwrap_or_default();
    match suffixes.iter().find(|&suffix| extension.eq_ignore_ascii_case(suffix)) {
        None => Ok(()),
        Some(suffix) => bail!(fault(
            format!("cannot read {}: .{suffix} files are not supported", path.display()),
            "convert it to text, uncompressed or as .gz, .bz2, .zst, .snappy, .lz4 or .deflate",
        )),
    }
}
