//! Normalizes an adjacency list that has brackets, quotes, an arrow, URLs or full-width punctuation, so that the parser
//! only has to split it at single-byte separators.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use crate::{Buffer, Text, fault, quote_for_display};

/// A line without these bytes needs no normalization. The last three are [`PUNCTUATION_LEAD_BYTES`].
pub const SPECIAL_BYTES: [u8; 11] = *b"\"'([{<>/\xe2\xe3\xef";
/// The first bytes, in UTF-8, of the non-ASCII punctuation that this module recognizes.
const PUNCTUATION_LEAD_BYTES: [u8; 3] = [0xe2, 0xe3, 0xef];
/// The non-ASCII characters that delimit names. `（` is omitted because names contain it too.
pub const FULL_WIDTH_PUNCTUATION: [char; 8] = ['：', '，', '；', '、', '→', '\u{3000}', '【', '“'];
/// Replaces each colon or arrow that is a separator, as opposed to the colons of a URL. No line contains this byte.
pub const NORMALIZED_COLON: u8 = b'\n';

/// An opening and a closing bracket or quote.
#[derive(Clone, Copy)]
struct Enclosure {
    open: &'static str,
    close: &'static str,
}

const BRACKETS: [Enclosure; 6] = [
    Enclosure { open: "[", close: "]" },
    Enclosure { open: "(", close: ")" },
    Enclosure { open: "{", close: "}" },
    Enclosure { open: "【", close: "】" },
    Enclosure { open: "（", close: "）" },
    Enclosure { open: "“", close: "”" },
];
/// The first is the escaped form of a quote inside a quoted CSV field.
const QUOTES: [Enclosure; 3] = [
    Enclosure { open: "\"\"", close: "\"\"" },
    Enclosure { open: "\"", close: "\"" },
    Enclosure { open: "'", close: "'" },
];

/// The value of `--spaces`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum SpaceMode {
    Separate,
    Keep,
}

/// Copies `line` into `out` with ASCII separators, [`NORMALIZED_COLON`] for colons and arrows, and spaces instead of
/// the brackets and quotes that enclose a name or a list.
pub fn normalize_line<'a>(line: Text, space_mode: Option<SpaceMode>, out: &'a mut Buffer) -> Text<'a> {
    let can_split_at_spaces = space_mode != Some(SpaceMode::Keep);
    out.clear();
    // In any other encoding, the bytes of UTF-8 punctuation are parts of names.
    if line.find(PUNCTUATION_LEAD_BYTES).is_some()
        && let Ok(line) = line.utf8()
    {
        replace_full_width_separators(line, space_mode, out);
    } else {
        out.push(line);
    }
    replace_colons(out);
    strip_enclosures(out);

    let user_end = out.iter().position(is_separator).unwrap_or(out.len());
    // In `A [B, C]`, the bracket shows that the space ends the user.
    let space_offset = out[..user_end].windows(2).position(|pair| matches!(pair, b" [" | b" {" | b" ("));
    if can_split_at_spaces
        && let Some(space_offset) = space_offset
        && !out[..space_offset].trim_ascii().is_empty()
        && strip_enclosures(&mut out[space_offset..])
    {
        out[space_offset] = b'\t';
    } else {
        strip_enclosures(&mut out[user_end..]);
    }

    for field in out.split_mut(is_separator) {
        if !strip_enclosures(field) && can_split_at_spaces {
            for word in field.split_mut(|&byte| byte == b' ') {
                strip_enclosures(word);
            }
        }
    }
    out.text()
}

/// Rejects a `name` that contains an arrow, a bracket or a quote of a notation that [`normalize_line`] does not support.
pub fn check_name(name: Text) -> Result<()> {
    if name.find(SPECIAL_BYTES).is_none() {
        return Ok(());
    }
    if ["->", "<-", "=>", "←", "↔"].iter().any(|arrow| name.contains_str(arrow)) {
        bail!(fault("the arrow is not ->, so the direction is ambiguous", "write the line as USER->NAME,NAME"));
    }
    let count_matches = |pattern: &str| name.find_iter(pattern).count();
    // In GBK, the second byte of a character can equal a bracket.
    let has_unbalanced_bracket = name.utf8().is_ok()
        && BRACKETS.iter().any(|bracket| count_matches(bracket.open) != count_matches(bracket.close));
    let has_unclosed_quote = name.starts_with(b"\"") && count_matches("\"") % 2 == 1;
    if has_unbalanced_bracket || has_unclosed_quote {
        let name = quote_for_display(&name);
        let message = format!("a bracket or a quote in {name} encloses neither one name nor the entire list");
        bail!(fault(message, "write the line as USER:NAME,NAME"));
    }
    Ok(())
}

