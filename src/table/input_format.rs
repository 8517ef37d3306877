//! [`TableSet`]: tells the input reader where the rows of each file begin and end.

use anyhow::Result;

use super::Table;
use super::footer::FooterRules;
use super::scanner::boundaries::find_last_row_end;
use super::scanner::{MISSING_NUMBERS, REPEATED_HEADERS, ROWS_EQUAL_TO_HEADER};
use crate::engine::input::file_head::{ResolvedSchema, Start};
use crate::engine::input::format::InputFormat;
use crate::engine::input::source::Source;
use crate::text::Text;
use crate::util::counters::Counters;
use crate::util::error::{note, quote_for_display};

/// The tables of a job, one for each file set.
pub struct TableSet(pub Vec<Table>);

impl TableSet {
    /// The tables that `source` belongs to.
    fn iter_tables(&self, source: &Source) -> impl Iterator<Item = &Table> {
        self.0.iter().enumerate().filter(|&(set, _)| source.belongs_to_set(set)).map(|(_, table)| table)
    }
}

impl InputFormat for TableSet {
    fn count_header_lines(&self, start: &Start) -> Result<usize> {
        let Some(table) = self.iter_tables(start.source()).next() else { return Ok(0) };
        let schema = table.sniff_compatible(start)?;
        if let [first_line, other_lines @ ..] = &table.sniffer.find_title(start, &schema)[..] {
            let suffix = match other_lines.len() {
                0 => String::new(),
                line_count => format!(" and {line_count} more lines"),
            };
            note(format_args!(
                "{}: skipped the title {}{suffix}",
                start.source().label(),
                quote_for_display(first_line)
            ));
        }
        Ok(schema.header_line_count)
    }

    fn resolve_schema(&self, start: &Start) -> Option<ResolvedSchema> {
        // Without a schema the start's text is sent, and the receiver reports the same error.
        self.iter_tables(start.source()).next()?.sniffer.sniff(start).ok()?.serialize().ok()
    }

    fn rows_span_lines(&self) -> bool {
        self.0.iter().any(|table| table.schema.dialect.is_csv)
    }

    fn requires_whole_files(&self) -> bool {
        self.0.iter().any(|table| table.sniffer.format.skip_footer.is_some_and(|row_count| row_count > 0))
    }

    fn find_last_record_end(&self, source: &Source, block: Text) -> usize {
        match self.iter_tables(source).find(|table| table.schema.dialect.is_csv) {
            Some(table) => find_last_row_end(&table.schema.dialect, &table.sniffer.preamble, block),
            None => block.len(),
        }
    }

    fn find_footer_start(&self, source: &Source, block: Text) -> usize {
        let starts = self.iter_tables(source).map(|table| FooterRules::new(table, source).find_footer_start(block));
        starts.min().unwrap_or(block.len())
    }

    fn report(&self, counters: &Counters) {
        let note_count = |counter, format_note: fn(u64, &str) -> String| match counters.get(counter) {
            0 => {}
            count => note(format_note(count, if count == 1 { "" } else { "s" })),
        };
        note_count(MISSING_NUMBERS, |count, plural| {
            format!("took {count} missing number{plural}, such as NA, for NULL")
        });
        note_count(REPEATED_HEADERS, |count, plural| format!("skipped {count} repeated header{plural}"));
        note_count(ROWS_EQUAL_TO_HEADER, |count, plural| {
            format!("read {count} row{plural} equal to the header as data, because the table has one column")
        });
    }
}
