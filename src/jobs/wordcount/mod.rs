//! `wordcount`: the frequency of each word or n-gram.

mod dictionary;
mod ngram_filter;
mod script;
mod tokenizer;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::{
    Buffer, Chain, Emitter, Facts, Lines, MAP_OPTIONS, Needs, Output, Parting, Program, REDUCE_OPTIONS, Result, Steps,
    Text, fault, quote_for_display,
};
use dictionary::Dictionary;
use ngram_filter::NgramFilter;
use tokenizer::WordTokenizer;

/// Counts words, and prints `word<TAB>count`
#[derive(clap::Args)]
// `wordcount-reduce` sets `HAS_MAPPER` to false, so that it does not link several megabytes of dictionaries.
pub struct WordCount<const HAS_MAPPER: bool = true> {
    /// Convert letters to lower case, in any script
    #[arg(long, help_heading = MAP_OPTIONS)]
    lowercase: bool,

    /// Drop punctuation: segment Chinese with jieba, and other text by Unicode's word boundaries
    #[arg(long, help_heading = MAP_OPTIONS)]
    words: bool,

    /// Add the words of this jieba user dictionary to --words
    #[arg(long, value_name = "FILE", requires = "words", help_heading = MAP_OPTIONS)]
    dictionary: Option<PathBuf>,

    /// Ignore the words that this file lists
    #[arg(long, value_name = "FILE", help_heading = MAP_OPTIONS)]
    stop_words: Option<PathBuf>,

    /// Count sequences of N consecutive words within a line
    #[arg(long, value_name = "N", default_value = "1", hide_default_value = true, help_heading = MAP_OPTIONS)]
    ngrams: NonZeroUsize,

    /// Count each file separately, and print `word<TAB>file<TAB>count`, as for an inverted index
    #[arg(long, help_heading = MAP_OPTIONS)]
    per_file: bool,

    /// Print only the N most frequent words, most frequent first
    #[arg(long, value_name = "N", help_heading = REDUCE_OPTIONS)]
    top: Option<u64>,
}

impl<const HAS_MAPPER: bool> Program for WordCount<HAS_MAPPER> {
    const EXAMPLE: &str = "--words --lowercase --top 10";
    const ELSEWHERE: &[(&str, &str)] = &[
        (
            "--by --key --column --field -f --csv --delimiter",
            "to count the values of a column, use `aggregate --by COLS --count`",
        ),
        ("--sort --limit --head -n", "for the most frequent words first, pass --top N"),
    ];

    fn needs(&self) -> Result<Needs> {
        if self.per_file && self.top.is_some() {
            let hint = "for the top N words of each file, pass the result to `sort --per 2 --by 3:nr --top N`";
            bail!(fault("--top cannot be combined with --per-file", hint));
        }
        let side_files = self.dictionary.iter().chain(&self.stop_words).filter(|_| HAS_MAPPER).cloned().collect();
        Ok(Needs { side_files, file_names: self.per_file, ..Needs::default() })
    }

    fn steps(&self, facts: &Facts) -> Result<Steps<'_>> {
        let counts = if !HAS_MAPPER {
            Steps::map(|_, _| bail!("this executable has no mapper"))
        } else if self.words || self.stop_words.is_some() || self.ngrams.get() > 1 || self.per_file {
            self.map_terms(facts)?
        } else {
            self.map_words()
        };
        if self.top.is_some() {
            return Ok(self.select_top(counts));
        }
        let steps = counts.reduce(|key, &count, out| {
            self.check_lowercase(key)?;
            write_row(key, count, out)
        });
        // The key of `--per-file` contains a tab, which a record escapes and a row does not.
        Ok(if self.per_file { steps } else { steps.rows_are_records() })
    }
}

