//! Parses and compares setting values by the rules of Hadoop's `Configuration`.

/// A typed value. The type determines which texts are equal to it.
#[derive(Clone, Copy)]
pub enum SettingValue {
    Boolean(bool),
    Integer(i64),
    /// A Java class name, compared after trimming.
    Class(&'static str),
    /// Compared exactly.
    Text(&'static str),
    /// No text is equal to this: the setting must be absent.
    Unset,
}

impl SettingValue {
    /// Whether Hadoop reads `text` as this value, for a setting that has this value as its default.
    pub fn matches(self, text: &str) -> bool {
        match self {
            Self::Boolean(value) => parse_boolean(text).is_none_or(|parsed| parsed == value),
            Self::Integer(value) => parse_integer(text) == Some(value),
            Self::Class(name) => trim_value(text) == name,
            Self::Text(value) => text == value,
            Self::Unset => false,
        }
    }

    /// The text for `-D`. There is none for [`Self::Unset`]: `-D NAME=` does not remove a node's own setting.
    pub fn to_text(self) -> Option<String> {
        match self {
            Self::Boolean(value) => Some(value.to_string()),
            Self::Integer(value) => Some(value.to_string()),
            Self::Class(text) | Self::Text(text) => Some(text.to_owned()),
            Self::Unset => None,
        }
    }
}

/// Java's `String.trim`.
pub fn trim_value(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

pub fn parse_boolean(text: &str) -> Option<bool> {
    trim_value(text).to_ascii_lowercase().parse().ok()
}

pub fn parse_integer(text: &str) -> Option<i64> {
    let text = trim_value(text).to_ascii_lowercase();
    match text.split_once("0x") {
        Some((sign @ ("" | "-"), digits)) => i64::from_str_radix(&format!("{sign}{digits}"), 16).ok(),
        _ => text.parse().ok(),
    }
}
