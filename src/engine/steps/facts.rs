//! [`Needs`] and [`Facts`]: the metadata that a job requests before it builds its steps, and the values that it gets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Result, bail};

use crate::engine::input::discovery::find_sources;
use crate::engine::input::file_head::{Preamble, Start};
use crate::engine::input::lines::strip_bom;
use crate::engine::input::reader::{Input, Reader};
use crate::engine::input::source::{FileSet, Source};
use crate::text::Text;
use crate::util::error::{UsageError, fault};

/// What a [`Program`](crate::Program) requires in order to build its steps. The default is nothing.
#[doc(alias = "Requirements")]
#[derive(Default)]
pub struct Needs {
    /// Up to 64 sets of files that the job distinguishes, such as the two tables of a join. Every input must then belong
    /// to a set. If no set has a path, the positional inputs are assigned to the sets in order, one each.
    pub file_sets: Vec<FileSet>,
    /// Small local files for [`Facts::side_file`]. `submit` puts them in Hadoop's distributed cache.
    #[doc(alias = "distributed_cache")]
    pub side_files: Vec<PathBuf>,
    /// Which processes use [`Facts::starts`].
    pub starts: Starts,
    /// The lines to skip before each file's [`Start`].
    pub preamble: Preamble,
    /// Whether a reducer rejects the records of a mapper that was given different options.
    pub same_options: bool,
    /// Whether the result depends on [`Source::name`]. The job then rejects standard input, and `submit` never combines
    /// several files into one split.
    pub file_names: bool,
}

impl Needs {
    /// Fails if the job requires file names and one of `sources` has none.
    pub(crate) fn check_file_names(&self, sources: &[Source]) -> Result<()> {
        match sources.iter().find(|source| self.file_names && !source.has_file_name()) {
            None => Ok(()),
            Some(source) if source.is_stdin() => {
                let message = "this job needs the names of its files, and standard input has none";
                Err(fault(message, "pass the input files as arguments").context(UsageError))
            }
            Some(_) => Err(Source::create_unknown_name_error()),
        }
    }
}

/// Which processes use the heads of the input files. `run` and `submit` provide them to all processes in either case.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Starts {
    /// None.
    #[default]
    Unused,
    /// The reducers. In a Hadoop job that `submit` did not start, a mapper has only the head of its own file, or none if
    /// its split begins later.
    ForReducers,
    /// The mappers too. A mapper that cannot get a head fails.
    ForAll,
}

/// The metadata that a job requested in its [`Needs`].
#[doc(alias = "Metadata")]
#[derive(Clone, Default)]
pub struct Facts {
    pub(crate) starts: BTreeSet<Start>,
    /// The content of each side file, with every line terminated by an LF.
    pub(crate) side_files: BTreeMap<PathBuf, Vec<u8>>,
    /// Under range partitioning on Hadoop, the smallest key of each partition except the first.
    pub(crate) split_points: Vec<Vec<u8>>,
}

impl Facts {
    /// The minimum number of non-blank lines in the [`Facts::starts`] of a file set, if its files have that many.
    pub const LINES: usize = 32;

    /// The heads of the first files of the file set at index `set`, in order. If the job has no file sets, index 0
    /// denotes the whole input.
    #[doc(alias = "file_heads")]
    pub fn starts(&self, set: usize) -> impl Iterator<Item = &Start> + Clone {
        self.starts.iter().filter(move |start| start.source().belongs_to_set(set))
    }

    /// The content of a file in [`Needs::side_files`]: decompressed, without a BOM, and with an LF after each line.
    pub fn side_file(&self, path: &Path) -> Result<Text<'_>> {
        match self.side_files.get(path) {
            Some(content) => Ok(Text::from(content)),
            None => bail!(fault(format!("{} was not read", path.display()), "add it to the job's Needs::side_files")),
        }
    }

    /// Adds `start`, and discards the starts that no job can use, so that memory does not grow with the number of files.
    /// The result does not depend on the order of the calls.
    pub(crate) fn add_start(&mut self, start: Start) {
        self.starts.insert(start);
        let mut filters: BTreeMap<usize, StartFilter> = BTreeMap::new();
        self.starts.retain(|start| {
            let mut is_needed = false;
            for set in start.source().iter_sets() {
                is_needed |= filters.entry(set).or_default().accept_start(start);
            }
            is_needed
        });
    }

    /// Adds the heads of each set's first files.
    pub(crate) fn read_starts(&mut self, needs: &Needs, reader: &Reader) -> Result<()> {
        if needs.starts == Starts::Unused {
            return Ok(());
        }
        for set in 0..needs.file_sets.len().max(1) {
            let mut line_count = 0;
            for (index, source) in reader.get_sources().iter().enumerate() {
                if line_count >= Self::LINES {
                    break;
                }
                if source.belongs_to_set(set)
                    && let Some(start) = reader.peek_start(index, &needs.preamble)?
                {
                    line_count += start.get_sampled_line_count();
                    self.add_start(start);
                }
            }
        }
        Ok(())
    }

    /// Reads the side files that are not loaded yet.
    pub(crate) fn read_side_files(&mut self, needs: &Needs, encoding: SideFileEncoding) -> Result<()> {
        for path in &needs.side_files {
            if !self.side_files.contains_key(path) {
                self.side_files.insert(path.clone(), read_side_file(path, encoding)?);
            }
        }
        Ok(())
    }
}

/// Selects among the starts of one file set, which it sees in order: those that provide the first [`Facts::LINES`]
/// lines, the first with a schema, and the first with a different schema, which the job reports as an error.
#[derive(Default)]
struct StartFilter {
    line_count: usize,
    schema_ids: Vec<u64>,
}

impl StartFilter {
    fn accept_start(&mut self, start: &Start) -> bool {
        let lacks_lines = self.line_count < Facts::LINES;
        self.line_count += start.get_sampled_line_count();
        let new_schema_id =
            start.get_schema_id().filter(|id| self.schema_ids.len() < 2 && !self.schema_ids.contains(id));
        self.schema_ids.extend(new_schema_id);
        lacks_lines || new_schema_id.is_some()
    }
}

/// The encoding that side files must have in order to match the lines of the input.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SideFileEncoding {
    /// The input is not transcoded, so bytes are compared as they are.
    Any,
    /// The input is converted to UTF-8.
    Utf8,
}

fn read_side_file(path: &PathBuf, encoding: SideFileEncoding) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    Input::from_text(find_sources(slice::from_ref(path), &[])?).for_each_block(|lines| {
        for line in lines.iter_lines() {
            if let Err(error) = lines.check_decoding(line) {
                return Err(lines.locate_error(line, error));
            }
            if encoding == SideFileEncoding::Utf8 && line.utf8().is_err() {
                let hint = "save it as UTF-8: --encoding applies only to the inputs";
                return Err(lines.locate_error(line, fault("the line is not UTF-8", hint)));
            }
            content.extend_from_slice(&strip_bom(line));
            content.push(b'\n');
        }
        Ok(())
    })?;
    Ok(content)
}
