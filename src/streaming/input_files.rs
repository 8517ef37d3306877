//! Lists the files of a job's `-input` paths, as Hadoop's `FileInputFormat` does.

use std::path::Path;
use std::slice;

use anyhow::{Result, bail};

use super::job::StreamingJob;
use crate::engine::input::discovery::find_sources;
use crate::engine::input::source::Source;
use crate::util::error::fault;

const RECURSIVE: &str = "mapreduce.input.fileinputformat.input.dir.recursive";
const IGNORE_SUBDIRECTORIES: &str = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";

/// A file in a subdirectory of an input is an error, unless a setting includes or ignores such files.
pub fn list_input_files(job: &StreamingJob) -> Result<Vec<Source>> {
    let is_recursive = job.conf.get_boolean(RECURSIVE, false);
    let ignores_subdirectories = job.conf.get_boolean(IGNORE_SUBDIRECTORIES, false);
    let mut sources = Vec::new();
    for input_path in &job.input_paths {
        for source in find_sources(slice::from_ref(input_path), &[])? {
            let is_in_subdirectory = count_components(source.name()) > count_components(input_path) + 1;
            if is_recursive || !is_in_subdirectory {
                sources.push(source);
            } else if !ignores_subdirectories {
                let message = format!("{} is in a subdirectory of the input {}", source.label(), input_path.display());
                bail!(fault(message, format!("add -D {RECURSIVE}=true")));
            }
        }
    }
    Ok(sources)
}

fn count_components(path: &Path) -> usize {
    path.components().filter(|component| component.as_os_str() != ".").count()
}
