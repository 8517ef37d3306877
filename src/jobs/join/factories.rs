//! The classic join of factories (`name id`) and addresses (`id place`). The position of the id tells a line's table.

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::reducer::{JoinType, KeyKind, LEFT, RIGHT, ROW_COUNTERS, SIDE_TAGS, get_fields, join_rows};
use crate::text::encoding::check_separator_encoding;
use crate::{Cells, Counters, Emitter, Lines, Output, Start, Steps, Text, fault, note, quote_for_display};

const MAX_HEADER_LINE_COUNT: usize = 3;
const SYNTAX_HINT: &str =
    "write a factory as `name id` and an address as `id place`, or name two tables with --left and --right";

/// What separates the id from the name in a line without a tab.
const PUNCTUATION: [&str; 4] = [",", ";", "，", "；"];
const SPACES: [&str; 3] = [" ", "\u{3000}", "\u{a0}"];
const FULL_WIDTH_SEPARATORS: [char; 3] = ['，', '；', '\u{3000}'];

/// `delimiter` is printed between a factory and its address.
pub fn build_steps(delimiter: &[u8]) -> Steps<'_> {
    let write_pair = move |values: [Option<Text>; 2], out: &mut Output| {
        for (value, suffix) in values.into_iter().zip([delimiter, b""]) {
            let mut fields = Cells::read(value.and_then(get_fields).context("a record has no name")?);
            out.push(fields.next_field()?.unwrap_or_default()).push(suffix);
        }
        Ok(())
    };
    Steps::map(map_lines)
        .with_heading(|start| Ok(count_header_lines(start)))
        .reduce(move |_, values, out| {
            join_rows(values, JoinType::Inner, KeyKind::Comparable, out, write_pair).map(drop)
        })
        .concluding(require_both_tables)
}

fn map_lines(lines: Lines, out: &mut Emitter<[u8]>) -> Result<()> {
    let mut value = Cells::default();
    lines.each(|line| {
        let (side, entry) = match parse_line(line.trim())? {
            [Some(address), None] => (RIGHT, address),
            [None, Some(factory)] => (LEFT, factory),
            [None, None] => bail!(fault("the line has an id at neither end", SYNTAX_HINT)),
            [Some(_), Some(_)] => bail!(fault("the line has an id at both ends", SYNTAX_HINT)),
        };
        out.emit(entry.id, value.clear().push(SIDE_TAGS[side]).push(entry.name).text());
        Ok(())
    })
}

/// A factory or an address.
#[derive(Clone, Copy)]
struct Entry<'a> {
    id: Text<'a>,
    name: Text<'a>,
}

/// The entry with the id at the front of `line`, and the one with the id at the back, where `line` can be read so.
#[inline(always)]
fn parse_line(line: Text<'_>) -> Result<[Option<Entry<'_>>; 2]> {
    let Some(tab) = line.find([b'\t']) else { return parse_line_without_tab(line) };
    let (front, back) = (line.slice(0..tab).trim(), line.skip(tab + 1));
    if back.find([b'\t']).is_some() {
        bail!(fault("the line has more than two fields", SYNTAX_HINT));
    }
    let back = back.trim();
    let is_id = |field: Text| !field.is_empty() && field.iter().all(u8::is_ascii_digit);
    Ok([
        is_id(front).then_some(Entry { id: front, name: back }),
        is_id(back).then_some(Entry { id: back, name: front }),
    ])
}

fn parse_line_without_tab(line: Text<'_>) -> Result<[Option<Entry<'_>>; 2]> {
    if !line.is_ascii() {
        check_separator_encoding(line, &FULL_WIDTH_SEPARATORS, b"")?;
    }
    Ok([LineEnd::Front.parse_entry(line)?, LineEnd::Back.parse_entry(line)?])
}

#[derive(Clone, Copy)]
enum LineEnd {
    Front,
    Back,
}

impl LineEnd {
    /// The id at this end and the name next to it, if spaces or one punctuation mark separate them.
    #[inline(always)]
    fn parse_entry(self, line: Text<'_>) -> Result<Option<Entry<'_>>> {
        let (id, remainder) = self.split(line, self.count_digits(line));
        if id.is_empty() {
            return Ok(None);
        }
        // In another encoding, the bytes of a full-width separator would be part of a name.
        let find_separator = |text, separators: &[&'static str]| {
            let mut separators = separators.iter().copied();
            separators
                .find(|separator| self.has_affix(text, separator) && (separator.is_ascii() || line.utf8().is_ok()))
        };
        if find_separator(remainder, &SPACES).or_else(|| find_separator(remainder, &PUNCTUATION)).is_none() {
            return Ok(None);
        }

        let mut name = remainder.trim();
        if let Some(separator) = find_separator(name, &PUNCTUATION) {
            name = self.split(name, separator.len()).1.trim();
            if name.starts_with(b"\"") && name.ends_with(b"\"") {
                bail!(fault(
                    "the line has a quoted field",
                    "name the two tables with --left and --right, and pass --csv"
                ));
            }
        }
        Ok((!name.is_empty()).then_some(Entry { id, name }))
    }

    #[inline(always)]
    fn count_digits(self, text: Text) -> usize {
        match self {
            Self::Front => text.iter().take_while(|byte| byte.is_ascii_digit()).count(),
            Self::Back => text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count(),
        }
    }

    #[inline(always)]
    fn has_affix(self, text: Text, affix: &str) -> bool {
        match self {
            Self::Front => text.starts_with(affix.as_bytes()),
            Self::Back => text.ends_with(affix.as_bytes()),
        }
    }

    /// The `len` bytes at this end, and the remainder.
    #[inline(always)]
    fn split(self, text: Text<'_>, len: usize) -> (Text<'_>, Text<'_>) {
        match self {
            Self::Front => (text.slice(0..len), text.skip(len)),
            Self::Back => (text.skip(text.len() - len), text.slice(0..text.len() - len)),
        }
    }
}

/// The first lines without a digit are a header, unless the file has no other lines: then they are bad lines.
fn count_header_lines(start: &Start) -> usize {
    let has_digit = |line: Text| line.chars().any(|character| matches!(character, '0'..='9' | '０'..='９'));
    let header: Vec<_> = start.lines().take(MAX_HEADER_LINE_COUNT).take_while(|&(_, line)| !has_digit(line)).collect();
    let has_data = start.lines().nth(header.len()).is_some();
    let Some(&(last_line_index, _)) = header.last().filter(|_| has_data) else { return 0 };
    let quoted_lines: Vec<_> = header.iter().map(|(_, line)| quote_for_display(line)).collect();
    note(format_args!("{}: skipped the header {}", start.source().label(), quoted_lines.join(", ")));
    last_line_index + 1
}

/// One of several reducers may lack a table by chance, so it only prints a note.
fn require_both_tables(counters: &Counters, is_single_reducer: bool) -> Result<()> {
    let cause = match ROW_COUNTERS.map(|counter| counters.get(counter) > 0) {
        [false, true] => "every row is an address (`id place`), and none a factory (`name id`)",
        [true, false] => "every row is a factory (`name id`), and none an address (`id place`)",
        _ => return Ok(()),
    };
    if is_single_reducer {
        bail!(fault(cause, "give both tables, or name them with --left and --right"));
    }
    note(format_args!("in this reducer, {cause}"));
    Ok(())
}
