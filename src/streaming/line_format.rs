//! [`LineFormat`]: how a line that a program prints or reads represents a key and a value.

use anyhow::Result;
use memchr::memmem;

use super::configuration::create_unsupported_setting_error;
use crate::hadoop::job_conf::JobConf;
use crate::text::Text;
use crate::text::buffer::Buffer;

/// How Java prints the missing value of a `keyonlytext` record. A reducer can receive this text.
const NULL_VALUE: &str = "(null)";

#[derive(Clone)]
pub struct LineFormat {
    /// Whether the whole line is the key, which is Hadoop's `keyonlytext`.
    pub is_key_only: bool,
    separator: Buffer,
    /// The key ends at this occurrence of `separator`.
    key_field_count: u64,
}

impl LineFormat {
    /// The format of `stream`, which is `map.output`, `reduce.input` or `reduce.output`.
    pub fn for_stream(conf: &JobConf, stream: &str) -> Result<Self> {
        let name = format!("stream.{stream}");
        let identifier = conf.get(&name).unwrap_or_default().to_lowercase();
        if let "rawbytes" | "typedbytes" = &*identifier {
            return Err(create_unsupported_setting_error(conf, &name, "use text or keyonlytext"));
        }
        Ok(Self {
            is_key_only: identifier == "keyonlytext",
            key_field_count: conf.get_integer(&format!("stream.num.{stream}.key.fields"), 1)?.max(1),
            ..Self::with_separator(conf.get_separator(&format!("{name}.field.separator")))
        })
    }

    /// The format of the part files, for records that were parsed with `source_format`.
    pub fn for_part_files(conf: &JobConf, source_format: &Self) -> Self {
        let separator = conf.get_separator("mapreduce.output.textoutputformat.separator");
        Self { is_key_only: source_format.is_key_only, ..Self::with_separator(separator) }
    }

    /// The format in which the key ends at the first `separator`.
    pub fn with_separator(separator: &[u8]) -> Self {
        let mut format = Self { is_key_only: false, separator: Buffer::default(), key_field_count: 1 };
        format.separator.push(separator);
        format
    }

    /// Returns the key and the value of `line`. A line with too few separators is a key with an empty value.
    #[inline(always)]
    pub fn split_line<'a>(&self, line: Text<'a>) -> (Text<'a>, Text<'a>) {
        if self.is_key_only {
            return (line, NULL_VALUE.into());
        }
        let mut value_start = 0;
        for _ in 0..self.key_field_count {
            let Some(field_length) = find_separator(line.skip(value_start), &self.separator) else {
                return (line, Text::default());
            };
            value_start += field_length + self.separator.len();
        }
        (line.slice(0..value_start - self.separator.len()), line.skip(value_start))
    }

    /// Appends the part of a line that follows its key: the separator, `value` and a line feed.
    #[inline(always)]
    pub fn write_value(&self, value: Text, output: &mut Buffer) {
        if !self.is_key_only {
            output.push(self.separator.text()).push(value);
        }
        output.push_byte(b'\n');
    }
}

/// The offset of the first `separator` in `text`.
#[inline(always)]
pub fn find_separator(text: Text, separator: &[u8]) -> Option<usize> {
    match *separator {
        [byte] => text.find([byte]),
        _ => memmem::find(&text, separator),
    }
}
