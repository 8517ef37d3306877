//! Reads the first lines of the input before the job, so that every task gets the same header and dialect.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result};

use super::fs::create_fs_error;
use super::inputs::{InputLister, looks_like_file};
use super::installation::Hadoop;
use super::submission::Submission;
use crate::engine::input::discovery::iter_set_paths;
use crate::engine::input::file_head::Start;
use crate::engine::input::glob::escape_glob;
use crate::engine::input::reader::read_start;
use crate::engine::input::source::Source;
use crate::engine::steps::facts::Facts;

/// The suffixes that only Hadoop can decompress, with `hadoop fs -text`. Other files are read with `-cat`, because
/// `-text` takes any file that starts with `Obj` or `SEQ` for Avro or a SequenceFile.
const HADOOP_ONLY_SUFFIXES: [&str; 2] = ["lzo", "lzo_deflate"];

/// Reads the starts that `run` would read.
pub fn read_starts(hadoop: &Hadoop, lister: &mut InputLister, submission: &Submission) -> Result<Vec<Start>> {
    // A single file needs no listing, which saves a JVM. If it turns out to be a directory, `-cat` fails.
    if let ([input], []) = (&submission.inputs[..], &submission.needs.file_sets[..])
        && looks_like_file(input)
        && let Ok(starts) = read_set_starts(hadoop, &[&Source::from_hadoop_file(input.clone(), u64::MAX)], submission)
    {
        return Ok(starts);
    }
    let sources = list_sources(lister, submission)?;
    let mut starts = Vec::new();
    for set_index in 0..submission.needs.file_sets.len().max(1) {
        let set_sources: Vec<_> = sources.iter().filter(|source| source.belongs_to_set(set_index)).collect();
        starts.extend(read_set_starts(hadoop, &set_sources, submission)?);
    }
    Ok(starts)
}

/// Reads the starts of the first of `sources`, until they have [`Facts::LINES`] lines.
fn read_set_starts(hadoop: &Hadoop, sources: &[&Source], submission: &Submission) -> Result<Vec<Start>> {
    let mut starts = Vec::new();
    let mut line_count = 0;
    let mut sample_file = |source: &Source, stream: &mut (dyn Read + Send)| {
        if let Some(start) = read_start(source, stream, &submission.input_options, &submission.needs.preamble)? {
            line_count += start.get_sampled_line_count();
            starts.push(start);
        }
        Ok(if line_count < Facts::LINES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    };
    // One JVM reads as many files as can be needed. `-text` gives no file sizes, so it reads one file at a time.
    let can_share_jvm = |left: &&Source, right: &&Source| !needs_hadoop_codec(left) && !needs_hadoop_codec(right);
    for batch in sources.chunks(Facts::LINES).flat_map(|chunk| chunk.chunk_by(can_share_jvm)) {
        if stream_files(hadoop, batch, &mut sample_file)?.is_break() {
            break;
        }
    }
    Ok(starts)
}

fn needs_hadoop_codec(source: &Source) -> bool {
    let suffix = source.name().extension().unwrap_or_default();
    HADOOP_ONLY_SUFFIXES.iter().any(|hadoop_suffix| suffix.eq_ignore_ascii_case(hadoop_suffix))
}

/// The non-empty input files, in the order in which `run` reads them.
fn list_sources(lister: &mut InputLister, submission: &Submission) -> Result<Vec<Source>> {
    let file_sets = &submission.needs.file_sets;
    let set_paths = file_sets.iter().flat_map(|set| &set.paths);
    lister.prefetch_listings(submission.inputs.iter().chain(set_paths).map(PathBuf::as_path))?;
    let mut list_non_empty_files = |path| {
        let files = lister.list_files(path)?.iter().filter(|file| file.size > 0);
        anyhow::Ok(files.map(|file| Source::from_hadoop_file(file.path.clone(), file.size)).collect::<Vec<_>>())
    };
    if file_sets.is_empty() {
        let listings = submission.inputs.iter().map(|input| list_non_empty_files(input));
        return Ok(listings.collect::<Result<Vec<_>>>()?.concat());
    }
    let mut sources_by_name = BTreeMap::new();
    for (rank, (set_index, path)) in iter_set_paths(file_sets).enumerate() {
        for source in list_non_empty_files(path)? {
            sources_by_name.entry(source.name().to_owned()).or_insert(source).add_to_set(set_index, rank);
        }
    }
    let mut sources: Vec<_> = sources_by_name.into_values().collect();
    sources.sort();
    Ok(sources)
}

/// Calls `read_file` with the bytes of each of `sources`, from one `hadoop fs` process, until it breaks.
fn stream_files(
    hadoop: &Hadoop,
    sources: &[&Source],
    mut read_file: impl FnMut(&Source, &mut (dyn Read + Send)) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let is_decompressed = needs_hadoop_codec(sources[0]);
    let action = if is_decompressed { "-text" } else { "-cat" };
    let paths: Vec<_> = sources.iter().map(|source| escape_glob(source.name())).collect();
    let mut stderr_file = tempfile::tempfile()?;
    let mut command = hadoop.create_fs_command(action, &paths);
    let mut child =
        command.stdout(Stdio::piped()).stderr(stderr_file.try_clone()?).spawn().context("cannot run hadoop")?;
    let mut stdout = EofTracker { inner: child.stdout.take().expect("stdout is piped"), has_reached_eof: false };

    let mut outcome = Ok(ControlFlow::Continue(()));
    for source in sources {
        let size = source.get_size().filter(|_| !is_decompressed);
        let mut file_stream = (&mut stdout).take(size.unwrap_or(u64::MAX));
        outcome = read_file(source, &mut file_stream);
        if !matches!(outcome, Ok(ControlFlow::Continue(()))) {
            break;
        }
        io::copy(&mut file_stream, &mut io::sink())?;
    }

    // The exit status matters only if the output ended before the reader had enough.
    let has_reached_eof = stdout.has_reached_eof;
    // Closing the pipe terminates the JVM even if `hadoop` is a script that did not `exec` it.
    drop(stdout);
    if !has_reached_eof {
        child.kill()?;
    }
    if !child.wait()?.success() && has_reached_eof {
        let mut stderr = Vec::new();
        stderr_file.rewind()?;
        stderr_file.read_to_end(&mut stderr)?;
        return Err(create_fs_error(action, &stderr));
    }
    outcome
}

struct EofTracker<R> {
    inner: R,
    has_reached_eof: bool,
}

impl<R: Read> Read for EofTracker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.inner.read(buffer)?;
        self.has_reached_eof |= byte_count == 0 && !buffer.is_empty();
        Ok(byte_count)
    }
}