impl<const HAS_MAPPER: bool> WordCount<HAS_MAPPER> {
    /// The default mapper, which emits each whitespace-delimited word.
    fn map_words(&self) -> Chain<'_, u64> {
        let mut lowercase_line = Buffer::default();
        Steps::map::<u64>(move |lines, out| {
            // Splitting the entire block avoids a mispredicted branch at the end of each line.
            if !self.lowercase && !needs_line_processing(&lines) {
                for word in lines.get_block().tokens(*b" \t\x0c\n\r") {
                    out.emit(word, &1);
                }
                return Ok(());
            }
            lines.each(|line| {
                let line = if self.lowercase { line.lowercase(&mut lowercase_line)? } else { line };
                for word in line.words() {
                    out.emit(word, &1);
                }
                Ok(())
            })
        })
    }

    /// The mapper for `--words`, `--stop-words`, `--ngrams` and `--per-file`. A term is a word or an n-gram.
    fn map_terms(&self, facts: &Facts) -> Result<Chain<'_, u64>> {
        let tokenizer = if self.words { Some(WordTokenizer::new(self.load_dictionary(facts)?)) } else { None };
        let mut filter = self.create_filter(facts)?;
        let mut lowercase_line = Buffer::default();
        Ok(Steps::map::<u64>(move |lines, out| {
            let file_name = if self.per_file { Some(get_file_name(&lines)?) } else { None };
            lines.each(|line| {
                let line = if self.lowercase { line.lowercase(&mut lowercase_line)? } else { line };
                filter.start_line();
                let count_word = |word| {
                    if let Some(term) = filter.push_word(word) {
                        emit_term(term, file_name, out);
                    }
                };
                match &tokenizer {
                    Some(tokenizer) => tokenizer.for_each_word(line, count_word)?,
                    None => line.words().for_each(count_word),
                }
                Ok(())
            })
        }))
    }

    fn load_dictionary(&self, facts: &Facts) -> Result<Dictionary> {
        let Some(path) = &self.dictionary else { return Ok(Dictionary::default()) };
        let mut lowercase_content = Buffer::default();
        let content = facts.side_file(path)?;
        // `lowercase` fails if the file is not UTF-8. `parse` then reports the line.
        let content =
            if self.lowercase { content.lowercase(&mut lowercase_content).unwrap_or(content) } else { content };
        Dictionary::parse(content).with_context(|| path.display().to_string())
    }

    fn create_filter(&self, facts: &Facts) -> Result<NgramFilter> {
        let Some(path) = &self.stop_words else { return Ok(NgramFilter::new(Text::default(), self.ngrams)) };
        let stop_words = facts.side_file(path)?;
        // These options require UTF-8 input, which stop words in another encoding would never match.
        if (self.lowercase || self.words) && stop_words.utf8().is_err() {
            bail!(fault(format!("{}: the stop words are not UTF-8", path.display()), "save the file as UTF-8"));
        }
        let mut lowercase_words = Buffer::default();
        let stop_words = if self.lowercase { stop_words.lowercase(&mut lowercase_words)? } else { stop_words };
        Ok(NgramFilter::new(stop_words, self.ngrams))
    }

    /// Fails if the reducer has `--lowercase`, and `key` shows that its mapper did not. Plain records carry no options.
    fn check_lowercase(&self, key: Text) -> Result<()> {
        if HAS_MAPPER || !self.lowercase {
            return Ok(());
        }
        // The file name of `--per-file` follows a tab, and keeps its case.
        let term = &key[..key.find(*b"\t").unwrap_or(key.len())];
        if String::from_utf8_lossy(term).chars().any(|letter| letter.to_lowercase().ne([letter])) {
            let message =
                format!("--lowercase was given only to the reducer, which received {}", quote_for_display(term));
            bail!(fault(message, "give the mapper and the reducer the same options"));
        }
        Ok(())
    }

    /// Adds a step that sorts all words under one key by descending count, and keeps the first `--top`.
    fn select_top<'a>(&'a self, counts: Chain<'a, u64>) -> Steps<'a> {
        let mut value = Buffer::default();
        let ranking = counts.then(move |word, count, out: &mut Emitter<[u8]>| {
            self.check_lowercase(word)?;
            // Values are sorted in byte order, so the inverted big-endian count puts the largest first.
            out.emit("", value.clear().push(&(!count).to_be_bytes()).push(word).text());
            Ok(())
        });
        ranking.keep_first(self.top).parted(Parting::First).reduce(|_, values, out| {
            values.each(|value| {
                let inverted_count = value.first_chunk().context("the value does not start with a count")?;
                write_row(value.skip(inverted_count.len()), !u64::from_be_bytes(*inverted_count), out)
            })
        })
    }
}

/// Whether [`Lines::each`] could remove a byte-order mark from one of `lines`, or reject one.
fn needs_line_processing(lines: &Lines) -> bool {
    lines.has_decode_errors() || memchr::memmem::find(&lines.get_block(), "\u{feff}".as_bytes()).is_some()
}

/// Returns the name that `--per-file` prints for `lines`.
fn get_file_name<'a>(lines: &Lines<'a>) -> Result<Text<'a>> {
    let file_name = Text::from(lines.source().file_name());
    if file_name.find(*b"\t\n\r").is_some() {
        let message = format!("the file name {} contains a tab or a line break", quote_for_display(&file_name));
        bail!(fault(message, "rename the file: --per-file prints its name as one field"));
    }
    Ok(file_name)
}

fn emit_term(term: Text, file_name: Option<Text>, out: &mut Emitter<u64>) {
    match file_name {
        None => out.emit(term, &1),
        // A term contains no tab, so the key is already the first two fields of its row.
        Some(file_name) => out.emit_with(|key| _ = key.push(term).push_byte(b'\t').push(file_name), &1),
    }
}

#[inline]
fn write_row(key: Text, count: u64, out: &mut Output) -> Result<()> {
    out.push(key).push_byte(b'\t').push_number(count);
    out.end_row()
}
