//! The options `--where` and `--let`, and the columns that a job reads through them.

use std::slice;
use std::sync::Arc;

use anyhow::{Error, Result, bail, ensure};

use super::ast::ExpressionError;
use super::compiler::{Compiler, Definition, InputUsage, find_definition};
use super::evaluator::Evaluator;
use super::parser::{ParserState, parse_expression};
use super::plan::{FieldReference, Plan};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::column_names::{ColumnIndex, contains_name};
use crate::table::format::Format;
use crate::table::value::{Conversion, DecimalSeparator, Value, ValueParser};
use crate::text::Text;
use crate::util::error::{fault, quote_for_display};

const EXPRESSION_OPTIONS: &str = "Filters and computed columns";

#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct QueryOptions {
    /// Keep only the rows for which the SQL expression is true, such as "status = 'paid' and qty > 0"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true, help_heading = EXPRESSION_OPTIONS)]
    filter: Option<String>,
    /// Define a computed column that other options can name, such as revenue='price * qty'; repeatable
    #[arg(long = "let", value_name = "NAME=EXPR", help_heading = EXPRESSION_OPTIONS)]
    definitions: Vec<String>,
}

impl QueryOptions {
    /// Compiles the expressions. An error is a usage error.
    pub fn parse(&self, format: &Format) -> Result<ParsedQuery> {
        let mut parser_state = ParserState::default();
        let mut compiler = Compiler::new(ValueParser {
            decimal_separator: format.decimal.map_or(DecimalSeparator::Default, DecimalSeparator::Explicit),
            date_format: format.date_format.clone(),
            has_header: format.header,
        });
        for definition in &self.definitions {
            let (name, source) = split_definition(definition)?;
            parse_expression(source, &mut parser_state)
                .and_then(|expression| compiler.define_column(name, &expression))
                .map_err(|error| locate_error(error, &format!("--let {name}"), source))?;
        }
        let compile_filter = |source: &String| {
            parse_expression(source, &mut parser_state)
                .and_then(|expression| compiler.compile_condition(&expression))
                .map_err(|error| locate_error(error, "--where", source))
        };
        let filter = self.filter.as_ref().map(compile_filter).transpose()?;
        if !format.header {
            check_implied_header(&compiler.input_usage)?;
        }
        Ok(ParsedQuery { filter, definitions: compiler.definitions, input_usage: compiler.input_usage })
    }
}

/// Splits the value of `--let` into the column name and the expression.
fn split_definition(definition: &str) -> Result<(&str, &str)> {
    let create_error = |problem: &str| {
        let message = format!("--let {}: {problem}", quote_for_display(definition.as_bytes()));
        fault(message, "write NAME=EXPR, as in --let revenue='price * qty'")
    };
    let (name, source) = definition.split_once('=').ok_or_else(|| create_error("the name is missing"))?;
    let name = name.trim();
    ensure!(!name.is_empty(), create_error("the name is missing"));
    ensure!(!name.contains(','), create_error("the name must not contain a comma"));
    ensure!(name.parse::<isize>().is_err(), create_error("the name must not be a column number"));
    Ok((name, source))
}

fn locate_error(error: ExpressionError, option: &str, source: &str) -> Error {
    // SQL is full of single quotes, which need no escape between double quotes.
    let quote = |text: &str| quote_for_display(text.as_bytes()).replace(r"\'", "'");
    let (prefix, remainder) = source.split_at(error.offset);
    let context = if remainder.is_empty() { "the end".into() } else { quote(remainder) };
    let position = format!("at character {} ({context})", prefix.chars().count() + 1);
    anyhow::anyhow!("{option}: {} {position} of {}", error.message, quote(source))
}

/// Fails if a column name may be a string in the wrong quotes, which would make the first row a header.
fn check_implied_header(usage: &InputUsage) -> Result<()> {
    let Some(name) = usage.column_names.first() else { return Ok(()) };
    let problem = match (usage.has_numbered_fields, contains_name(&usage.column_names)) {
        (true, _) => "is a column name, but field() reads columns by number",
        (false, false) => "is a column name that is a number",
        (false, true) => return Ok(()),
    };
    let hint = "write a string in single quotes; if it is a column, pass --header";
    bail!(fault(format!("{name:?} {problem}"), hint))
}

/// Compiled expressions whose column names are not yet resolved.
#[derive(Clone)]
pub struct ParsedQuery {
    filter: Option<Plan>,
    definitions: Vec<Definition>,
    input_usage: InputUsage,
}

impl ParsedQuery {
    /// Whether neither `--where` nor `--let` is given.
    pub fn is_empty(&self) -> bool {
        self.filter.is_none() && self.definitions.is_empty()
    }

    /// Whether an expression calls `file_name` or `partition`.
    pub fn uses_file_names(&self) -> bool {
        self.input_usage.has_file_names
    }

    /// The column lists that the table must resolve: `job_lists` without the computed columns, and the input columns
    /// that the expressions name.
    pub fn get_input_columns(&self, job_lists: &[&[String]]) -> Vec<Vec<String>> {
        let job_columns = job_lists.iter().flat_map(|list| list.split(|item| self.is_computed(item)));
        let expression_columns = self.input_usage.column_names.iter().map(slice::from_ref);
        job_columns.chain(expression_columns).filter(|list| !list.is_empty()).map(<[String]>::to_vec).collect()
    }

