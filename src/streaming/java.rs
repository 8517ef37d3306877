//! Conversions of Java's standard library that show in Hadoop's results.

use std::borrow::Cow;

use simdutf8::basic::from_utf8;

/// Decodes UTF-8 as `Text.toString` does, with U+FFFD for each invalid sequence.
///
/// Unlike Rust, Java counts an encoded surrogate as one invalid sequence. GBK text often contains those bytes.
pub fn decode_utf8(mut bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text += chunk.valid();
        bytes = match &bytes[chunk.valid().len()..] {
            [] => break,
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, rest @ ..] | [0xed, 0xa0..=0xbf, rest @ ..] => rest,
            rest => &rest[chunk.invalid().len()..],
        };
        text.push(char::REPLACEMENT_CHARACTER);
    }
    text.into()
}

/// Parses a decimal number as `Double.parseDouble` does.
pub fn parse_double(text: &str) -> Option<f64> {
    let text = text.trim_matches(|character| character <= ' ');
    if let "NaN" | "Infinity" = text.strip_prefix(['+', '-']).unwrap_or(text) {
        return text.parse().ok();
    }
    let number = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
    // Rust also accepts `inf`, `infinity` and `nan`, in any letter case.
    number.parse().ok().filter(|_| number.contains(|character: char| character.is_ascii_digit()))
}

/// Formats `number` as `Double.toString` does: the shortest digits, with an exponent outside of 10^-3 to 10^7.
pub fn format_double(number: f64) -> String {
    if !number.is_finite() {
        return number.to_string().replace("inf", "Infinity");
    }
    let has_exponent = number != 0.0 && !(1e-3..1e7).contains(&number.abs());
    let shortest = if has_exponent { format!("{number:E}") } else { format!("{number}") };
    let fraction = shortest.split(['.', 'E']).nth(1).filter(|_| shortest.contains('.'));
    // Java prints at least one decimal, and rounds a tie to even. Rust does that only with an explicit precision.
    let precision = fraction.map_or(1, str::len);
    let rounded = if has_exponent { format!("{number:.precision$E}") } else { format!("{number:.precision$}") };
    if rounded.parse() == Ok(number) { rounded } else { shortest }
}
