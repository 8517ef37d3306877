//! The input of a map task: a split of one file, or under `CombineTextInputFormat` the splits of several files.

use std::env;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use bstr::io::BufReadExt;

use super::job_conf::{IGNORE_INPUT_KEY, INPUT_FORMAT, JobConf};
use super::settings_check::get_input_paths;
use super::task;
use super::uri::Uri;
use crate::engine::input::glob::is_glob;
use crate::engine::input::source::{FileSet, Source};
use crate::engine::input::walk::{self, canonicalize_path};
use crate::engine::output::committer::require_outside;
use crate::util::error::fault;
use crate::util::pipe::enlarge_pipe;

const COPY_BUFFER_BYTES: usize = 256 << 10;
const BOM_LENGTH: u64 = 3;

pub struct Split {
    pub sources: Vec<Source>,
}

impl Split {
    /// Describes this task's standard input, as part of the job's `file_sets`.
    pub fn receive(file_sets: &[FileSet]) -> Result<Self> {
        // A larger pipe lets Hadoop read ahead while this process maps.
        enlarge_pipe(io::stdin());
        let conf = task::get_job_conf();
        let class_name = conf.get_trimmed(INPUT_FORMAT).unwrap_or_default();
        let format = class_name.rsplit('.').next().unwrap_or_default();
        let has_keys = !conf.get_boolean(IGNORE_INPUT_KEY, format == "TextInputFormat");
        let sources = match format {
            "CombineTextInputFormat" if has_keys && file_sets.is_empty() => receive_combined_split(conf)?,
            "CombineTextInputFormat" => bail!(fault(
                format!("under {format}, this mapper cannot distinguish its files"),
                "drop -inputformat, so that each file gets a task of its own"
            )),
            "TextInputFormat" | "NLineInputFormat" if has_keys => bail!(fault(
                format!("under {format}, Hadoop puts an offset before each line"),
                format!("add -D {IGNORE_INPUT_KEY}=true")
            )),
            // The keys of any other format are data, which the user has chosen to include or not.
            _ => vec![describe_file_split(conf, file_sets)?],
        };
        Ok(Self { sources })
    }
}

fn describe_file_split(conf: &JobConf, file_sets: &[FileSet]) -> Result<Source> {
    let stdin = Source::stdin();
    let name = conf.get_os_str("mapreduce.map.input.file").map_or(stdin.name(), Path::new);
    let file = Uri::new(name);
    if let Some(replaced_directory) = get_replaced_directory(conf) {
        require_outside(&replaced_directory, &get_comparable_path(&file))?;
    }
    // A JVM in the C locale replaces each non-ASCII character with a question mark.
    let has_non_ascii_set_path = file_sets.iter().flat_map(|set| &set.paths).any(|path| !path.as_os_str().is_ascii());
    if has_non_ascii_set_path && name.as_os_str().as_bytes().contains(&b'?') {
        let hint = "add -D mapreduce.map.env=LC_ALL=en_US.UTF-8, or another UTF-8 locale that the nodes have";
        bail!(fault(format!("this node's locale has garbled the name {}", name.display()), hint));
    }
    if task::is_submitted() && !file_sets.is_empty() {
        check_read_once(conf, name)?;
    }
    let working_directory = Uri::new(conf.get_os_str("mapreduce.job.working.dir").unwrap_or_default().as_ref());
    let start_offset = conf.get_integer("mapreduce.map.input.start", 0)?;
    let covers_file = |path: &Path| Uri::new(path).resolve_against(&working_directory).covers(&file);
    Source::from_hadoop_split(name, start_offset, file_sets, covers_file)
}

/// Fails if two inputs cover the file `name`. `submit` cannot see that if one is relative and the other absolute.
fn check_read_once(conf: &JobConf, name: &Path) -> Result<()> {
    let file = Uri::new(name);
    let inputs = get_input_paths(conf).unwrap_or_default();
    let covering_count = inputs.iter().filter(|input| Uri::new(input.as_ref()).covers(&file)).count();
    let hint = "write all of the job's paths as relative paths, or all as absolute ones";
    ensure!(covering_count <= 1, fault(format!("{} would be read twice", name.display()), hint));
    Ok(())
}

