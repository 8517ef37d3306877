//! [`NgramFilter`]: removes stop words, and joins the remaining words of a line into n-grams.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;

use foldhash::HashSet;

use crate::{Buffer, Text};

/// One thread's filter. Clones share the set of stop words.
#[derive(Clone)]
pub struct NgramFilter {
    stop_words: Arc<HashSet<Box<[u8]>>>,
    ngram_size: usize,
    /// The accepted words of the current line, each preceded by a space.
    line_words: Buffer,
    /// The offsets in `line_words` of the words that the next n-gram starts with.
    word_offsets: VecDeque<usize>,
}

impl NgramFilter {
    /// `stop_words` is a whitespace-delimited list. With an `ngram_size` of 1, each word is an n-gram.
    pub fn new(stop_words: Text, ngram_size: NonZeroUsize) -> Self {
        let stop_words = stop_words.tokens(*b" \t\x0c\n").map(|word| word.trim().bytes().into()).collect();
        Self {
            stop_words: Arc::new(stop_words),
            ngram_size: ngram_size.get(),
            line_words: Buffer::default(),
            word_offsets: VecDeque::new(),
        }
    }

    /// Discards the words of the previous line, because n-grams do not span lines.
    pub fn start_line(&mut self) {
        self.line_words.clear();
        self.word_offsets.clear();
    }

    /// Returns the n-gram that ends with `word`, unless `word` is a stop word or the line has too few words so far.
    #[inline]
    pub fn push_word<'a>(&'a mut self, word: Text<'a>) -> Option<Text<'a>> {
        if self.stop_words.contains(word.bytes()) {
            return None;
        }
        if self.ngram_size == 1 {
            return Some(word);
        }
        self.line_words.push_byte(b' ');
        self.word_offsets.push_back(self.line_words.len());
        self.line_words.push(word);
        if self.word_offsets.len() < self.ngram_size {
            return None;
        }
        let ngram_start = self.word_offsets.pop_front()?;
        Some(self.line_words.text().skip(ngram_start))
    }
}
