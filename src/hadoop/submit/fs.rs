//! Runs `hadoop fs` and parses its output.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::{Context, Error, Result, anyhow, ensure};
use bstr::ByteSlice;

use super::installation::Hadoop;
use super::interrupt::detach_process_group;
use crate::util::error::quote_for_display;

/// The action that deletes directories without using quota in the trash.
pub const DELETE_PERMANENTLY: &str = "-rm -r -f -skipTrash";

const STICKY_BIT: u32 = 0o1000;

/// One line of `hadoop fs -ls`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileStatus {
    pub path: PathBuf,
    pub is_file: bool,
    /// The permission bits and the sticky bit.
    pub mode: u32,
    pub has_acl: bool,
    /// The owner and the group. Each may be empty or contain spaces, so the line does not show where the owner ends.
    pub ownership: String,
    pub size: u64,
}

impl FileStatus {
    /// The fields are mode, replication, owner, group, size, date, time and path. They are located from the date.
    fn parse(line: &[u8]) -> Option<Self> {
        // `0` stands for any digit.
        const TIMESTAMP_PATTERN: &[u8] = b" 0000-00-00 00:00 ";
        let is_match = |(&byte, &pattern): (&u8, &u8)| byte == pattern || pattern == b'0' && byte.is_ascii_digit();
        let is_timestamp = |window: &[u8]| window.iter().zip(TIMESTAMP_PATTERN).all(is_match);
        let timestamp_offset = line.windows(TIMESTAMP_PATTERN.len()).position(is_timestamp)?;

        let leading_text = line[..timestamp_offset].to_str_lossy();
        let leading_fields: Vec<_> = leading_text.split_whitespace().collect();
        let [mode, _replication, ownership @ .., size] = &leading_fields[..] else { return None };
        let (file_type, permissions) = mode.trim_end_matches('+').as_bytes().split_first()?;
        Some(Self {
            path: OsStr::from_bytes(&line[timestamp_offset + TIMESTAMP_PATTERN.len()..]).into(),
            is_file: *file_type == b'-',
            mode: parse_permissions(permissions)?,
            has_acl: mode.ends_with('+'),
            ownership: ownership.join(" "),
            size: size.parse().ok()?,
        })
    }
}

/// Parses `rwxr-x--T`.
fn parse_permissions(text: &[u8]) -> Option<u32> {
    if text.len() != 9 || !text.iter().all(|byte| b"-rwxtT".contains(byte)) {
        return None;
    }
    let permission_bits = text.iter().fold(0, |bits, byte| bits << 1 | u32::from(!b"-T".contains(byte)));
    Some(if text[8].eq_ignore_ascii_case(&b't') { permission_bits | STICKY_BIT } else { permission_bits })
}

/// An unknown line is an error, because `--overwrite` must see every file that it would delete.
fn parse_listing(listing: &[u8]) -> Result<Vec<FileStatus>> {
    let is_summary = |line: &[u8]| line.starts_with(b"Found ") && line.ends_with(b" items");
    let parse_line = |line| {
        FileStatus::parse(line)
            .with_context(|| format!("cannot parse {} from `hadoop fs -ls`", quote_for_display(line)))
    };
    listing.lines().filter(|line| !line.is_empty() && !is_summary(line)).map(parse_line).collect()
}

impl Hadoop {
    /// `action` is a subcommand and its flags, separated by spaces. Hadoop expands each path in `operands` as a glob.
    pub fn create_fs_command(&self, action: &str, operands: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.create_tool_command("fs");
        command.args(action.split(' ')).arg("--").args(operands);
        command
    }

    fn capture_fs_output(&self, action: &str, operands: &[impl AsRef<OsStr>]) -> Result<Output> {
        detach_process_group(&mut self.create_fs_command(action, operands)).output().context("cannot run hadoop")
    }

    /// Runs `hadoop fs` and returns its standard output.
    pub fn run_fs(&self, action: &str, operands: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        let output = self.capture_fs_output(action, operands)?;
        ensure!(output.status.success(), create_fs_error(action, &output.stderr));
        Ok(output.stdout)
    }

