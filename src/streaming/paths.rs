//! Converts between Hadoop's path syntax and local paths.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, bail};

use crate::util::error::fault;

/// Parses a path with no scheme or with the scheme `file:`. Any other scheme is an error.
pub fn parse_local_path(text: &str) -> Result<PathBuf> {
    let path = text.strip_prefix("file://").or(text.strip_prefix("file:")).unwrap_or(text);
    let has_scheme = path.split('/').next().is_some_and(|first_component| first_component.ends_with(':'));
    if path.is_empty() || has_scheme {
        let hint = "name a path on this machine; `hadoop fs -get` copies files from a cluster";
        bail!(fault(format!("{text:?} is not a local path"), hint));
    }
    Ok(path.into())
}

/// Splits a comma-separated list of paths. A comma inside a glob's braces is not a separator.
pub fn split_path_list(list: &str) -> impl Iterator<Item = &str> {
    let mut brace_depth = 0;
    list.split(move |character| {
        match character {
            '{' => brace_depth += 1,
            '}' => brace_depth -= 1,
            _ => {}
        }
        character == ',' && brace_depth <= 0
    })
}

/// Formats `path` as Hadoop does in a task's settings: `file:` and the absolute path, without percent-encoding.
pub fn format_file_uri(path: &Path) -> Result<OsString> {
    let mut uri = OsString::from("file:");
    uri.push(path::absolute(path)?.components().as_path());
    Ok(uri)
}