/// The directory that `--overwrite` will replace. Only a task sees it, and the inputs, as Hadoop resolved them.
fn get_replaced_directory(conf: &JobConf) -> Option<PathBuf> {
    let name = task::read_list_variable(task::REPLACES).pop()?;
    let staging_directory = Path::new(conf.get_os_str("mapreduce.output.fileoutputformat.outputdir")?).parent()?;
    Some(get_comparable_path(&Uri::new(&staging_directory.with_file_name(name))))
}

/// The path of `uri` without its host, since two host names may refer to the same file system.
fn get_comparable_path(uri: &Uri) -> PathBuf {
    if uri.scheme == "file" { canonicalize_path(&uri.path) } else { uri.path.clone() }
}

/// Fails unless the job's input paths prove that none of their files is in `directory`.
fn check_inputs_outside(conf: &JobConf, directory: &Path) -> Result<()> {
    let is_outside = |input: &String| {
        let input = Uri::new(input.as_ref());
        if input.scheme == "file" {
            let files = walk::list_files(&input.path);
            return files
                .is_ok_and(|files| !files.iter().any(|(file, _)| canonicalize_path(file).starts_with(directory)));
        }
        let literal_components = input.path.iter().take_while(|component| !is_glob(component));
        literal_components.zip(directory).any(|(component, directory_component)| component != directory_component)
    };
    let are_all_outside = get_input_paths(conf).is_some_and(|inputs| inputs.iter().all(is_outside));
    ensure!(are_all_outside, "an input may be in {}", directory.display());
    Ok(())
}

/// Copies a combined split to a temporary file, and returns a source for each of its files.
fn receive_combined_split(conf: &JobConf) -> Result<Vec<Source>> {
    if let Some(replaced_directory) = get_replaced_directory(conf) {
        check_inputs_outside(conf, &replaced_directory)?;
    }
    let describe_error = || format!("cannot copy the task's files to {}", env::temp_dir().display());
    let copy = Arc::new(tempfile::tempfile().with_context(describe_error)?);
    let stdin = BufReader::with_capacity(COPY_BUFFER_BYTES, io::stdin());
    let segments = copy_without_keys(stdin, &copy).with_context(describe_error)?;
    let create_source =
        |segment: FileSegment| Source::from_combined_split(copy.clone(), segment.range, segment.start_offset);
    Ok(segments.into_iter().map(create_source).collect())
}

/// The lines of one input file within the copy of a combined split.
struct FileSegment {
    /// The bytes of the copy.
    range: Range<u64>,
    /// The offset of the first line in the input file.
    start_offset: u64,
}

/// Copies the line of each `OFFSET<TAB>LINE` record. A discontinuity in the offsets is the only sign of a new file.
fn copy_without_keys(mut records: impl BufRead, destination: &File) -> io::Result<Vec<FileSegment>> {
    let mut writer = BufWriter::with_capacity(COPY_BUFFER_BYTES, destination);
    let mut segments: Vec<FileSegment> = Vec::new();
    let mut copied_bytes = 0;
    let mut expected_offsets = 0..0;
    records.for_byte_record(b'\n', |record| {
        let (offset, line) = split_offset(record).ok_or_else(|| io::Error::other("a line has no offset before it"))?;
        writer.write_all(line)?;
        writer.write_all(b"\n")?;
        let line_range = copied_bytes..copied_bytes + line.len() as u64 + 1;
        copied_bytes = line_range.end;
        match segments.last_mut() {
            Some(segment) if expected_offsets.contains(&offset) => segment.range.end = line_range.end,
            _ => segments.push(FileSegment { range: line_range, start_offset: offset }),
        }
        // Hadoop removed a line terminator of one or two bytes, and from a file's first line possibly a BOM.
        let line_end = offset + line.len() as u64;
        let max_removed_bytes = if offset == 0 { 2 + BOM_LENGTH } else { 2 };
        expected_offsets = line_end + 1..line_end + max_removed_bytes + 1;
        Ok(true)
    })?;
    writer.flush()?;
    Ok(segments)
}

fn split_offset(record: &[u8]) -> Option<(u64, &[u8])> {
    let (key, line) = record.split_once_str("\t")?;
    Some((key.to_str().ok()?.parse().ok()?, line))
}
