//! Hadoop paths, which may have a scheme and an authority. Unlike URIs, they are not percent-encoded.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use crate::engine::input::glob;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Uri {
    /// In lower case, or empty.
    pub scheme: String,
    /// `HOST` or `HOST:PORT` in lower case, or empty.
    authority: String,
    /// Without `.` and `..`, which Hadoop removes lexically.
    pub path: PathBuf,
}

impl Uri {
    pub fn new(text: &Path) -> Self {
        let text = text.as_os_str().as_bytes();
        let (scheme, remainder) =
            text.split_once_str(":").filter(|(scheme, _)| !scheme.contains(&b'/')).unwrap_or((b"", text));
        let (authority, path): (&[u8], &[u8]) = match remainder.strip_prefix(b"//") {
            Some(remainder) => remainder.find_byte(b'/').map_or((remainder, b"/"), |index| remainder.split_at(index)),
            None => (b"", remainder),
        };
        Self {
            scheme: scheme.to_str_lossy().to_lowercase(),
            authority: authority.to_str_lossy().to_lowercase(),
            path: normalize_path(OsStr::from_bytes(path).as_ref()),
        }
    }

    /// The absolute form of this glob, in a job whose working directory is `base`.
    pub fn resolve_against(self, base: &Self) -> Self {
        let scheme = if self.scheme.is_empty() { base.scheme.clone() } else { self.scheme };
        let inherits_authority = self.authority.is_empty() && scheme == base.scheme;
        let authority = if inherits_authority { base.authority.clone() } else { self.authority };
        Self { scheme, authority, path: normalize_path(&glob::escape_glob(&base.path).join(self.path)) }
    }

    /// Hadoop fills in a missing authority or port, so a missing one matches any.
    fn has_same_file_system(&self, other: &Self) -> bool {
        let is_completion = |full: &str, partial: &str| {
            partial.is_empty()
                || full.strip_prefix(partial).is_some_and(|port| port.is_empty() || port.starts_with(':'))
        };
        self.scheme == other.scheme
            && (is_completion(&self.authority, &other.authority) || is_completion(&other.authority, &self.authority))
    }

    /// Whether a job reads `file` when this file, directory or glob is its input.
    pub fn covers(&self, file: &Self) -> bool {
        self.has_same_file_system(file) && glob::find_matching_ancestor(&glob::parse(&self.path), &file.path).is_some()
    }

    /// Whether this input covers every file of the input `other`, on any default file system.
    pub fn includes(&self, other: &Self) -> bool {
        let contains_any = |uri: &Self, bytes: &str| uri.path.as_os_str().as_bytes().find_byteset(bytes).is_some();
        // `a?` matches the text `a*`, but not all of the files that `a*` matches.
        let is_match_conclusive = !contains_any(other, "*?[{") || !contains_any(self, "?[");
        self == other || self.authority == other.authority && is_match_conclusive && self.covers(other)
    }
}

fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components().filter(|&component| component != Component::CurDir) {
        if component == Component::ParentDir && normalized.file_name().is_some() {
            normalized.pop();
        } else {
            normalized.push(component);
        }
    }
    normalized
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_uri(text: &str) -> Uri {
        Uri::new(text.as_ref())
    }

    #[test]
    fn an_input_covers_files_on_its_own_file_system() {
        for (input, file, is_covered) in [
            ("t", "hdfs://nn:8020/user/[me]/t/a", true),
            ("./x/../t/", "hdfs://nn:8020/user/[me]/t/a", true),
            ("../you/*.csv", "hdfs://nn:8020/user/you/a.csv", true),
            ("/t", "hdfs://nn:8020/t", true),
            ("/t", "hdfs://nn:8020/tt", false),
            ("/t", "hdfs://other:8020/t", false),
            ("/t", "file:/t", false),
            ("hdfs:///t", "hdfs://other:8020/t", false),
            ("hdfs://NN/t", "hdfs://nn:8020/t", true),
            ("hdfs://nn:9000/t", "hdfs://nn:8020/t", false),
            ("file:///{s,t}", "file:/t/a", true),
            ("s3a://a", "s3a://a/x", true),
            ("s3a://a/x", "s3a://b/x", false),
            ("s3a://a/x", "s3a://ab/x", false),
            ("s3a://a/x", "gs://a/x", false),
        ] {
            let resolved_input = parse_uri(input).resolve_against(&parse_uri("hdfs://nn:8020/user/[me]"));
            assert_eq!(resolved_input.covers(&parse_uri(file)), is_covered, "{input} {file}");
        }
    }

    #[test]
    fn an_input_includes_another_only_if_that_is_certain() {
        for (outer, inner, is_included) in [
            ("d", "./d/a", true),
            ("d", "d/*", true),
            ("a*", "a?", true),
            ("a?", "a*", false),
            ("a?", "a?", true),
            ("d", "d/_hidden/a", false),
            (".", "/d", false),
            (".", "../d", false),
            ("/d", "s3a://b/d/a", false),
            ("hdfs:///d", "hdfs://other/d", false),
            ("s3a://a/d", "s3a://b/d", false),
        ] {
            assert_eq!(parse_uri(outer).includes(&parse_uri(inner)), is_included, "{outer} {inner}");
        }
    }
}