fn is_separator(byte: &u8) -> bool {
    matches!(*byte, NORMALIZED_COLON | b'\t' | b',' | b';')
}

/// Appends `line` to `out`, with the ASCII equivalent of each full-width separator.
fn replace_full_width_separators(line: &str, space_mode: Option<SpaceMode>, out: &mut Buffer) {
    for character in line.chars() {
        match character {
            '：' => out.push_byte(b':'),
            '，' | '、' => out.push_byte(b','),
            '；' => out.push_byte(b';'),
            '→' => out.push("->"),
            '\u{3000}' if space_mode != Some(SpaceMode::Keep) => out.push_byte(b' '),
            _ => out.push(&*character.encode_utf8(&mut [0; 4])),
        };
    }
}

/// Overwrites each `->`, and each colon that is not part of a URL, with [`NORMALIZED_COLON`].
fn replace_colons(line: &mut [u8]) {
    #[derive(PartialEq)]
    enum UrlPart {
        None,
        Host,
        Path,
    }
    let has_tab = line.contains(&b'\t');
    let mut url_part = UrlPart::None;
    for offset in 0..line.len() {
        let (prefix, suffix) = line.split_at_mut(offset);
        match suffix {
            [b':', b'/', b'/', ..] => url_part = UrlPart::Host,
            [b'/', ..] if url_part == UrlPart::Host && !matches!(prefix, [.., b':'] | [.., b':', b'/']) => {
                url_part = UrlPart::Path;
            }
            // A port number.
            [b':', next, ..] if url_part == UrlPart::Host && next.is_ascii_digit() => {}
            // The tab is the separator, so this colon is part of the URL.
            [b':', next, ..] if url_part != UrlPart::None && has_tab && next.is_ascii_alphanumeric() => {}
            [b':', ..] => suffix[0] = NORMALIZED_COLON,
            [b'-', b'>', ..] if !matches!(prefix, [.., b'-' | b'<']) => {
                suffix[..2].copy_from_slice(&[NORMALIZED_COLON, b' ']);
            }
            _ => {}
        }
        if is_separator(&suffix[0]) || suffix[0] == b' ' {
            url_part = UrlPart::None;
        }
    }
}

/// Overwrites the brackets and quotes that enclose all of `text` with spaces. Returns whether there were any.
fn strip_enclosures(mut text: &mut [u8]) -> bool {
    let is_content = |byte: &u8| *byte != b' ' && !is_separator(byte);
    let mut is_stripped = false;
    while let Some(start) = text.iter().position(is_content)
        && let Some(last) = text.iter().rposition(is_content)
        && let Some(enclosure) = find_enclosure(&text[start..=last])
    {
        let inner_range = start + enclosure.open.len()..last + 1 - enclosure.close.len();
        text[start..inner_range.start].fill(b' ');
        text[inner_range.end..=last].fill(b' ');
        text = &mut text[inner_range];
        is_stripped = true;
    }
    is_stripped
}

/// Returns the brackets or quotes at the two ends of `text`, if the last closes the first. `text` must not be empty.
fn find_enclosure(text: &[u8]) -> Option<Enclosure> {
    if !SPECIAL_BYTES.contains(&text[0]) {
        return None;
    }
    let get_inner_text =
        |enclosure: Enclosure| text.strip_prefix(enclosure.open.as_bytes())?.strip_suffix(enclosure.close.as_bytes());
    for bracket in BRACKETS {
        // In GBK, a byte that equals a bracket can be half of a character, so the nesting cannot be checked.
        if get_inner_text(bracket).is_some_and(|inner| is_nested(inner, bracket) || text.to_str().is_err()) {
            return Some(bracket);
        }
    }
    QUOTES.into_iter().find(|&quote| get_inner_text(quote).is_some_and(|inner| !has_closing_quote(inner, quote)))
}

/// Whether each closing `bracket` in `text` follows an opening one. That is false for the inside of `[A],[B]`.
fn is_nested(text: &[u8], bracket: Enclosure) -> bool {
    let mut open_offsets = text.find_iter(bracket.open);
    text.find_iter(bracket.close)
        .all(|close_offset| open_offsets.next().is_some_and(|open_offset| open_offset < close_offset))
}

/// Whether `text` contains a character that ends `quote`. Inside `"`, a doubled quote does not.
fn has_closing_quote(text: &[u8], quote: Enclosure) -> bool {
    match quote.close {
        "\"" => text.split_str("\"\"").any(|segment| segment.contains(&b'"')),
        _ => text.contains(&quote.close.as_bytes()[0]),
    }
}
