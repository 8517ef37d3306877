//! The columns of `--by`, and the order-preserving key that they form.

use crate::table::batch::Batch;
use crate::table::expression::Column;
use crate::table::value::{Conversion, Value};
use crate::{Buffer, Order, Text};

/// What the suffix of a `--by` column specifies.
#[derive(Clone, Copy)]
pub struct SortOptions {
    /// `None` compares bytes.
    conversion: Option<Conversion>,
    order: Order,
}

/// Splits an item of `--by` into the column and its suffix: a type (`n`, `d` or `t`), `r`, or both.
pub fn parse_suffix(item: &str) -> (&str, SortOptions) {
    let default_options = SortOptions { conversion: Some(Conversion::Any), order: Order::Ascending };
    let Some((column, suffix)) = item.rsplit_once(':') else { return (item, default_options) };
    let (type_letter, order) = match suffix.strip_suffix('r').or(suffix.strip_prefix('r')) {
        Some(type_letter) => (type_letter, Order::Descending),
        None => (suffix, Order::Ascending),
    };
    let conversion = match type_letter {
        "n" => Some(Conversion::Number),
        "d" => Some(Conversion::Date),
        "t" => None,
        "" if !suffix.is_empty() => Some(Conversion::Any),
        _ => return (item, default_options),
    };
    (column, SortOptions { conversion, order })
}

/// The key is one self-delimiting field for each column, so the row can follow it.
pub struct SortKey {
    pub columns: Vec<(Column, SortOptions)>,
}

impl SortKey {
    /// The values of each column.
    pub fn extract<'a>(&self, batch: Batch<'a>) -> Vec<&'a [Value<'a>]> {
        let extract_column = |(column, options): &(Column, SortOptions)| match options.conversion {
            Some(conversion) => column.get_values(batch, conversion),
            None => {
                let values = column.get_texts(batch).iter().map(|text| text.map_or(Value::Null, Value::Text));
                &*batch.get_arena().alloc_slice_fill_iter(values)
            }
        };
        self.columns.iter().map(extract_column).collect()
    }

    /// Appends the key of the row at `row_index` in the `values` that [`SortKey::extract`] returned.
    #[inline(always)]
    pub fn encode(&self, values: &[&[Value]], row_index: usize, out: &mut Buffer) {
        for ((_, options), column_values) in self.columns.iter().zip(values) {
            column_values[row_index].encode_sort_key(options.order, out);
        }
    }

    /// What follows the key at the start of `text`.
    #[inline(always)]
    pub fn skip<'a>(&self, text: Text<'a>) -> Text<'a> {
        self.columns.iter().fold(text, |remainder, (_, options)| options.order.skip_value(remainder))
    }
}
