//! [`Dictionary`]: jieba's built-in dictionary, plus the user's.

use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use foldhash::HashSet;
use jieba_rs::Jieba;

use super::script::is_han;
use crate::{Text, fault, note, quote_for_display};

/// jieba's own frequencies add up to 60 million, so a word with this frequency always wins, and no sum overflows.
const MAX_FREQUENCY: usize = u32::MAX as usize;
/// The characters other than Han, ASCII letters and digits that jieba accepts in a word.
const WORD_SYMBOLS: &str = "+#&._%-";

struct UserWord {
    word: String,
    frequency: Option<usize>,
}

/// The default has no user words.
#[derive(Default)]
pub struct Dictionary {
    user_words: Vec<UserWord>,
    /// The user words that have no Han character, such as `Node.js`.
    non_han_words: HashSet<String>,
    jieba: OnceLock<Jieba>,
}

impl Dictionary {
    /// Parses a user dictionary in jieba's format. Each line has a word, an optional frequency and an optional tag.
    pub fn parse(content: Text) -> Result<Self> {
        let mut dictionary = Self::default();
        for (line_number, line) in (1..).zip(content.split([b'\n'])) {
            dictionary.add_entry(line.trim()).with_context(|| format!("line {line_number} of the dictionary"))?;
        }
        Ok(dictionary)
    }

    fn add_entry(&mut self, line: Text) -> Result<()> {
        if line.is_empty() {
            return Ok(());
        }
        let Ok(line) = line.utf8() else { bail!(fault("it is not UTF-8", "save the dictionary as UTF-8")) };
        let (remainder, _tag) = split_last_field(line, u8::is_ascii_alphabetic);
        let (word, frequency) = split_last_field(remainder, u8::is_ascii_digit);
        // jieba's sample dictionary has "Edu Trust认证 2000", so a phrase that starts with a letter is not an error.
        if word.contains(char::is_whitespace) && !word.starts_with(|first: char| first.is_ascii_alphabetic()) {
            let message = format!("{} is not an entry", quote_for_display(line.as_bytes()));
            bail!(fault(message, "write one word, then optionally a frequency and a tag, as in \"云计算 5 n\""));
        }
        if !word.chars().all(is_word_character) {
            let word = quote_for_display(word.as_bytes());
            note(format_args!(
                "the dictionary's {word} never matches: jieba's words contain only Han, A-Z, 0-9 and {WORD_SYMBOLS}"
            ));
            return Ok(());
        }
        if !word.contains(is_han) {
            self.non_han_words.insert(word.to_owned());
        }
        let frequency = frequency.map(|digits| digits.parse().unwrap_or(usize::MAX).min(MAX_FREQUENCY));
        self.user_words.push(UserWord { word: word.to_owned(), frequency });
        Ok(())
    }

    /// Returns the segmenter. The first call loads the built-in dictionary, so input without Chinese never pays for it.
    pub fn get_jieba(&self) -> &Jieba {
        self.jieba.get_or_init(|| {
            let mut jieba = Jieba::new();
            for UserWord { word, frequency } in &self.user_words {
                jieba.add_word(word, *frequency, None);
            }
            jieba
        })
    }

    /// Whether the user dictionary contains `word`, which has no Han character.
    pub fn contains_non_han_word(&self, word: &str) -> bool {
        self.non_han_words.contains(word)
    }
}

fn is_word_character(character: char) -> bool {
    is_han(character) || character.is_ascii_alphanumeric() || WORD_SYMBOLS.contains(character)
}

/// Splits the last of several whitespace-delimited fields off `line`, if all its bytes satisfy `predicate`.
fn split_last_field(line: &str, predicate: fn(&u8) -> bool) -> (&str, Option<&str>) {
    match line.rsplit_once(char::is_whitespace) {
        Some((remainder, field)) if field.as_bytes().iter().all(predicate) => (remainder.trim_end(), Some(field)),
        _ => (line, None),
    }
}
