//! [`OutputSchema`]: how a key and a pair of values form a row of a table join.

use anyhow::{Context, Error, ensure};

use super::options::{JoinOptions, Selection};
use super::reducer::{LEFT, RIGHT, SIDE_NAMES, get_fields};
use super::side::{Side, describe_wide_left_row};
use crate::{Buffer, Cells, Result, RowWriter, Style, Text, fault};

#[derive(Clone)]
pub struct OutputSchema {
    style: Style,
    selections: Vec<Selection>,
    is_semi_or_anti: bool,
    sides: [SideLayout; 2],
}

#[derive(Clone, Copy)]
struct SideLayout {
    /// See [`Side::width`].
    width: usize,
    value_field_count: usize,
    is_padded: bool,
}

impl OutputSchema {
    pub fn new(options: &JoinOptions, sides: &[Side; 2]) -> Result<Self> {
        let [left, right] = sides;
        // A table without rows has no detected delimiter.
        let uses_right_dialect = left.width == 0 && right.width > 0 && options.left_delimiter.is_none();
        let (primary, secondary) = if uses_right_dialect { (right, left) } else { (left, right) };
        Ok(Self {
            style: primary.table.get_joined_style(&secondary.table),
            selections: options.parse_selections()?,
            is_semi_or_anti: options.kind.is_semi_or_anti(),
            sides: sides.each_ref().map(|side| SideLayout {
                width: side.width,
                value_field_count: side.count_value_fields(),
                is_padded: side.is_padded,
            }),
        })
    }

    pub fn format_header(&self, sides: &[Side; 2]) -> Result<Option<Vec<u8>>> {
        let records = [sides[LEFT].build_header_record()?, sides[RIGHT].build_header_record()?];
        let has_output_header = sides.iter().any(|side| side.table.has_output_header());
        let Some(first_record) = records.iter().flatten().next().filter(|_| has_output_header) else { return Ok(None) };
        let values = records.each_ref().map(|record| record.as_ref().map(|record| record.value.text()));
        let mut header = Buffer::default();
        self.write_row(first_record.key.text(), values, &mut header)?;
        Ok(Some(header.to_vec()))
    }

    /// Fails if the reducer has received records but the schema of neither table.
    #[inline]
    pub fn require_schema(&self) -> Result<()> {
        ensure!(self.sides.iter().any(|side| side.width > 0), describe_missing_schema(LEFT));
        Ok(())
    }

    #[inline(always)]
    pub fn write_row(&self, key: Text, values: [Option<Text>; 2], out: &mut Buffer) -> Result<()> {
        let mut row = self.style.start_row();
        if !self.selections.is_empty() {
            self.write_selections(key, values, &mut row, out)?;
        } else if self.is_semi_or_anti {
            values[LEFT].and_then(get_fields).map_or(Ok(()), |fields| row.write_fields(fields, out))?;
        } else {
            row.write_fields(key, out)?;
            for side in [LEFT, RIGHT] {
                self.write_side(side, values[side], &mut row, out)?;
            }
        }
        row.finish(out)
    }

    #[inline(always)]
    fn write_side(&self, side: usize, value: Option<Text>, row: &mut RowWriter, out: &mut Buffer) -> Result<()> {
        let layout = self.sides[side];
        ensure!(value.is_none() || layout.width > 0, describe_missing_schema(side));
        let expected_field_count = row.field_count() + layout.value_field_count;
        if let Some(fields) = value.and_then(get_fields) {
            row.write_fields(fields, out)?;
        }
        if layout.is_padded && side == LEFT && row.field_count() > expected_field_count {
            return Err(describe_wide_left_row(layout.width));
        }
        while row.field_count() < expected_field_count && (layout.is_padded || value.is_none()) {
            row.write_null(out);
        }
        Ok(())
    }

    fn write_selections(
        &self,
        key: Text,
        values: [Option<Text>; 2],
        row: &mut RowWriter,
        out: &mut Buffer,
    ) -> Result<()> {
        let mut readers = values.map(|value| value.and_then(get_fields).map(Cells::read));
        for selection in &self.selections {
            match selection {
                Selection::Key => row.write_fields(key, out)?,
                Selection::Column { side, .. } => match &mut readers[*side] {
                    Some(fields) => {
                        row.write_field(fields.next_field()?.context("a record has too few fields")?, out)?
                    }
                    None => row.write_null(out),
                },
            }
        }
        Ok(())
    }
}

#[cold]
fn describe_missing_schema(side: usize) -> Error {
    fault(
        format!("no schema record was received for the {} table", SIDE_NAMES[side]),
        "run join-map with the same options as join-reduce",
    )
}
