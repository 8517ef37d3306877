//! The steps of a join of any two tables.

use super::options::{JoinOptions, check_key_lengths};
use super::output_schema::OutputSchema;
use super::reducer::{KeyKind, LEFT, RIGHT, join_rows};
use super::side::{Record, Side};
use super::unmatched::UnmatchedKeys;
use crate::{Cells, Facts, Result, Steps, Table, Text};

pub fn build_steps<'a>(options: &JoinOptions, facts: &Facts) -> Result<Steps<'a>> {
    let sides = [Side::new(options, LEFT, facts)?, Side::new(options, RIGHT, facts)?];
    if sides.iter().all(|side| side.width > 0) {
        check_key_lengths(sides[LEFT].key_columns.len(), sides[RIGHT].key_columns.len())?;
    }
    let schema = OutputSchema::new(options, &sides)?;
    let header = schema.format_header(&sides)?;
    let tables = sides.each_ref().map(|side| side.table.clone());
    let join_type = options.kind;

    let mut record = Record::default();
    let records = Table::map_each::<[u8]>(tables.to_vec(), move |side, row, out| {
        sides[side].build_record(row, &mut record)?;
        out.emit(record.key.text(), record.value.text());
        Ok(())
    });

    let unmatched_keys = UnmatchedKeys::default();
    let mut reducer_unmatched_keys = unmatched_keys.clone();
    let steps = records.reduce(move |key, values, out| {
        schema.require_schema()?;
        let key_kind = classify_key(key, &tables)?;
        let unmatched_counts =
            join_rows(values, join_type, key_kind, out, |pair, out| schema.write_row(key, pair, out))?;
        reducer_unmatched_keys.record(key, key_kind, unmatched_counts);
        Ok(())
    });
    Ok(steps.with_header(header).concluding(move |counters, is_single_reducer| {
        unmatched_keys.report(counters, join_type, is_single_reducer);
        Ok(())
    }))
}

/// A field that is NULL in either table matches nothing.
#[inline]
fn classify_key(key: Text, tables: &[Table; 2]) -> Result<KeyKind> {
    let mut fields = Cells::read(key);
    while let Some(field) = fields.next_field()? {
        if tables.iter().any(|table| table.is_null(&field)) {
            return Ok(KeyKind::Null);
        }
    }
    Ok(KeyKind::Comparable)
}
