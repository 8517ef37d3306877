//! Errors for rows that indicate a wrong dialect, each with the options that read the row correctly.

use anyhow::{Error, Result, bail, ensure};
use bstr::ByteSlice;

use super::dialect::{DelimiterSource, Dialect, FULL_WIDTH_SPACE, Splitting};
use super::format::Format;
use super::json::is_json_object;
use super::scanner::row_reader::{MAX_FIELD_COUNT, RowDefect};
use crate::engine::input::format::MAX_ROW_BYTES;
use crate::text::Text;
use crate::text::encoding::check_separator_encoding;
use crate::util::error::{fatal, fault, fault_without_skip_hint};

/// The Hadoop option that gives each mapper a whole file. `submit` retries with it when an error message names it.
pub const WHOLE_FILES_OPTION: &str = "-D mapreduce.input.fileinputformat.split.minsize=9223372036854775807";

/// A delimiter that tables commonly have.
pub struct CommonDelimiter {
    pub text: &'static str,
    pub name: &'static str,
    pub shell_word: &'static str,
}

const COMMON_DELIMITERS: [CommonDelimiter; 8] = [
    CommonDelimiter { text: "\t", name: "tab", shell_word: r"'\t'" },
    CommonDelimiter { text: "::", name: "::", shell_word: "::" },
    CommonDelimiter { text: ",", name: "comma", shell_word: "," },
    CommonDelimiter { text: ";", name: "semicolon", shell_word: "';'" },
    CommonDelimiter { text: "|", name: "vertical bar", shell_word: "'|'" },
    CommonDelimiter { text: "\x01", name: r"\001", shell_word: r"'\001'" },
    CommonDelimiter { text: "，", name: "full-width comma", shell_word: "，" },
    CommonDelimiter { text: " ", name: "space", shell_word: "' '" },
];

/// The first bytes of [`COMMON_DELIMITERS`] and of the full-width space.
const COMMON_DELIMITER_PREFIXES: [u8; 9] = *b"\t:,;|\x01\xef \xe3";

pub fn find_common_delimiter(dialect: &Dialect) -> Option<&'static CommonDelimiter> {
    COMMON_DELIMITERS.iter().find(|delimiter| delimiter.text.as_bytes() == dialect.get_delimiter())
}

/// Checks rows against one table's dialect.
#[derive(Clone, Copy)]
pub struct Diagnostics<'t> {
    pub format: &'t Format,
    pub dialect: &'t Dialect,
    /// The number of columns in the header; 0 if there is none, or while it is being detected.
    pub header_width: usize,
}

