//! Connects the scanner to a job's mapper, which takes batches or single rows.

use anyhow::Result;

use super::Table;
use super::batch::Batch;
use super::footer::{DataEnd, FooterRules};
use super::input_format::TableSet;
use super::row::Row;
use super::scanner::{Scanner, count_lines};
use crate::engine::input::lines::Lines;
use crate::engine::steps::emit::Emitter;
use crate::engine::steps::mapper::Mapper;
use crate::engine::steps::value::Value;
use crate::engine::steps::{Chain, Steps};

/// One thread's mapper for the batches of a job's tables.
pub trait BatchMapper<V: Value + ?Sized> {
    /// `table_index` is the index of the table's file set.
    fn map_batch(&mut self, table_index: usize, batch: Batch, out: &mut Emitter<V>) -> Result<()>;

    /// Emits any buffered records, after the last batch.
    fn flush(&mut self, _out: &mut Emitter<V>) {}
}

impl Table {
    /// Starts a job's steps with a mapper of this table's rows. An error from `map` makes the row a bad line.
    pub fn map<'a, V: Value + ?Sized>(
        &self,
        mut map: impl FnMut(Row<'_>, &mut Emitter<'_, V>) -> Result<()> + Clone + Sync + 'a,
    ) -> Chain<'a, V> {
        Self::map_each(
            vec![self.clone()],
            #[inline(always)]
            move |_, row, out| map(row, out),
        )
    }

    /// Like [`Table::map`], with one table for each of [`Needs::file_sets`](crate::Needs::file_sets). `map` also
    /// receives the index of the row's table.
    pub fn map_each<'a, V: Value + ?Sized>(
        tables: Vec<Self>,
        map: impl FnMut(usize, Row<'_>, &mut Emitter<'_, V>) -> Result<()> + Clone + Sync + 'a,
    ) -> Chain<'a, V> {
        Self::map_batches(tables, move |_| RowMapper(map.clone()))
    }

    /// Starts a job's steps with a mapper of column batches. `create_mapper` is called once on each thread, with the
    /// memory that the mapper may use to combine records.
    pub(crate) fn map_batches<'a, V: Value + ?Sized, M: BatchMapper<V> + 'a>(
        tables: Vec<Self>,
        create_mapper: impl Fn(usize) -> M + Clone + Sync + 'a,
    ) -> Chain<'a, V> {
        let input_format = TableSet(tables.clone());
        let create_block_mapper = move || BlockMapper {
            scanners: tables.iter().cloned().map(Scanner::new).collect(),
            create_mapper: create_mapper.clone(),
            mapper: None,
        };
        Steps::from_mapper(create_block_mapper).with_input_format(input_format)
    }
}

/// Calls a closure for each row of a batch.
struct RowMapper<F>(F);

impl<V: Value + ?Sized, F: FnMut(usize, Row, &mut Emitter<V>) -> Result<()>> BatchMapper<V> for RowMapper<F> {
    fn map_batch(&mut self, table_index: usize, batch: Batch, out: &mut Emitter<V>) -> Result<()> {
        for row_index in 0..batch.len() {
            if let Err(error) = self.0(table_index, batch.get_row(row_index), out) {
                batch.reject(row_index, error);
            }
        }
        Ok(())
    }
}

struct BlockMapper<F, M> {
    /// One for each table.
    scanners: Vec<Scanner>,
    create_mapper: F,
    /// Created for the first block.
    mapper: Option<M>,
}

impl<V: Value + ?Sized, F: Fn(usize) -> M, M: BatchMapper<V>> Mapper<V> for BlockMapper<F, M> {
    fn map_block(&mut self, lines: Lines, out: &mut Emitter<V>) -> Result<()> {
        let block = lines.get_block();
        let mapper = self.mapper.get_or_insert_with(|| (self.create_mapper)(out.get_combiner_bytes()));
        for (table_index, scanner) in self.scanners.iter_mut().enumerate() {
            if !lines.source().belongs_to_set(table_index) {
                continue;
            }
            let data_end = match lines.is_last_block() {
                true => FooterRules::new(&scanner.table, lines.source()).find_data_end(lines),
                false => DataEnd { offset: block.len(), error: None },
            };
            let mut map_batch = |batch: Batch| mapper.map_batch(table_index, batch, out);
            let line_count = scanner.scan_block(lines, data_end.offset, &mut map_batch)?;
            let footer = block.skip(data_end.offset);
            lines.report_line_count(line_count + count_lines(footer));
            if let Some(error) = data_end.error {
                return Err(lines.locate_error(footer, error));
            }
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Emitter<V>) -> Result<()> {
        self.mapper.iter_mut().for_each(|mapper| mapper.flush(out));
        Ok(())
    }
}
