//! [`Table`]: the resolved schema of a set of files, with the options that apply to its values.

use std::fmt::{self, Display};

use anyhow::{Result, bail};

use super::column_names::{ColumnIndex, ResolvedColumn, resolve_columns};
use super::delimiter::Delimiter;
use super::diagnostics::Diagnostics;
use super::dialect::{DelimiterSource, Dialect, Splitting};
use super::format::{Format, JsonPolicy};
use super::json::JsonPaths;
use super::schema::Schema;
use super::sniffer::Sniffer;
use super::value::{DecimalSeparator, ValueParser};
use super::writer::{Style, StyleOptions};
use crate::engine::input::file_head::Start;
use crate::engine::steps::facts::Facts;
use crate::util::error::{fault, quote_for_display};

/// A table whose dialect and header are resolved.
///
/// A column list is an option's value split at its commas, as `value_delimiter = ','` produces it. Each column is a
/// name, a number from 1, or a negative number that counts from the end of a row.
#[derive(Clone)]
pub struct Table {
    pub(super) sniffer: Sniffer,
    /// That of the first file that has rows.
    pub(super) schema: Schema,
    /// The name of that file, for messages.
    schema_file: String,
    pub(super) header_matching: HeaderMatching,
    /// Set if the table is JSON Lines.
    pub(super) json_paths: Option<JsonPaths>,
    #[cfg(feature = "jobs")]
    has_complete_sample: bool,
    value_parser: ValueParser,
    /// The fields that are NULL, besides `\N`.
    null_markers: Vec<Vec<u8>>,
    /// Bit `n` is set if a NULL marker has the length `n`; bit 63 also stands for all greater lengths.
    null_marker_lengths: u64,
    /// Whether a field that starts with this byte is certain not to be NULL or to start with padding.
    pub(super) is_plain_field_start: [bool; 256],
}

/// What happens to a later row that equals the header.
#[derive(Clone, Copy, PartialEq)]
pub enum HeaderMatching {
    KeepAsData,
    Skip,
    /// It is skipped, also if only the white space at its ends differs.
    SkipTrimmed,
}

impl Table {
    /// Resolves a table from the `starts` of its files. The job will read the given `column_lists`.
    pub fn new<'s>(
        format: &Format,
        column_lists: &[&[String]],
        starts: impl Iterator<Item = &'s Start>,
    ) -> Result<Self> {
        Self::resolve(format, Dialect::from_format(format), column_lists, &starts.collect::<Vec<_>>())
    }

    /// Resolves a table whose rows the job reads whole, so that no delimiter can be wrong.
    pub fn without_columns<'s>(format: &Format, starts: impl Iterator<Item = &'s Start>) -> Result<Self> {
        let mut dialect = Dialect { delimiter_source: DelimiterSource::Option, ..Dialect::from_format(format) };
        if !format.csv && format.output_delimiter.is_none() {
            dialect.splitting = Splitting::None;
        }
        Self::resolve(format, dialect, &[], &starts.collect::<Vec<_>>())
    }

    fn resolve(format: &Format, dialect: Dialect, column_lists: &[&[String]], starts: &[&Start]) -> Result<Self> {
        let sniffer = Sniffer {
            format: Format { header: format.has_header(column_lists), ..format.clone() },
            preamble: format.get_preamble(),
            dialect: dialect.clone(),
            column_lists: column_lists.iter().map(|list| list.to_vec()).collect(),
        };
        let mut schema = match format.json_policy {
            JsonPolicy::Force => sniffer.create_json_schema()?,
            _ => Schema::without_header(dialect),
        };
        let mut schema_file = String::new();
        for start in starts {
            let mut file_schema = sniffer.sniff(start)?;
            check_compatibility(&schema, &schema_file, &file_schema, start)?;
            if schema.header.is_none() && file_schema.header.is_some() {
                schema_file = start.source().label().to_string();
                schema = file_schema;
            } else {
                schema.sampled_field_counts.append(&mut file_schema.sampled_field_counts);
            }
        }
        schema.sampled_field_counts.truncate(Facts::LINES);

        let json_paths = sniffer.resolve_json_paths(&schema, starts)?;
        let mut null_markers: Vec<Vec<u8>> = format.null.iter().map(|marker| marker.clone().into()).collect();
        if !schema.dialect.has_empty_strings() {
            null_markers.push(Vec::new());
        }
        let value_parser = create_value_parser(&sniffer.format, &schema.dialect);
        let may_start_null = |byte| byte == b'\\' || null_markers.iter().any(|marker| marker.first() == Some(&byte));
        Ok(Self {
            is_plain_field_start: std::array::from_fn(|byte| byte as u8 > b' ' && !may_start_null(byte as u8)),
            header_matching: if schema.has_single_column() { HeaderMatching::KeepAsData } else { HeaderMatching::Skip },
            value_parser,
            null_marker_lengths: null_markers.iter().fold(0, |lengths, marker| lengths | 1 << marker.len().min(63)),
            #[cfg(feature = "jobs")]
            has_complete_sample: !starts.is_empty()
                && starts.iter().all(|start| start.get_schema().is_some() || !start.source().is_hadoop_split()),
            sniffer,
            schema,
            schema_file,
            json_paths,
            null_markers,
        })
    }

    /// The schema of one of the table's files. Fails if its header is not the table's.
    pub(super) fn sniff_compatible(&self, start: &Start) -> Result<Schema> {
        let schema = self.sniffer.sniff(start)?;
        check_compatibility(&self.schema, &self.schema_file, &schema, start)?;
        Ok(schema)
    }

    /// The column names. Empty without a header.
    #[inline]
    pub fn get_names(&self) -> &[Vec<u8>] {
        self.schema.get_names()
    }

    /// The header as it appears in its file.
    pub fn get_header_text(&self) -> Option<&[u8]> {
        self.schema.header.as_ref().filter(|_| !self.is_json()).map(|header| &header.text[..])
    }

    /// Whether the result has a header: the table has one, and `--no-output-header` is not given.
    pub fn has_output_header(&self) -> bool {
        self.schema.header.is_some() && !self.sniffer.format.no_output_header
    }

    /// The index of each column of `list`, for the methods of [`Row`](crate::Row). An index counts from 0; that of a
    /// negative column number wraps around.
    pub fn columns(&self, list: &[String]) -> Result<Vec<usize>> {
        Ok(self.resolve_columns(list)?.iter().map(|column| column.index.0.cast_unsigned()).collect())
    }

    pub(crate) fn resolve_columns(&self, list: &[String]) -> Result<Vec<ResolvedColumn>> {
        if let Some(header) = &self.schema.header {
            return resolve_columns(&header.names, list);
        }
        // A table with named columns and no header has no rows, so any index serves.
        let resolve_number = |(list_index, item): (usize, &String)| ResolvedColumn {
            list_index,
            index: ColumnIndex::parse(item).unwrap_or(ColumnIndex(0)),
        };
        Ok(list.iter().enumerate().map(resolve_number).collect())
    }

    pub(crate) fn get_column_name(&self, column: ColumnIndex) -> Option<&[u8]> {
        Some(&self.get_names()[column.locate(self.get_names().len())?])
    }

    /// How an error message refers to `column`.
    pub(crate) fn get_column_label(&self, column: ColumnIndex) -> impl Display {
        fmt::from_fn(move |formatter| match self.get_column_name(column) {
            Some(name) if column.0 >= 0 => write!(formatter, "column {}", quote_for_display(name.trim_ascii())),
            _ => write!(formatter, "column {column}"),
        })
    }

    /// Whether `field` is NULL: `\N` as Hive and MySQL export it, a value of `--null`, or empty. With Hive's delimiter
    /// `\001`, an empty field is an empty string instead.
    #[inline(always)]
    pub fn is_null(&self, field: &[u8]) -> bool {
        let has_marker_length = self.null_marker_lengths >> field.len().min(63) & 1 != 0;
        (has_marker_length && self.null_markers.iter().any(|marker| marker == field))
            || (field.first() == Some(&b'\\') && field == br"\N")
    }

    /// The dialect in which to write a result.
    pub fn style(&self) -> Style {
        self.get_joined_style(self)
    }

    /// The dialect of a result that also has fields of `other`. It is CSV if either table is.
    pub(crate) fn get_joined_style(&self, other: &Self) -> Style {
        let (format, dialect) = (&self.sniffer.format, &self.schema.dialect);
        let input_delimiter = match dialect.splitting {
            Splitting::None => Delimiter::or(&format.delimiter, b"\t"),
            _ => dialect.get_delimiter(),
        };
        Style::new(StyleOptions {
            delimiter: Delimiter::or(&format.output_delimiter, input_delimiter).into(),
            is_csv: dialect.is_csv || other.schema.dialect.is_csv,
            decimal_separator: self.value_parser.decimal_separator.get_byte(),
            has_empty_strings: dialect.has_empty_strings(),
        })
    }

    #[inline]
    pub(crate) fn get_value_parser(&self) -> &ValueParser {
        &self.value_parser
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json_paths.is_some()
    }

    pub(super) fn get_diagnostics(&self) -> Diagnostics<'_> {
        Diagnostics {
            format: &self.sniffer.format,
            dialect: &self.schema.dialect,
            header_width: self.get_names().len(),
        }
    }
}