    /// Like [`Self::run_fs`], but a path that does not exist is not an error.
    pub fn run_fs_on_existing(&self, action: &str, paths: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        let output = self.capture_fs_output(action, paths)?;
        let mut error_lines = parse_error_lines(action, &output.stderr).peekable();
        let are_only_paths_missing = error_lines.peek().is_some() && error_lines.all(is_not_found_error);
        ensure!(output.status.success() || are_only_paths_missing, create_fs_error(action, &output.stderr));
        Ok(output.stdout)
    }

    /// The status of each of `paths` that exists, in order.
    pub fn get_statuses(&self, paths: &[impl AsRef<OsStr>]) -> Result<Vec<FileStatus>> {
        parse_listing(&self.run_fs_on_existing("-ls -d", paths)?)
    }

    /// The files that `paths` match, and everything below the directories that they match.
    pub fn list_recursively(&self, paths: &[impl AsRef<OsStr>]) -> Result<Vec<FileStatus>> {
        parse_listing(&self.run_fs_on_existing("-ls -R", paths)?)
    }
}

fn is_not_found_error(line: &[u8]) -> bool {
    line.ends_with(b"': No such file or directory")
}

/// The messages of the subcommand itself, as in `ls: Permission denied`, without the log lines around them.
fn parse_error_lines<'a>(action: &'a str, stderr: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let subcommand = action.split(' ').next().unwrap_or_default().trim_start_matches('-');
    stderr.lines().filter_map(move |line| {
        line.strip_prefix(b"-").unwrap_or(line).strip_prefix(subcommand.as_bytes())?.strip_prefix(b": ")
    })
}

/// The last line of `stderr` is seldom the cause: it may be a stack frame, or a file system's shutdown message.
pub fn create_fs_error(action: &str, stderr: &[u8]) -> Error {
    let error_lines = parse_error_lines(action, stderr).filter(|line| *line != b"Fatal internal error");
    let most_specific_line = error_lines.min_by_key(|line| is_not_found_error(line));
    let is_exception = |line: &&[u8]| ["Exception", "Error", "ERROR"].iter().any(|marker| line.contains_str(marker));
    let cause = most_specific_line.or_else(|| stderr.lines().find(is_exception)).or_else(|| stderr.lines().next_back());
    anyhow!("`hadoop fs {action}` failed: {}", cause.unwrap_or_default().to_str_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_is_parsed_with_any_owner_and_group() {
        for ownership in ["ann staff", "ann domain users", "ann", "", "1000 2000"] {
            let listing = format!(
                "Found 2 items\ndrwxr-x--T+  - {ownership}     0 2024-01-02 03:04 s3a://b/d\n\
                 -rw-r--r--   3 {ownership} 12345 2024-01-02 03:04  a 7 2020-01-01 00:00 b \n"
            );
            let base = FileStatus { ownership: ownership.into(), ..FileStatus::default() };
            let expected = [
                FileStatus { path: "s3a://b/d".into(), mode: 0o1750, has_acl: true, ..base.clone() },
                FileStatus { path: " a 7 2020-01-01 00:00 b ".into(), is_file: true, mode: 0o644, size: 12345, ..base },
            ];
            assert_eq!(parse_listing(listing.as_bytes()).unwrap(), expected);
        }
    }

    #[test]
    fn an_unknown_line_is_an_error() {
        for line in ["the rest of a name", "-rw-r--r-- 3 a b 1 Jan 2 03:04 x", "WARN at 1 2024-01-02 03:04 x"] {
            assert!(parse_listing(line.as_bytes()).unwrap_err().to_string().contains(line));
        }
    }

    #[test]
    fn the_cause_is_found_among_log_lines() {
        for (stderr, cause) in [
            ("WARN Exception ignored\nls: Permission denied\nINFO metrics stopped.\n", "Permission denied"),
            (
                "-ls: Fatal internal error\njava.lang.RuntimeException: no class\n\tat X\n",
                "java.lang.RuntimeException: no class",
            ),
            ("ls: `a': No such file or directory\nls: Connection refused\n", "Connection refused"),
            ("java: not found\n", "java: not found"),
        ] {
            let error = create_fs_error("-ls -R", stderr.as_bytes());
            assert_eq!(error.to_string(), format!("`hadoop fs -ls -R` failed: {cause}"));
        }
    }
}
