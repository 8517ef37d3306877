//! [`Delimiter`]: the value of a delimiter option.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

/// The text between fields, as the value of an option. It may contain the escapes `\t`, `\001`, `\xHH` and `\uHHHH`.
#[derive(Clone)]
pub struct Delimiter(Vec<u8>);

impl Delimiter {
    /// The bytes of `delimiter` if the option was given, and otherwise `default`.
    #[inline]
    pub fn or<'a>(delimiter: &'a Option<Self>, default: &'a [u8]) -> &'a [u8] {
        delimiter.as_ref().map_or(default, |delimiter| &delimiter.0)
    }
}

impl FromStr for Delimiter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = Vec::new();
        let mut remainder = text;
        while let Some((literal, escape)) = remainder.split_once('\\') {
            bytes.extend(literal.as_bytes());
            remainder = push_escape(escape, &mut bytes)?;
        }
        bytes.extend(remainder.as_bytes());
        ensure!(!bytes.contains(&b'\n') && !bytes.contains(&b'\r'), "a delimiter cannot contain a line end");
        Ok(Self(bytes))
    }
}

/// Decodes the escape at the start of `text`, which follows a backslash. Returns the text after the escape.
fn push_escape<'a>(text: &'a str, bytes: &mut Vec<u8>) -> Result<&'a str> {
    if let Some(remainder) = text.strip_prefix('t') {
        bytes.push(b'\t');
        Ok(remainder)
    } else if let Some(remainder) = text.strip_prefix("001") {
        bytes.push(1);
        Ok(remainder)
    } else if let Some((code, remainder)) = parse_hexadecimal(text, 'x', 2) {
        bytes.push(code as u8);
        Ok(remainder)
    } else if let Some((code, remainder)) = parse_hexadecimal(text, 'u', 4) {
        let character = char::from_u32(code).with_context(|| format!("U+{code:04X} is not a character"))?;
        bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
        Ok(remainder)
    } else {
        bail!(r"unknown escape sequence; use \t, \001, \xHH or \uHHHH (a backslash is \x5c)")
    }
}

/// Parses `prefix` followed by exactly `digit_count` hexadecimal digits.
fn parse_hexadecimal(text: &str, prefix: char, digit_count: usize) -> Option<(u32, &str)> {
    let (digits, remainder) = text.strip_prefix(prefix)?.split_at_checked(digit_count)?;
    let code = digits.chars().try_fold(0, |code, digit| Some(16 * code + digit.to_digit(16)?))?;
    Some((code, remainder))
}
