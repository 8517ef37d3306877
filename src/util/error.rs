//! Error types, and the format of errors and notes on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Error, Result};
use bstr::ByteSlice;

/// The prefix of every error message, by which it can be found in a task's log.
pub const ERROR_PREFIX: &str = "mapline: error: ";
const MAX_NOTE_COUNT: usize = 10;
const MAX_QUOTED_CHARS: usize = 80;

/// An error with a hint, which is printed on the `fix:` line.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Diagnostic {
    message: String,
    hint: String,
    skip_policy: SkipPolicy,
}

/// How `--skip-bad` applies to a line with this error.
#[derive(Debug, PartialEq)]
enum SkipPolicy {
    /// The line is skipped, and without the option the hint suggests it.
    Suggested,
    /// The line is skipped, but the hint does not mention the option.
    Allowed,
    /// The job fails even with the option.
    Forbidden,
}

fn create_diagnostic(message: impl Display, hint: impl Display, skip_policy: SkipPolicy) -> Error {
    Diagnostic { message: message.to_string(), hint: hint.to_string(), skip_policy }.into()
}

/// Creates an error with a `message` that states the cause, and a `hint` that tells the user how to fix it.
///
/// A job may return any other [`anyhow::Error`] too, which has no hint.
#[doc(alias = "error", alias = "diagnostic")]
#[cold]
pub fn fault(message: impl Display, hint: impl Display) -> Error {
    create_diagnostic(message, hint, SkipPolicy::Suggested)
}

/// Like [`fault`], for a line that may be valid data read with the wrong options. Its hint does not suggest
/// `--skip-bad`.
#[cold]
pub fn fault_without_skip_hint(message: impl Display, hint: impl Display) -> Error {
    create_diagnostic(message, hint, SkipPolicy::Allowed)
}

/// Like [`fault`], but it fails the job even under `--skip-bad`.
#[cold]
pub fn fatal(message: impl Display, hint: impl Display) -> Error {
    create_diagnostic(message, hint, SkipPolicy::Forbidden)
}

/// Whether `error` was created by [`fatal`].
pub fn is_fatal(error: &Error) -> bool {
    error.downcast_ref::<Diagnostic>().is_some_and(|diagnostic| diagnostic.skip_policy == SkipPolicy::Forbidden)
}

/// The context of an error that one input line caused.
#[derive(Debug, thiserror::Error)]
#[error("{location}")]
pub struct BadLine {
    /// The file name and the line number.
    pub location: String,
    /// The quoted beginning of the line.
    pub quoted_line: String,
    /// Whether `--skip-bad` applies to this kind of input.
    pub is_skippable: bool,
}

/// The context of a child process's failure.
#[derive(Debug, thiserror::Error)]
#[error("{description}")]
pub struct ChildFailure {
    /// Describes the process.
    pub description: String,
    /// The last lines of its standard error.
    pub stderr_lines: Vec<String>,
}

/// The context of an error in the command line. The exit code is then 2.
#[derive(Debug, thiserror::Error)]
#[error("wrong usage")]
pub struct UsageError;

/// The reader of standard output has exited, as `head` does. The exit code is then 0.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct BrokenPipe;

/// A thread stopped because another one failed. The other thread's error is the one to report.
#[derive(Debug, thiserror::Error)]
#[error("another thread failed")]
pub struct Cancelled;

/// Quotes and escapes `bytes` for an error message, and truncates them to 80 characters.
pub fn quote_for_display(bytes: &[u8]) -> String {
    let end = bytes.char_indices().nth(MAX_QUOTED_CHARS).map_or(bytes.len(), |(start, ..)| start);
    let ellipsis = if end < bytes.len() { "..." } else { "" };
    format!("{:?}{ellipsis}", bytes[..end].as_bstr())
}

/// Keeps a user's text from starting a `reporter:` line, which Hadoop interprets, or a terminal escape sequence.
fn escape_control_characters(text: impl Display) -> String {
    let mut escaped = String::new();
    for character in text.to_string().chars() {
        if character.is_control() { escaped.extend(character.escape_default()) } else { escaped.push(character) }
    }
    escaped
}

/// Formats the message of `error`, followed by indented lines for a child's standard error, the input line and the
/// hint.
pub fn format_error(error: &Error) -> String {
    let mut text = escape_control_characters(format_args!("{error:#}"));
    for line in error.downcast_ref::<ChildFailure>().iter().flat_map(|failure| &failure.stderr_lines) {
        text += &format!("\n  stderr: {}", escape_control_characters(line));
    }
    if let Some(bad_line) = error.downcast_ref::<BadLine>() {
        text += &format!("\n  line: {}", bad_line.quoted_line);
    }
    if let Some(hint) = format_hint(error) {
        text += &format!("\n  fix: {hint}");
    }
    text
}

fn format_hint(error: &Error) -> Option<String> {
    // A `Read` implementation can return a diagnostic only inside an `io::Error`.
    let get_wrapped_diagnostic = || error.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref();
    let diagnostic = error.downcast_ref::<Diagnostic>().or_else(get_wrapped_diagnostic);
    let hint = diagnostic.map(|diagnostic| escape_control_characters(&diagnostic.hint));
    let suggests_skipping = error.downcast_ref::<BadLine>().is_some_and(|bad_line| bad_line.is_skippable)
        && diagnostic.is_none_or(|diagnostic| diagnostic.skip_policy == SkipPolicy::Suggested);
    if !suggests_skipping {
        return hint;
    }
    Some(format!("{}; --skip-bad leaves such lines out", hint.as_deref().unwrap_or("correct the line")))
}

/// Writes a line to standard error with one system call. A failure is ignored, since it cannot be reported anywhere.
pub fn write_stderr(line: impl Display) {
    // The terminal's last line may show a progress bar.
    let erase_line = if io::stderr().is_terminal() { "\r\x1b[K" } else { "" };
    let _ = io::stderr().write_all(format!("{erase_line}{line}\n").as_bytes());
}

/// Prints an informational message on standard error. Only the first ten of a process are printed.
#[doc(alias = "warn", alias = "log")]
pub fn note(text: impl Display) {
    static NOTE_COUNT: AtomicUsize = AtomicUsize::new(0);
    match NOTE_COUNT.fetch_add(1, Ordering::Relaxed) {
        0..MAX_NOTE_COUNT => write_stderr(format_args!("mapline: note: {}", escape_control_characters(text))),
        MAX_NOTE_COUNT => write_stderr("mapline: note: further notes are left out"),
        _ => {}
    }
}

/// Prints the error of `result`, if any, and returns the exit code. Every executable ends with this.
pub fn report_result(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.is::<BrokenPipe>() {
        return ExitCode::SUCCESS;
    }
    if let Some(error) = error.downcast_ref::<clap::Error>() {
        let _ = error.print();
        return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
    }
    write_stderr(format_args!("{ERROR_PREFIX}{}", format_error(&error)));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

pub fn format_write_error(path: &Path) -> String {
    format!("cannot write to {}", path.display())
}
