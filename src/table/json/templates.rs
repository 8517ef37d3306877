//! [`Templates`]: the fast path for a line that differs from an earlier one only in its values.
//!
//! A template is a valid line with its values removed, which leaves literals such as `,"user":{"id":`. Any line that
//! consists of the same literals with valid values between them is valid too, and has the same keys.

use fearless_simd::prelude::*;

use super::paths::{ValueRole, ValueSpan, create_parser};
use crate::text::Text;
use crate::text::scan::{self, ByteSet};

/// The limits keep memory and search time small if the keys vary without repeating.
const MAX_STATE_COUNT: usize = 4096;
const MAX_TRANSITION_COUNT: usize = 8;
const MAX_LITERAL_LENGTH: usize = 256;

/// The number of bytes that are compared or classified at once.
const CHUNK_LENGTH: usize = 32;
const INITIAL_STATE: usize = 0;

/// A trie of templates. A state is the position after a value.
pub struct Templates {
    transitions_by_state: Vec<Vec<Transition>>,
}

struct Transition {
    literal: Box<[u8]>,
    /// The start of `literal`, padded with zeros.
    first_chunk: [u8; CHUNK_LENGTH],
    /// The value after the literal, or `None` if the line ends there.
    slot: Option<Slot>,
}

#[derive(Clone, Copy)]
struct Slot {
    role: ValueRole,
    next_state: usize,
}

impl Templates {
    pub fn new() -> Self {
        Self { transitions_by_state: vec![Vec::new()] }
    }

    /// Adds the template of a valid `line`, whose values are at `spans`, as far as the limits allow.
    pub fn insert(&mut self, line: &[u8], spans: &[ValueSpan]) -> Option<()> {
        let mut state = INITIAL_STATE;
        let mut offset = 0;
        for span in spans {
            // An object that is both a field and searched overlaps its members, and has no template.
            let literal = line.get(offset..span.start)?;
            state = self.find_or_insert_transition(state, literal, Some(span.role))?.slot?.next_state;
            offset = span.end;
        }
        self.find_or_insert_transition(state, &line[offset..], None).map(drop)
    }

    fn find_or_insert_transition(
        &mut self,
        state: usize,
        literal: &[u8],
        role: Option<ValueRole>,
    ) -> Option<&Transition> {
        let next_state = self.transitions_by_state.len();
        let transitions = &mut self.transitions_by_state[state];
        if let Some(index) = transitions.iter().position(|transition| *transition.literal == *literal) {
            return Some(&self.transitions_by_state[state][index]);
        }
        if next_state == MAX_STATE_COUNT
            || transitions.len() == MAX_TRANSITION_COUNT
            || literal.len() > MAX_LITERAL_LENGTH
        {
            return None;
        }
        let slot = role.map(|role| Slot { role, next_state });
        transitions.push(Transition { literal: literal.into(), first_chunk: scan::load_padded(literal), slot });
        self.transitions_by_state.push(Vec::new());
        self.transitions_by_state[state].last()
    }

    /// Returns whether `line` matches a template. If so, `spans` is replaced with the values that are fields.
    #[inline]
    pub fn find_values(&self, line: Text, spans: &mut Vec<ValueSpan>) -> bool {
        spans.clear();
        let mut transitions = self.transitions_by_state[INITIAL_STATE].iter();
        let mut offset = 0;
        while let Some(transition) = transitions.next() {
            if !transition.matches(line, offset) {
                continue;
            }
            let start = offset + transition.literal.len();
            let slot = match &transition.slot {
                Some(slot) => slot,
                None if start == line.len() => return true,
                None => continue,
            };
            let Some(end) = skip_value(line, start, slot.role) else { continue };
            if slot.role.field_index.is_some() {
                spans.push(ValueSpan { start, end, role: slot.role });
            }
            transitions = self.transitions_by_state[slot.next_state].iter();
            offset = end;
        }
        false
    }
}

impl Transition {
    #[inline(always)]
    fn matches(&self, line: Text, offset: usize) -> bool {
        let Some(candidate) = line.get(offset..offset + self.literal.len()) else { return false };
        let equal_count = scan::count_equal_prefix_bytes::<CHUNK_LENGTH>(&line.padded()[offset..], &self.first_chunk);
        equal_count >= candidate.len() || (equal_count == CHUNK_LENGTH && *candidate == *self.literal)
    }
}

/// The end offset of the value at `start`, or `None` if it is invalid or is an object that must be searched. The
/// result may exceed the length of `line`, and then no literal matches there.
#[inline(always)]
fn skip_value(line: Text, start: usize, role: ValueRole) -> Option<usize> {
    let json = &line.padded()[start..];
    let length = match json {
        [b'"', ..] => measure_plain_string(json),
        [b'0'..=b'9', ..] => measure_unsigned_number(json),
        [b'-', unsigned @ ..] => measure_unsigned_number(unsigned).map(|length| 1 + length),
        [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(5),
        [b'{', ..] if role.is_path_prefix => return None,
        [b' ' | b'\t' | b'\r' | b'\n', ..] => return None,
        _ => None,
    };
    Some(start + length.or_else(|| measure_any_value(&line[start..]))?)
}

#[inline(never)]
fn measure_any_value(json: &[u8]) -> Option<usize> {
    let mut parser = create_parser(json);
    parser.next_skip().ok().map(|()| parser.current_index())
}

/// The length of the string that `json` starts with, if it has no escape sequence.
#[inline(always)]
fn measure_plain_string(json: &[u8]) -> Option<usize> {
    let mut offset = 1;
    loop {
        let plain_count = scan::find_first_match(NonPlainBytes, json.get(offset..)?.first_chunk()?);
        if plain_count < CHUNK_LENGTH {
            return (json[offset + plain_count] == b'"').then_some(offset + plain_count + 1);
        }
        offset += CHUNK_LENGTH;
    }
}

/// The length of the number that `json` starts with, if it is short and has no exponent.
#[inline(always)]
fn measure_unsigned_number(json: &[u8]) -> Option<usize> {
    let count_digits = |offset| Some(scan::find_first_match(NonDigits, json.get(offset..)?.first_chunk()?));
    let is_valid_count = |count: &usize| (1..CHUNK_LENGTH).contains(count);
    let mut length = count_digits(0).filter(is_valid_count)?;
    if json[0] == b'0' && length > 1 {
        return None;
    }
    if json[length] == b'.' {
        length += 1 + count_digits(length + 1).filter(is_valid_count)?;
    }
    (!matches!(json[length], b'e' | b'E')).then_some(length)
}

/// The bytes that end a string, start an escape sequence, or are invalid in a string.
#[derive(Clone, Copy)]
struct NonPlainBytes;

impl ByteSet for NonPlainBytes {
    #[inline(always)]
    fn match_vector<S: Simd, V: SimdInt<S, Element = u8>>(self, bytes: V) -> u64 {
        (bytes.simd_eq(b'"') | bytes.simd_eq(b'\\') | bytes.simd_le(0x1f)).to_bitmask()
    }
}

#[derive(Clone, Copy)]
struct NonDigits;

impl ByteSet for NonDigits {
    #[inline(always)]
    fn match_vector<S: Simd, V: SimdInt<S, Element = u8>>(self, bytes: V) -> u64 {
        (bytes.simd_lt(b'0') | bytes.simd_gt(b'9')).to_bitmask()
    }
}