impl Diagnostics<'_> {
    /// Fails if a row that has a single field seems to have several, under another delimiter.
    pub fn check_single_field(self, row: Text) -> Result<()> {
        let is_quoted = row.trim_ascii_start().starts_with(b"\"");
        if self.dialect.delimiter_source == DelimiterSource::Option || (is_quoted && self.dialect.is_csv) {
            return Ok(());
        }
        if !is_quoted && (self.header_width == 1 || row.find(COMMON_DELIMITER_PREFIXES).is_none()) {
            return Ok(());
        }
        let Some(current) = find_common_delimiter(self.dialect) else { return Ok(()) };
        let keep_option = self.format.format_delimiter_option(current.shell_word);
        if self.header_width == 1 {
            let hint = format!("pass --csv, or {keep_option} if the quote is text");
            bail!(fault_without_skip_hint("the field starts with a quote", hint));
        }

        let Some(other) = self.find_other_delimiter(row) else { return Ok(()) };
        let remedy = match other.text {
            _ if self.header_width > 1 => "delimit its fields as the header does".to_owned(),
            "," if !self.dialect.is_csv => "pass --csv".to_owned(),
            ";" if self.format.side_name.is_none() => format!("pass --csv --delimiter {}", other.shell_word),
            _ => format!("pass {}", self.format.format_delimiter_option(other.shell_word)),
        };
        Err(fault_without_skip_hint(
            format!("the line has a {} but no {}", other.name, current.name),
            format!("{remedy}, or pass {keep_option} if the line is one field"),
        ))
    }

    fn find_other_delimiter(self, row: Text) -> Option<&'static CommonDelimiter> {
        let may_be_prose = self.dialect.is_csv || self.dialect.delimiter_source == DelimiterSource::Header;
        COMMON_DELIMITERS.iter().find(|delimiter| match delimiter.text {
            text if text.as_bytes() == self.dialect.get_delimiter() => false,
            // A single column may well hold IPv6 addresses, but such a table is rarely joined.
            "::" if self.format.side_name.is_none() => false,
            "，" | " " if may_be_prose => false,
            " " => row.contains(&b' ') || row.chars().any(|character| character == FULL_WIDTH_SPACE),
            text => row.contains_str(text),
        })
    }

    /// Whether [`Diagnostics::check_quotes`] can fail.
    pub fn is_sensitive_to_quotes(self) -> bool {
        !self.dialect.is_csv
            && match self.dialect.splitting {
                Splitting::Byte(b'\t') => self.dialect.delimiter_source != DelimiterSource::Option,
                Splitting::Byte(b',' | b';') => true,
                _ => false,
            }
    }

    /// Fails if a row of a table that is not CSV has quotes that suggest CSV.
    pub fn check_quotes<'a>(self, mut fields: impl DoubleEndedIterator<Item = Text<'a>>) -> Result<()> {
        if !self.is_sensitive_to_quotes() {
            return Ok(());
        }
        if self.dialect.splitting != Splitting::Byte(b'\t') {
            let has_quoted_field = fields.any(|field| field.starts_with(b"\""));
            ensure!(!has_quoted_field, fault_without_skip_hint("a field starts with a quote", "pass --csv"));
        } else if fields.next_back().is_some_and(has_unclosed_quote) {
            // Only the last field of a line can continue on the next line.
            let tab_option = self.format.format_delimiter_option(r"'\t'");
            let hint = format!("pass --csv {tab_option} if the field continues, or {tab_option} if the quote is text");
            bail!(fault_without_skip_hint("the last field opens a quote and does not close it", hint));
        }
        Ok(())
    }

    /// Fails if `text` is not UTF-8, and would be split differently once it is decoded.
    pub fn check_encoding(self, text: Text) -> Result<()> {
        match &self.dialect.splitting {
            Splitting::WhiteSpace => check_separator_encoding(text, &[FULL_WIDTH_SPACE], b""),
            Splitting::Byte(delimiter @ 0x40..) => check_separator_encoding(text, &[], &[*delimiter]),
            Splitting::Sequence(delimiter) => {
                let characters: Vec<_> = delimiter.chars().filter(|character| !character.is_ascii()).collect();
                check_separator_encoding(text, &characters, delimiter)
            }
            _ => Ok(()),
        }
    }

    /// Fails if the first `lines` of a file are in another format, although each of them can be split.
    pub fn check_sample(self, lines: &[Text]) -> Result<()> {
        let Some(first_line) = lines.first().filter(|_| self.dialect.delimiter_source == DelimiterSource::Default)
        else {
            return Ok(());
        };
        if is_json_object(first_line.trim()) {
            let hint = "with aggregate or sort, name each column by its JSON key; \
                        for other jobs, convert the file, as with jq -r '[.a, .b] | @tsv'";
            bail!(fault_without_skip_hint("the file is JSON Lines, not a delimited table", hint));
        }
        let semicolon_count = count_european_delimiters(*first_line).filter(|&count| count > 0);
        if self.dialect.is_csv
            && semicolon_count.is_some()
            && lines.iter().all(|&line| count_european_delimiters(line) == semicolon_count)
        {
            let [semicolon, comma] = ["';'", ","].map(|shell_word| self.format.format_delimiter_option(shell_word));
            let hint = format!("pass {semicolon} --decimal , (or {comma} if commas do)");
            bail!(fault_without_skip_hint("semicolons seem to delimit the fields", hint));
        }
        Ok(())
    }

    #[cold]
    pub fn describe_defect(self, defect: RowDefect, row: Text) -> Error {
        let quoting_hint = "put quotes around the whole field, and double each quote inside it";
        match defect {
            RowDefect::UnclosedQuote => fatal(
                format!(
                    "a quoted field does not close before the end of the input, or within {} MiB",
                    MAX_ROW_BYTES >> 20
                ),
                format!("close the quote; if it is text, {quoting_hint}"),
            ),
            RowDefect::TooManyFields => {
                fault(format!("the row has more than {MAX_FIELD_COUNT} fields"), "check the delimiter")
            }
            RowDefect::TextAfterQuote if row.find(*b"\n\r").is_some() => fault_without_skip_hint(
                "text follows a closing quote, in a row of several lines",
                format!("close each quote, {quoting_hint}"),
            ),
            RowDefect::TextAfterQuote => {
                // As in `"a";"b"`, the text may be another delimiter.
                let text_between_quotes = row.split([b'"']).nth(2).filter(|text| text.len() == 1).unwrap_or_default();
                let delimiter_error = self.check_single_field(text_between_quotes).err();
                delimiter_error.unwrap_or_else(|| fault_without_skip_hint("text follows a closing quote", quoting_hint))
            }
        }
    }
}

/// The error for an open quote at the end of a Hadoop split. The field may continue in the next split.
#[cold]
pub fn describe_open_quote_at_split_end() -> Error {
    let hint = format!("close the quote; if the field spans lines, use `mapline submit` or add {WHOLE_FILES_OPTION}");
    fatal("a quoted field does not close before the end of this split", hint)
}

#[cold]
pub fn describe_wide_row(field_count: usize, header_width: usize) -> Error {
    if header_width == 0 {
        return fatal("the header of this table was not found", "put it at the top of each file");
    }
    fault_without_skip_hint(
        format!("the line has {field_count} fields, and the header {header_width}"),
        "name every column in the header; a field that contains the delimiter needs quotes and --csv",
    )
}

fn has_unclosed_quote(field: Text) -> bool {
    field.strip_prefix(b"\"").is_some_and(|content| !content.replace(b"\"\"", b"").contains(&b'"'))
}

/// The number of semicolons outside quotes, if each comma outside quotes is between two digits.
fn count_european_delimiters(line: Text) -> Option<usize> {
    let unquoted_text = line.split([b'"']).step_by(2).map(Text::bytes).collect::<Vec<_>>().concat();
    let count_byte = |byte| memchr::memchr_iter(byte, &unquoted_text).count();
    let decimal_commas = unquoted_text.windows(3).filter(|bytes| matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9']));
    (decimal_commas.count() == count_byte(b',')).then(|| count_byte(b';'))
}