    fn is_computed(&self, name: &str) -> bool {
        find_definition(&self.definitions, name).is_some()
    }

    /// Resolves the column names against `table`.
    pub fn bind(&self, table: &Table) -> Result<Query> {
        if table.is_json() && (self.input_usage.has_numbered_fields || self.input_usage.has_field_count) {
            bail!(fault("field() and field_count() do not apply to JSON Lines", "refer to a value by its key"));
        }
        let named_columns = self.input_usage.column_names.iter().map(|name| resolve_name(name, table));
        let named_columns = named_columns.collect::<Result<_>>()?;
        Ok(Query { parsed: self.clone(), table: table.clone(), named_columns })
    }
}

/// Unlike an item of a column list, a name in an expression is never a column number.
fn resolve_name(name: &String, table: &Table) -> Result<ColumnIndex> {
    let index = table.resolve_columns(slice::from_ref(name))?[0].index;
    let is_resolved_by_number = ColumnIndex::parse(name).is_some()
        && table.get_column_name(index).is_some_and(|column_name| column_name.trim_ascii() != name.trim().as_bytes());
    let hint = "write a string in single quotes, or field(N) for a column number";
    ensure!(!is_resolved_by_number, fault(format!("there is no column {name:?}"), hint));
    Ok(index)
}

/// The filter and the computed columns of a job, for one table.
#[derive(Clone)]
pub struct Query {
    parsed: ParsedQuery,
    table: Table,
    /// The targets of [`FieldReference::Named`].
    named_columns: Arc<[ColumnIndex]>,
}

impl Query {
    /// The rows of `batch` that `--where` keeps.
    pub fn filter<'a>(&self, batch: Batch<'a>) -> Batch<'a> {
        match &self.parsed.filter {
            Some(condition) => Evaluator::new(&self.named_columns).filter(condition, batch),
            None => batch,
        }
    }

    /// Resolves a column list that may contain computed columns.
    pub fn resolve_columns(&self, list: &[String]) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        let mut start_index = 0;
        for input_items in list.split(|item| self.parsed.is_computed(item)) {
            for column in self.table.resolve_columns(input_items)? {
                let name = self.table.get_column_name(column.index);
                let plan = Plan::Field(FieldReference::Numbered(column.index));
                columns.push(self.create_column(start_index + column.list_index, name, &plan));
            }
            let list_index = start_index + input_items.len();
            if let Some(definition) =
                list.get(list_index).and_then(|name| find_definition(&self.parsed.definitions, name))
            {
                columns.push(self.create_column(list_index, Some(definition.name.as_bytes()), &definition.plan));
            }
            start_index = list_index + 1;
        }
        Ok(columns)
    }

    fn create_column(&self, list_index: usize, name: Option<&[u8]>, plan: &Plan) -> Column {
        // The root of an evaluation is computed only once, so it needs no cache.
        let plan = if let Plan::Shared { plan, .. } = plan { plan } else { plan };
        Column { list_index, name: name.map(Vec::from), plan: plan.clone(), named_columns: self.named_columns.clone() }
    }
}

/// An input column or a computed column.
#[derive(Clone)]
pub struct Column {
    /// The index of the column's last item in its column list.
    pub list_index: usize,
    /// `None` for an input column of a table without a header.
    pub name: Option<Vec<u8>>,
    plan: Plan,
    named_columns: Arc<[ColumnIndex]>,
}

impl Column {
    /// The column as text, with `None` for NULL. A computed number has the table's decimal separator.
    pub fn get_texts<'a>(&self, batch: Batch<'a>) -> &'a [Option<Text<'a>>] {
        let texts = Evaluator::new(&self.named_columns).evaluate_texts(&self.plan, batch);
        if matches!(self.plan, Plan::Field(_)) {
            return texts;
        }
        let replace_null_text =
            |text: &Option<Text<'a>>| text.filter(|&text| !is_written_as_null(text, batch.get_table()));
        batch.get_arena().alloc_slice_fill_iter(texts.iter().map(replace_null_text))
    }

    /// The column as typed values. A row whose value cannot be converted is rejected.
    pub fn get_values<'a>(&self, batch: Batch<'a>, conversion: Conversion) -> &'a [Value<'a>] {
        let values = Evaluator::new(&self.named_columns).evaluate_values(&self.plan, batch, conversion);
        if matches!(self.plan, Plan::Field(_)) || conversion != Conversion::Any {
            return values;
        }
        let replace_null_text = |&value: &Value<'a>| match value {
            Value::Text(text) if is_written_as_null(text, batch.get_table()) => Value::Null,
            _ => value,
        };
        batch.get_arena().alloc_slice_fill_iter(values.iter().map(replace_null_text))
    }
}

/// Computed text that the output cannot distinguish from NULL must also group and sort as NULL.
#[inline]
fn is_written_as_null(text: Text, table: &Table) -> bool {
    if text.is_empty() { !table.has_empty_strings() } else { *text == *br"\N" }
}
