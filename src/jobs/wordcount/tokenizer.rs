//! [`WordTokenizer`]: the word segmentation of `--words`.
//!
//! jieba segments a Chinese line. Text in other scripts, also within such a line, is segmented at Unicode's word
//! boundaries (UAX #29), so `don't` is one word in every line.

use std::sync::Arc;

use anyhow::Result;
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};

use super::dictionary::Dictionary;
use super::script::{is_chinese, is_cjk_punctuation, is_han};
use crate::Text;

/// The most bytes that jieba segments in one call. It allocates about twenty times the size of its input.
const MAX_CHUNK_BYTES: usize = 8 << 10;
/// The symbols that jieba keeps in tokens such as `C++`, `C#`, `AT&T` and `5%`, and that Unicode's rules drop.
const TOKEN_SYMBOLS: [char; 4] = ['+', '#', '&', '%'];

/// Splits lines into words. Clones share one dictionary.
#[derive(Clone)]
pub struct WordTokenizer {
    unicode_segmenter: WordSegmenterBorrowed<'static>,
    dictionary: Arc<Dictionary>,
}

impl WordTokenizer {
    pub fn new(dictionary: Dictionary) -> Self {
        Self { unicode_segmenter: WordSegmenter::new_dictionary(Default::default()), dictionary: Arc::new(dictionary) }
    }

    /// Calls `visit` with each word of `line`, in order. If `line` is not UTF-8, it fails before the first call.
    pub fn for_each_word<'a>(&self, line: Text<'a>, mut visit: impl FnMut(Text<'a>)) -> Result<()> {
        if !line.is_ascii()
            && let text = line.utf8()?
            && is_chinese(text)
        {
            self.segment_chinese(line, text, &mut visit);
        } else {
            self.segment_by_unicode_rules(line, &mut visit);
        }
        Ok(())
    }

    /// `text` is `line` as a string. Words are slices of `line`, which keeps its padding.
    fn segment_chinese<'a>(&self, line: Text<'a>, text: &str, visit: &mut impl FnMut(Text<'a>)) {
        let jieba = self.dictionary.get_jieba();
        // The tokens in `pending_start..offset` are not jieba's words, and have not been segmented by Unicode's rules.
        let mut pending_start = 0;
        let mut offset = 0;
        while offset < text.len() {
            let chunk_end = text.floor_char_boundary(offset + MAX_CHUNK_BYTES);
            let mut tokens = jieba.cut(&text[offset..chunk_end], true);
            if chunk_end < text.len() {
                // The next chunk can change the tokens after the last space or punctuation, so it includes them again.
                let boundary_index =
                    tokens.iter().rposition(|token| token.word == " " || token.word.starts_with(is_cjk_punctuation));
                tokens.truncate(boundary_index.unwrap_or(tokens.len() * 7 / 8) + 1);
            }
            for token in tokens {
                let token_range = offset..offset + token.word.len();
                offset = token_range.end;
                let is_word = self.is_jieba_word(token.word);
                if is_word || token.word.starts_with(is_cjk_punctuation) {
                    if pending_start < token_range.start {
                        self.segment_by_unicode_rules(line.slice(pending_start..token_range.start), visit);
                    }
                    pending_start = token_range.end;
                }
                if is_word {
                    visit(line.slice(token_range));
                }
            }
        }
        self.segment_by_unicode_rules(line.skip(pending_start), visit);
    }

    /// Whether one of jieba's tokens is counted unchanged.
    fn is_jieba_word(&self, token: &str) -> bool {
        token.contains(is_han)
            || token.contains(TOKEN_SYMBOLS) && token.bytes().any(|byte| byte.is_ascii_alphanumeric())
            || self.dictionary.contains_non_han_word(token)
    }

    #[inline]
    fn segment_by_unicode_rules<'a>(&self, text: Text<'a>, visit: &mut impl FnMut(Text<'a>)) {
        // No word spans a space, and most tokens are an ASCII word with punctuation around it, which needs no ICU call.
        for token in text.words() {
            let word = trim_punctuation(token);
            if !word.iter().all(u8::is_ascii_alphanumeric) {
                self.segment_with_icu(token, visit);
            } else if !word.is_empty() {
                visit(word);
            }
        }
    }

    fn segment_with_icu<'a>(&self, token: Text<'a>, visit: &mut impl FnMut(Text<'a>)) {
        let text = str::from_utf8(token.bytes()).expect("for_each_word has validated the line");
        let mut start = 0;
        for end in self.unicode_segmenter.segment_str(text) {
            if text[start..end].contains(char::is_alphanumeric) {
                visit(token.slice(start..end));
            }
            start = end;
        }
    }
}

/// Removes leading and trailing ASCII punctuation other than `_`, which is part of a word in Unicode's rules.
#[inline]
fn trim_punctuation(token: Text<'_>) -> Text<'_> {
    let is_punctuation = |byte: &&u8| byte.is_ascii_punctuation() && **byte != b'_';
    let suffix = token.skip(token.iter().take_while(is_punctuation).count());
    let trailing_count = suffix.iter().rev().take_while(is_punctuation).count();
    suffix.slice(0..suffix.len() - trailing_count)
}
