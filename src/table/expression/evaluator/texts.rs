//! Evaluates the plans whose result is text. A NULL argument gives NULL.

use super::{Evaluator, Texts, compute_rows, map_column};
use crate::table::batch::Batch;
use crate::table::expression::file_functions::find_partition_value;
use crate::table::expression::plan::TextPlan;
use crate::table::expression::text_functions::{
    DateFormatter, TextBuilder, copy_with_padding, extract_group, get_split_part, get_substring,
};
use crate::table::value::{Conversion, Value};
use crate::text::Text;

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn compute_texts(&self, plan: &TextPlan, batch: Batch<'a>) -> Texts<'a> {
        match plan {
            TextPlan::Literal(text) => repeat_text(Some(text.as_bytes()), batch),
            TextPlan::Concatenate(left, right) => {
                let left_texts = self.evaluate_texts(left, batch);
                let right_texts = self.evaluate_texts(right, batch);
                compute_texts_by_row(batch, |row_index| {
                    Some(create_builder(batch, row_index).concatenate(left_texts[row_index]?, right_texts[row_index]?))
                })
            }
            TextPlan::Function(function, argument) => {
                let texts = self.evaluate_texts(argument, batch);
                compute_texts_by_row(batch, |row_index| Some(function.apply(texts[row_index]?, batch.get_arena())))
            }
            TextPlan::Substring { text, start, length } => {
                let texts = self.evaluate_texts(text, batch);
                let starts = self.evaluate_integers(start, "the start of substr", batch);
                let lengths = self.evaluate_integers(length, "the length of substr", batch);
                compute_texts_by_row(batch, |row_index| {
                    Some(get_substring(texts[row_index]?, starts[row_index]?, lengths[row_index]?))
                })
            }
            TextPlan::Replace { text, pattern, replacement } => {
                let texts = self.evaluate_texts(text, batch);
                let patterns = self.evaluate_texts(pattern, batch);
                let replacements = self.evaluate_texts(replacement, batch);
                let mut scratch = Vec::new();
                compute_texts_by_row(batch, |row_index| {
                    let builder = create_builder(batch, row_index);
                    Some(builder.replace(
                        texts[row_index]?,
                        patterns[row_index]?,
                        replacements[row_index]?,
                        &mut scratch,
                    ))
                })
            }
            TextPlan::SplitPart { text, delimiter, part_number } => {
                let texts = self.evaluate_texts(text, batch);
                let delimiters = self.evaluate_texts(delimiter, batch);
                let part_numbers = self.evaluate_integers(part_number, "the part number of split_part", batch);
                compute_texts_by_row(batch, |row_index| {
                    Some(Ok(get_split_part(texts[row_index]?, delimiters[row_index]?, part_numbers[row_index]?)))
                })
            }
            TextPlan::RegexExtract { text, regex, group_index } => {
                let mut locations = regex.capture_locations();
                let texts = self.evaluate_texts(text, batch);
                map_column(batch, texts, |text| Some(extract_group(text?, regex, *group_index, &mut locations)))
            }
            TextPlan::FormatDate(date, formatter) => {
                format_dates(self.evaluate_values(date, batch, Conversion::Date), formatter, batch)
            }
            TextPlan::FileName => repeat_text(Some(batch.get_source().file_name()), batch),
            TextPlan::Partition(key) => {
                let find_value = || find_partition_value(batch.get_source().name(), key);
                match find_value() {
                    Ok(value) => repeat_text(value.as_deref(), batch),
                    // Each row needs an error of its own.
                    Err(_) => compute_rows(batch, |_| find_value().map(|_| None)),
                }
            }
        }
    }
}

/// Not inlined, as its cache would enlarge every stack frame of the recursive evaluation.
#[inline(never)]
fn format_dates<'a>(dates: &[Value], formatter: &DateFormatter, batch: Batch<'a>) -> Texts<'a> {
    let mut format_date = formatter.create_caching_function(batch.get_arena());
    compute_rows(batch, |row_index| match dates[row_index] {
        Value::Date(date) => format_date(date).map(Some),
        _ => Ok(None),
    })
}

fn repeat_text<'a>(bytes: Option<&[u8]>, batch: Batch<'a>) -> Texts<'a> {
    let text = bytes.map(|bytes| copy_with_padding(bytes, batch.get_arena()));
    batch.get_arena().alloc_slice_fill_copy(batch.len(), text)
}

/// `compute` returns `None` for a row in which an argument is NULL.
#[inline(always)]
fn compute_texts_by_row<'a>(
    batch: Batch<'a>,
    mut compute: impl FnMut(usize) -> Option<anyhow::Result<Text<'a>>>,
) -> Texts<'a> {
    compute_rows(batch, |row_index| compute(row_index).transpose())
}

fn create_builder(batch: Batch<'_>, row_index: usize) -> TextBuilder<'_> {
    TextBuilder { arena: batch.get_arena(), row_length: batch.get_row(row_index).text().len() }
}
