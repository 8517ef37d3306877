//! Writes the result row of a group.

use anyhow::ensure;

use super::accumulator::{Accumulator, Statistic};
use super::distinct::DistinctValues;
use super::functions::Function;
use super::group_state::{GroupState, describe_options_mismatch};
use super::percentile::GroupNumbers;
use super::plan::{Plan, ResultColumn};
use crate::table::group_key::write_group_key;
use crate::table::value::Decimal;
use crate::table::writer::push_escaped;
use crate::{Buffer, Output, Result, RowWriter, Style, Text};

/// `distinct_values` has an element for each text column, and `numbers` for each numeric column. Both are empty unless
/// the plan needs individual values.
#[inline]
pub fn write_group(
    plan: &Plan,
    key: Text,
    state: &GroupState,
    distinct_values: &[DistinctValues],
    numbers: &[GroupNumbers],
    out: &mut Output,
) -> Result<()> {
    let mut row = plan.style.start_row();
    if !plan.group_columns.is_empty() || !key.is_empty() {
        write_group_key(key, plan.has_empty_strings, &mut row, out)?;
    }
    let fits_plan =
        row.field_count() == plan.group_columns.len() && state.accumulators.len() == plan.numeric_columns.len();
    ensure!(fits_plan, describe_options_mismatch());

    for &ResultColumn { ref function, input_index } in &plan.result_columns {
        let get_accumulator = || &state.accumulators[input_index];
        let compute_percentile = |percent| numbers[input_index].compute_percentile(percent, get_accumulator());
        match function {
            Function::Count => write_count(state.row_count, &mut row, out),
            Function::Sum => write_statistic(get_accumulator(), Statistic::Sum, &plan.style, &mut row, out),
            Function::Min => write_statistic(get_accumulator(), Statistic::Min, &plan.style, &mut row, out),
            Function::Max => write_statistic(get_accumulator(), Statistic::Max, &plan.style, &mut row, out),
            Function::Mean => write_decimal(get_accumulator().compute_mean(), &mut row, out),
            Function::Median => {
                write_decimal(compute_percentile(&Decimal::Small { mantissa: 50, scale: 0 })?, &mut row, out)
            }
            Function::Percentile(percent) => write_decimal(compute_percentile(percent)?, &mut row, out),
            Function::Distinct => write_count(distinct_values[input_index].count, &mut row, out),
            Function::List => write_list(&distinct_values[input_index], &mut row, out),
        }?;
    }
    row.finish(out)?;
    out.end_row()
}

#[inline]
fn write_count(count: u64, row: &mut RowWriter, out: &mut Buffer) -> Result<()> {
    row.write_number(out, |out| _ = out.push_number(count))
}

#[inline]
fn write_statistic(
    accumulator: &Accumulator,
    statistic: Statistic,
    style: &Style,
    row: &mut RowWriter,
    out: &mut Buffer,
) -> Result<()> {
    if accumulator.count == 0 {
        row.write_null(out);
        return Ok(());
    }
    let Some(dates) = accumulator.get_date_range() else {
        return row.write_number(out, |out| accumulator.write_statistic(statistic, out));
    };
    let date = match statistic {
        Statistic::Min => dates.min,
        Statistic::Max => dates.max,
        Statistic::Sum => return Err(describe_options_mismatch()),
    };
    let mut text = Buffer::default();
    date.write(if style.is_space_delimited() { b'T' } else { b' ' }, &mut text);
    row.write_field(text.text(), out)
}

fn write_decimal(number: Option<Decimal>, row: &mut RowWriter, out: &mut Buffer) -> Result<()> {
    let Some(number) = number else {
        row.write_null(out);
        return Ok(());
    };
    row.write_number(out, |out| number.write(out))
}

/// A list may exceed memory, so it is flushed after each value.
fn write_list(values: &DistinctValues, row: &mut RowWriter, out: &mut Output) -> Result<()> {
    let list = values.list.as_ref().expect("the column is listed");
    match values.count {
        0 => row.write_null(out),
        1 => list.each(|value| row.write_field(value, out))?,
        _ => {
            let quote = if values.needs_quotes { "\"" } else { "" };
            row.start_raw_field(out).push(quote);
            let mut separator = "";
            list.each(|value| {
                out.push(separator);
                separator = ",";
                if values.needs_quotes {
                    push_escaped(value, out)
                } else {
                    _ = out.push(value)
                }
                out.pass_on()
            })?;
            out.push(quote);
        }
    }
    Ok(())
}
