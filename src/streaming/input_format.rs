//! [`InputFormat`]: the supported classes of `-inputformat`, and the keys that they produce.

use anyhow::{Result, bail};

use crate::hadoop::job_conf::JobConf;
use crate::util::error::fault;

const KEY_VALUE_SEPARATOR: &str = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";

/// Each format reads lines. Except in `KeyValueText`, a record's key is the line's byte offset, and its value the line.
#[derive(Clone, Copy, PartialEq)]
pub enum InputFormat {
    Text,
    /// The key ends at the line's first `separator`.
    KeyValueText {
        separator: u8,
    },
    /// A split may contain several files.
    CombineText,
    /// A split contains a fixed number of lines.
    NLine,
}

/// The Java type of a key, which determines its default order and hash function.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyType {
    Text,
    /// A `LongWritable` that holds a line's byte offset, which is written in decimal here.
    Offset,
}

impl KeyType {
    pub fn get_class_name(self) -> &'static str {
        match self {
            Self::Text => "org.apache.hadoop.io.Text",
            Self::Offset => "org.apache.hadoop.io.LongWritable",
        }
    }
}

impl InputFormat {
    pub fn from_class_name(class_name: &str, conf: &JobConf) -> Result<Self> {
        // Hadoop uses the low byte of the separator's first UTF-16 code unit.
        let first_code_unit = conf.get(KEY_VALUE_SEPARATOR).and_then(|separator| separator.encode_utf16().next());
        let key_value_text = Self::KeyValueText { separator: first_code_unit.map_or(b'\t', |unit| unit as u8) };
        let formats = [Self::Text, key_value_text, Self::CombineText, Self::NLine];
        match class_name {
            // Hadoop accepts only these two without their package.
            "TextInputFormat" => Ok(Self::Text),
            "KeyValueTextInputFormat" => Ok(key_value_text),
            _ if let Some(format) = formats.into_iter().find(|format| format.get_class_name() == class_name) => {
                Ok(format)
            }
            _ => {
                let hint = format!("use one of {}", formats.map(Self::get_class_name).join(", "));
                bail!(fault(format!("-inputformat {class_name} is not supported"), hint))
            }
        }
    }

    pub fn get_class_name(self) -> &'static str {
        match self {
            Self::Text => "org.apache.hadoop.mapred.TextInputFormat",
            Self::KeyValueText { .. } => "org.apache.hadoop.mapred.KeyValueTextInputFormat",
            Self::CombineText => "org.apache.hadoop.mapred.lib.CombineTextInputFormat",
            Self::NLine => "org.apache.hadoop.mapred.lib.NLineInputFormat",
        }
    }

    pub fn get_key_type(self) -> KeyType {
        match self {
            Self::KeyValueText { .. } => KeyType::Text,
            Self::Text | Self::CombineText | Self::NLine => KeyType::Offset,
        }
    }

    /// A separator that never occurs in a key of this format.
    pub fn get_key_terminator(self) -> u8 {
        match self {
            Self::KeyValueText { separator } => separator,
            Self::Text | Self::CombineText | Self::NLine => b'\t',
        }
    }
}
