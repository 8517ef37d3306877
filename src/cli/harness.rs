//! Hidden subcommands for `scripts/local.sh`: the parts of Hadoop's behaviour that shell tools cannot reproduce.

use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;

use super::run::create_reducer_count_parser;
use crate::engine::input::discovery::find_sources;
use crate::engine::input::file::InputKind;
use crate::engine::input::lines::strip_bom;
use crate::engine::input::reader::Input;
use crate::engine::input::source::Source;
use crate::engine::output::files::PartFiles;
use crate::engine::output::partition::hash_partition;
use crate::engine::output::writer::write_stdout;
use crate::engine::wire::records::split_record;
use crate::text::buffer::Buffer;
use crate::util::error::format_write_error;

/// The total size of the write buffers of all partitions.
const PARTITION_BUFFER_BYTES: usize = 16 << 20;

#[derive(Subcommand)]
pub enum HarnessCommand {
    /// Print the absolute path of each input file, terminated by a NUL
    List { inputs: Vec<PathBuf> },
    /// Print a file as Hadoop passes it to a mapper: decompressed, with an LF after each line
    Feed { input: PathBuf },
    /// Append each record on standard input to DIRECTORY/part-NNNNN, as Hadoop passes it to a reducer: with a tab
    Partition {
        #[arg(value_parser = create_reducer_count_parser())]
        reducer_count: usize,
        directory: PathBuf,
    },
}

impl HarnessCommand {
    pub fn run(self) -> Result<()> {
        match self {
            Self::List { inputs } => print_input_paths(&inputs),
            Self::Feed { input } => print_normalized_lines(input),
            Self::Partition { reducer_count, directory } => partition_records(reducer_count, &directory),
        }
    }
}

fn print_input_paths(inputs: &[PathBuf]) -> Result<()> {
    for source in find_sources(inputs, &[])? {
        let path = source.get_local_path().map_or(Ok("-".into()), path::absolute)?;
        write_stdout(&[path.as_os_str().as_bytes(), b"\0"].concat())?;
    }
    Ok(())
}

fn print_normalized_lines(path: PathBuf) -> Result<()> {
    let mut output = Buffer::default();
    Input::from_text(find_sources(&[path], &[])?).for_each_block(|lines| {
        output.clear();
        for line in lines.iter_lines() {
            lines.check_decoding(line).map_err(|error| lines.locate_error(line, error))?;
            output.push(strip_bom(line)).push_byte(b'\n');
        }
        write_stdout(&output)
    })
}

fn partition_records(reducer_count: usize, directory: &Path) -> Result<()> {
    let format_error = || format_write_error(directory);
    let part_files = PartFiles::new(directory, reducer_count, PARTITION_BUFFER_BYTES).with_context(format_error)?;
    let input = Input { kind: InputKind::ForeignRecords, ..Input::from_text(vec![Source::stdin()]) };
    let mut record = Buffer::default();
    input.for_each_block(|lines| {
        for (key, value) in lines.iter_lines().map(split_record) {
            record.clear().push(key).push_byte(b'\t').push(value).push_byte(b'\n');
            part_files.write(hash_partition(key, reducer_count), &record).with_context(format_error)?;
        }
        Ok(())
    })?;
    part_files.flush().with_context(format_error)
}
