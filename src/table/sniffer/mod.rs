//! The sniffer. It runs once for each file, on its first lines, and returns the file's [`Schema`].

mod header;
mod sample;

use anyhow::{Result, bail};

use super::column_names::{contains_name, resolve_columns};
use super::diagnostics::Diagnostics;
use super::dialect::{DelimiterSource, Dialect, Splitting};
use super::format::{Format, JsonPolicy};
use super::json::{JsonPaths, is_json_object};
use super::schema::{Header, Schema};
use crate::engine::input::file_head::{Preamble, Start};
use crate::text::Text;
use crate::util::error::fault;
use header::{HeaderDetector, derive_dialect};
use sample::Sample;

/// What is known about a table before its files are read.
#[derive(Clone)]
pub struct Sniffer {
    /// Its `header` is also set if a column is named.
    pub format: Format,
    pub preamble: Preamble,
    /// The dialect that the options specify.
    pub dialect: Dialect,
    pub column_lists: Vec<Vec<String>>,
}

impl Sniffer {
    /// The schema of the file that begins with `start`. Another process may have resolved it already.
    pub fn sniff(&self, start: &Start) -> Result<Schema> {
        if let Some(bytes) = start.get_schema() {
            return Schema::deserialize(bytes);
        }
        let sample = Sample::new(start, &self.preamble);
        if self.is_json(&sample) {
            return self.create_json_schema();
        }

        let mut schema = Schema::without_header(self.dialect.clone());
        if self.dialect.splitting == Splitting::None && !self.format.header {
            return Ok(schema);
        }
        if let Some(directive) = sample.sep_directive {
            schema.header_line_count = directive.line_index + 1;
            if self.format.header && self.dialect.delimiter_source == DelimiterSource::Default {
                schema.dialect = Dialect { is_csv: true, ..derive_dialect(&self.dialect, directive.delimiter) };
            }
        }
        if self.format.header {
            self.detect_header(&sample, &mut schema)?;
        } else {
            schema.sampled_field_counts = sample.iter_rows(&schema.dialect, 0).map(|row| row.fields.len()).collect();
        }

        if let (None, Some(first_line)) = (sample.sep_directive, sample.lines.first()) {
            let diagnostics = Diagnostics { format: &self.format, dialect: &schema.dialect, header_width: 0 };
            diagnostics
                .check_sample(&sample.get_texts())
                .map_err(|error| start.with_location(first_line.index, error))?;
        }
        Ok(schema)
    }

    fn detect_header(&self, sample: &Sample, schema: &mut Schema) -> Result<()> {
        let detector =
            HeaderDetector { sample, format: &self.format, dialect: &schema.dialect, column_lists: &self.column_lists };
        let Some(row) = detector.detect()? else { return Ok(()) };
        for list in &self.column_lists {
            resolve_columns(&row.fields, list).map_err(|error| sample.start.with_location(row.line_index, error))?;
        }
        schema.dialect = row.dialect;
        schema.header_line_count = row.end_line_index;
        schema.header = Some(Header { names: row.fields, text: row.text, line_index: row.line_index });
        Ok(())
    }

    /// The lines of `start` above the header that have more than delimiters.
    pub fn find_title<'a>(&'a self, start: &'a Start, schema: &Schema) -> Vec<Text<'a>> {
        let Some(header) = schema.header.as_ref().filter(|header| header.line_index > 0) else { return Vec::new() };
        let sample = Sample::new(start, &self.preamble);
        let lines = sample.get_lines_before(header.line_index).iter().map(|line| line.text);
        lines.filter(|line| line.iter().any(|byte| !schema.dialect.get_delimiter().contains(byte))).collect()
    }

    fn is_json(&self, sample: &Sample) -> bool {
        match self.format.json_policy {
            JsonPolicy::Refuse => false,
            JsonPolicy::Force => true,
            JsonPolicy::Detect => {
                self.format.delimiter.is_none()
                    && self.column_lists.iter().any(|list| contains_name(list))
                    && sample.lines.first().is_some_and(|line| is_json_object(line.text.trim()))
            }
        }
    }

    /// The columns of a JSON Lines table are exactly those that the job names.
    pub fn create_json_schema(&self) -> Result<Schema> {
        let mut names: Vec<Vec<u8>> = Vec::new();
        for name in self.column_lists.iter().flatten() {
            if self.format.json_policy == JsonPolicy::Detect && !contains_name(std::slice::from_ref(name)) {
                let hint = "give its key, or pass --jsonl if the key is a number";
                bail!(fault(format!("column {name} is a number, but the file is JSON Lines"), hint));
            }
            if !names.iter().any(|known_name| known_name == name.trim().as_bytes()) {
                names.push(name.trim().into());
            }
        }
        let dialect = Dialect { splitting: Splitting::Json, is_csv: false, delimiter_source: DelimiterSource::Option };
        let header = Header { names, text: Vec::new(), line_index: 0 };
        Ok(Schema { header: Some(header), ..Schema::without_header(dialect) })
    }

    /// The keys to extract, if `schema` is that of JSON Lines. Fails if one occurs in no line of `starts`, which
    /// suggests that it is misspelled.
    pub fn resolve_json_paths(&self, schema: &Schema, starts: &[&Start]) -> Result<Option<JsonPaths>> {
        if schema.dialect.splitting != Splitting::Json {
            return Ok(None);
        }
        let names: Vec<_> = schema.get_names().iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
        let paths = JsonPaths::new(&names);
        // A start that carries a schema has no lines, and was checked by the process that resolved it.
        if self.format.json_policy == JsonPolicy::Force || starts.iter().any(|start| start.get_schema().is_some()) {
            return Ok(Some(paths));
        }
        let mut is_present = vec![false; names.len()];
        for (_, line) in starts.iter().flat_map(|start| start.lines()) {
            paths.find_present(line, &mut is_present);
        }
        if let Some(missing_index) = is_present.iter().position(|&is_present| !is_present) {
            let cause = format!("the key {:?} occurs in none of the first lines", names[missing_index]);
            let hint = "correct its spelling, or pass --jsonl if it occurs only later";
            bail!(starts[0].with_location(0, fault(cause, hint)));
        }
        Ok(Some(paths))
    }
}
