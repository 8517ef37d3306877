//! [`Comparator`]: Hadoop's key orders, expressed as sort keys whose byte order is the same order.

use anyhow::Result;

use super::configuration::{COMPARATOR_CLASS, create_unsupported_setting_error};
use super::input_format::KeyType;
use super::key_fields::{KeyFields, KeySpec};
use crate::hadoop::job_conf::JobConf;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::digits::Digits;
use crate::text::order::Order;
use crate::util::error::note;

const COMPARATOR_OPTIONS: &str = "mapreduce.partition.keycomparator.options";
const KEY_FIELD_COMPARATOR: &str = "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator";
const OLD_API_KEY_FIELD_COMPARATOR: &str = "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator";

/// These tags sort before every field that [`Order`] encodes, or after it when their bits are inverted.
const MISSING_FIELD_TAG: u8 = 0;
const NEGATIVE_LENGTH_TAG: u8 = 1;

/// An order other than the byte order of the keys.
pub enum Comparator {
    /// `KeyFieldBasedComparator`.
    KeyFields(KeyFields),
    /// The numeric order of [`KeyType::Offset`] keys.
    Offsets,
}

impl Comparator {
    /// Returns `None` if the job sorts its keys in byte order.
    pub fn from_conf(conf: &JobConf, key_type: KeyType) -> Result<Option<Self>> {
        let class = conf.get_trimmed(COMPARATOR_CLASS);
        match (key_type, class) {
            (KeyType::Offset, None) => Ok(Some(Self::Offsets)),
            (KeyType::Offset, Some(_)) => {
                let hint = "use -mapper cat, because the keys of IdentityMapper are byte offsets here";
                Err(create_unsupported_setting_error(conf, COMPARATOR_CLASS, hint))
            }
            (KeyType::Text, Some(KEY_FIELD_COMPARATOR | OLD_API_KEY_FIELD_COMPARATOR)) => {
                Ok(KeyFields::parse(conf, COMPARATOR_OPTIONS)?.map(Self::KeyFields))
            }
            (KeyType::Text, None | Some("org.apache.hadoop.io.Text$Comparator")) => {
                if conf.get(COMPARATOR_OPTIONS).is_some() {
                    note(format_args!(
                        "{COMPARATOR_OPTIONS} has no effect without -D {COMPARATOR_CLASS}={KEY_FIELD_COMPARATOR}"
                    ));
                }
                Ok(None)
            }
            (KeyType::Text, Some(_)) => {
                Err(create_unsupported_setting_error(conf, COMPARATOR_CLASS, &format!("use {KEY_FIELD_COMPARATOR}")))
            }
        }
    }

    pub fn get_key_fields(&self) -> Option<&KeyFields> {
        match self {
            Self::KeyFields(key_fields) => Some(key_fields),
            Self::Offsets => None,
        }
    }

    /// Appends the sort key of `key`.
    #[inline(always)]
    pub fn encode_key(&self, key: Text, output: &mut Buffer) {
        match self {
            Self::KeyFields(key_fields) => {
                key_fields.observe_key(key);
                for spec in &key_fields.specs {
                    encode_field(key, key_fields, spec, output);
                }
            }
            // An offset has no leading zeros, so a longer one is larger.
            Self::Offsets => _ = output.push_byte(key.len() as u8).push(key),
        }
    }
}

#[inline(always)]
fn encode_field(key: Text, key_fields: &KeyFields, spec: &KeySpec, output: &mut Buffer) {
    let order = if spec.is_reversed { Order::Descending } else { Order::Ascending };
    let inversion_mask = if spec.is_reversed { u8::MAX } else { 0 };
    match key_fields.find_range(key, spec) {
        None => _ = output.push_byte(MISSING_FIELD_TAG ^ inversion_mask),
        Some(range) if spec.is_numeric => {
            let field = key.slice(range.start..range.end.max(range.start));
            encode_numeric_field(field, key[range.start], order, output);
        }
        Some(range) if range.start <= range.end => order.text(key.slice(range), output),
        // The range ends before it starts. Hadoop then compares the negative lengths.
        Some(range) => {
            let negative_length = range.end.wrapping_sub(range.start) as u32;
            output.push_byte(NEGATIVE_LENGTH_TAG ^ inversion_mask);
            output.push(&negative_length.to_be_bytes().map(|byte| byte ^ inversion_mask));
        }
    }
}

/// Appends the number that `field` starts with (zero if none), and then the byte by which Hadoop orders equal numbers.
///
/// `first_byte` is the key's byte at the start of `field`, which Hadoop reads even if `field` is empty. Hadoop's
/// comparison is not transitive (`1.0` equals both `1` and `01`, which differ); there, plain numbers decide the order.
#[inline(always)]
fn encode_numeric_field(field: Text, first_byte: u8, order: Order, output: &mut Buffer) {
    let is_negative = first_byte == b'-';
    let unsigned = field.skip(usize::from(is_negative).min(field.len()));
    let integer_digits = get_leading_digits(unsigned);
    let after_integer = unsigned.skip(integer_digits.len());
    let after_point = (after_integer.first() == Some(&b'.')).then(|| after_integer.skip(1));
    let fraction_digits = after_point.map_or_else(Text::default, get_leading_digits);
    let number_length = integer_digits.len() + after_point.map_or(0, |_| 1 + fraction_digits.len());
    let mut number = Digits::parse(unsigned.slice(0..number_length), b'.').unwrap_or_default();
    number.negative = is_negative;
    order.number(number, output);

    let find_nonzero_digit = |digits: Text| digits.iter().copied().find(|&digit| digit != b'0');
    let is_negative_zero =
        is_negative && find_nonzero_digit(integer_digits).or(find_nonzero_digit(fraction_digits)).is_none();
    let tie_breaker = match after_point {
        _ if is_negative_zero => b'0',
        Some(after_point) if after_point.len() > fraction_digits.len() => b'.',
        Some(_) if !is_negative => find_nonzero_digit(integer_digits).unwrap_or(b'0'),
        // Hadoop compares the byte after an integer, or the first byte if there is none. So `07` is less than `7`.
        None if !after_integer.is_empty() => after_integer[0],
        _ => first_byte,
    };
    let tie_breaker_offset = output.len();
    // Java's bytes are signed.
    output.push_byte(tie_breaker ^ 0x80);
    if tie_breaker == b'.' {
        encode_trailing_digits(after_point.unwrap_or_default(), fraction_digits, output);
    }
    let is_below_zero = is_negative && !is_negative_zero;
    if is_below_zero != (order == Order::Descending) {
        output.flip_from(tie_breaker_offset);
    }
}

#[inline(always)]
fn get_leading_digits(text: Text<'_>) -> Text<'_> {
    text.slice(0..text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// After a decimal point, Hadoop continues to compare digits past other bytes. So `10.0.0.2` is less than `10.0.0.3`.
#[cold]
fn encode_trailing_digits(after_point: Text, fraction_digits: Text, output: &mut Buffer) {
    let start = fraction_digits.iter().rposition(|&digit| digit != b'0').map_or(0, |index| index + 1);
    // Trailing zeros are ignored, and so are the bytes after the last digit before them.
    let trailing_zero_count = after_point.iter().rev().take_while(|&&byte| byte == b'0').count();
    let significant = &after_point[..after_point.len() - trailing_zero_count];
    let end = significant.iter().rposition(u8::is_ascii_digit).map_or(0, |index| index + 1);
    for &byte in &after_point[start..end] {
        // Every byte other than a digit sorts just before `0`.
        output.push_byte(if byte.is_ascii_digit() { byte } else { b'0' - 1 });
    }
    output.push_byte(0);
}
