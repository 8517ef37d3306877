//! [`KeyFields`]: the parts of a key that options such as `-k2,2nr` select, as in Hadoop's `KeyFieldHelper`.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::line_format::find_separator;
use crate::hadoop::job_conf::JobConf;
use crate::text::Text;
use crate::util::error::{fault, note};

const FIELD_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";

/// A field number and a byte number within that field, both from 1.
///
/// In the end position of a [`KeySpec`], field 0 is the key's last field, and byte 0 is the field's last byte.
#[derive(Clone, Copy)]
struct Position {
    field: usize,
    byte: usize,
}

impl Position {
    /// Parses `FIELD[.BYTE][nr]`.
    fn parse(text: &str, default_byte: usize) -> Option<Self> {
        let parse_number = |digits: &str| digits.parse::<u32>().ok().map(|number| number as usize);
        let numbers = text.trim_end_matches(['n', 'r']);
        match numbers.split_once('.') {
            Some((field, byte)) => Some(Self { field: parse_number(field)?, byte: parse_number(byte)? }),
            None => Some(Self { field: parse_number(numbers)?, byte: default_byte }),
        }
    }
}

/// One `-k` option.
#[derive(Clone, Copy)]
pub struct KeySpec {
    start: Position,
    end: Position,
    pub is_numeric: bool,
    pub is_reversed: bool,
}

impl KeySpec {
    /// Selects the first `field_count` fields, or the whole key if that is 0.
    fn from_leading_fields(field_count: usize) -> Self {
        Self {
            start: Position { field: 1, byte: 1 },
            end: Position { field: field_count, byte: 0 },
            is_numeric: false,
            is_reversed: false,
        }
    }

    /// Parses `FIELD[.BYTE][nr][,FIELD[.BYTE][nr]]`.
    fn parse(text: &str) -> Option<Self> {
        let (start, end) = text.split_once(',').unwrap_or((text, "0"));
        Some(Self {
            start: Position::parse(start, 1).filter(|start| start.byte > 0)?,
            end: Position::parse(end, 0)?,
            is_numeric: text.contains('n'),
            is_reversed: text.contains('r'),
        })
    }
}

pub struct KeyFields {
    pub specs: Vec<KeySpec>,
    separator: Vec<u8>,
    /// The setting that defines `specs`, for messages.
    setting_name: &'static str,
    /// The highest field number in `specs`.
    max_field_number: usize,
    /// Whether a key with `max_field_number` fields has been passed to [`Self::observe_key`].
    has_seen_max_field: AtomicBool,
}

impl KeyFields {
    /// Parses the options in the setting `setting_name`. Returns `None` if it is unset.
    pub fn parse(conf: &JobConf, setting_name: &'static str) -> Result<Option<Self>> {
        let Some(options) = conf.get(setting_name) else { return Ok(None) };
        let mut options = options.split_ascii_whitespace();
        let mut specs = Vec::new();
        let mut whole_key = KeySpec::from_leading_fields(0);
        while let Some(option) = options.next() {
            let spec_text = if option == "-k" { options.next() } else { option.strip_prefix("-k") };
            if let Some(spec_text) = spec_text {
                let hint =
                    "write fields as in -k2,2nr or -k1.3,1.5; bytes count from 1, and the only flags are n and r";
                let spec = KeySpec::parse(spec_text);
                specs.push(
                    spec.ok_or_else(|| fault(format!("{setting_name} has the invalid option -k{spec_text}"), hint))?,
                );
            } else if let "-n" | "-r" | "-nr" = option {
                whole_key.is_numeric |= option.contains('n');
                whole_key.is_reversed |= option.contains('r');
            } else {
                note(format_args!("Hadoop ignores {option} in {setting_name}: it accepts only -n, -r, -nr and -k"));
            }
        }
        // The global flags apply to each `-k` that has no flag of its own.
        for spec in specs.iter_mut().filter(|spec| !spec.is_numeric && !spec.is_reversed) {
            spec.is_numeric = whole_key.is_numeric;
            spec.is_reversed = whole_key.is_reversed;
        }
        if specs.is_empty() {
            specs.push(whole_key);
        }
        Ok(Some(Self::new(conf, setting_name, specs)))
    }

    /// Selects the first `field_count` fields, which is the value of the setting `setting_name`.
    pub fn from_leading_fields(conf: &JobConf, setting_name: &'static str, field_count: usize) -> Self {
        Self::new(conf, setting_name, vec![KeySpec::from_leading_fields(field_count)])
    }

    fn new(conf: &JobConf, setting_name: &'static str, specs: Vec<KeySpec>) -> Self {
        Self {
            separator: conf.get_separator(FIELD_SEPARATOR).into(),
            setting_name,
            max_field_number: specs.iter().map(|spec| spec.start.field.max(spec.end.field)).max().unwrap_or(0),
            has_seen_max_field: AtomicBool::new(false),
            specs,
        }
    }

    /// The byte range that `spec` selects in `key`, or `None` if the key ends before it.
    ///
    /// As in Hadoop, the range may extend past its field, and its end may be less than its start.
    #[inline(always)]
    pub fn find_range(&self, key: Text, spec: &KeySpec) -> Option<Range<usize>> {
        let start_field = self.find_field(key, spec.start.field)?;
        let start = start_field.start + spec.start.byte - 1;
        if start >= key.len() {
            return None;
        }
        let end_field = match spec.end.field {
            0 => None,
            field_number if field_number == spec.start.field => Some(start_field),
            field_number => self.find_field(key, field_number),
        };
        let end = match end_field {
            None => key.len(),
            Some(field) if spec.end.byte == 0 => field.end,
            Some(field) => field.start + spec.end.byte,
        };
        Some(start..end.min(key.len()))
    }

    /// The byte range that Hadoop computes for a field.
    ///
    /// Hadoop advances by one byte at each separator, and then adds the separator's whole length. So each separator of
    /// several bytes shifts the fields that follow it.
    #[inline(always)]
    fn find_field(&self, key: Text, field_number: usize) -> Option<Range<usize>> {
        let mut start = 0;
        let mut shift = 0;
        for _ in 1..field_number {
            start += find_separator(key.skip(start), &self.separator)? + 1;
            shift += self.separator.len() - 1;
        }
        let end = find_separator(key.skip(start), &self.separator).map_or(key.len(), |length| start + length);
        Some(start + shift..end + shift)
    }

    /// Records whether `key` has all selected fields, for [`Self::report_missing_field`].
    #[inline(always)]
    pub fn observe_key(&self, key: Text) {
        if !self.has_seen_max_field.load(Ordering::Relaxed) && self.find_field(key, self.max_field_number).is_some() {
            self.has_seen_max_field.store(true, Ordering::Relaxed);
        }
    }

    /// Prints a note if no observed key had all selected fields. That usually means that the field is in the value.
    pub fn report_missing_field(&self) {
        if !self.has_seen_max_field.load(Ordering::Relaxed) {
            note(format_args!(
                "{} selects field {}, which no key has; check stream.num.map.output.key.fields and {FIELD_SEPARATOR}",
                self.setting_name, self.max_field_number
            ));
        }
    }
}