/// What only the built-in jobs use.
#[cfg(feature = "jobs")]
impl Table {
    pub(crate) fn with_header_matching(self, header_matching: HeaderMatching) -> Self {
        Self { header_matching, ..self }
    }

    /// The number of fields in each of the first [`Facts::LINES`] rows of a table without a header.
    pub(crate) fn get_sampled_field_counts(&self) -> &[usize] {
        &self.schema.sampled_field_counts
    }

    /// Whether the sampled rows are the table's first. A mapper that Hadoop started without `submit` has sampled at
    /// most its own file.
    pub(crate) fn has_complete_sample(&self) -> bool {
        self.has_complete_sample
    }

    pub(crate) fn is_space_delimited(&self) -> bool {
        self.schema.dialect.splitting == Splitting::WhiteSpace
    }

    pub(crate) fn has_empty_strings(&self) -> bool {
        self.schema.dialect.has_empty_strings()
    }
}

fn check_compatibility(schema: &Schema, schema_file: &str, file_schema: &Schema, start: &Start) -> Result<()> {
    if let (Some(header), Some(file_header)) = (&schema.header, &file_schema.header)
        && (schema.dialect != file_schema.dialect || header.names != file_header.names)
    {
        let cause = match schema.dialect.splitting {
            Splitting::Json => format!("the file is not JSON Lines, but {schema_file} is"),
            _ => format!("the header differs from {schema_file}'s, {}", quote_for_display(&header.text)),
        };
        let hint = "give all files of a table the same columns, in the same order and with the same delimiter";
        bail!(start.with_location(file_header.line_index, fault(cause, hint)));
    }
    Ok(())
}

fn create_value_parser(format: &Format, dialect: &Dialect) -> ValueParser {
    let may_be_european = dialect.delimiter_source == DelimiterSource::Header && dialect.get_delimiter() == b";";
    let decimal_separator = match format.decimal {
        Some(separator) => DecimalSeparator::Explicit(separator),
        None if may_be_european => DecimalSeparator::Ambiguous,
        None => DecimalSeparator::Default,
    };
    ValueParser { decimal_separator, date_format: format.date_format.clone(), has_header: format.header }
}
