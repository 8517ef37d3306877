//! [`Plan`]: the options of `aggregate`, resolved against the table.

use std::collections::BTreeSet;
use std::slice;

use anyhow::Result;

use super::functions::{Function, FunctionCall};
use crate::table::expression::{Column, Query};
use crate::table::value::Conversion;
use crate::{Style, Table, Text};

/// The distinct columns that the functions read. They are sorted, so that records do not depend on the options' order.
pub struct InputColumns {
    pub numeric: Vec<String>,
    pub text: Vec<String>,
}

impl InputColumns {
    pub fn new(calls: &[FunctionCall]) -> Self {
        let collect_columns = |takes_text: bool| {
            let calls = calls.iter().filter(|call| call.function.takes_text() == takes_text);
            Vec::from_iter(calls.filter_map(|call| call.column.clone()).collect::<BTreeSet<_>>())
        };
        Self { numeric: collect_columns(false), text: collect_columns(true) }
    }

    /// `group_columns`, then each function's column as a list of its own, since its commas are part of its name.
    pub fn get_column_lists<'a>(&'a self, group_columns: &'a [String]) -> Vec<&'a [String]> {
        let function_columns = self.numeric.iter().chain(&self.text).map(slice::from_ref);
        [group_columns].into_iter().chain(function_columns).collect()
    }
}

pub struct NumericColumn {
    pub column: Column,
    pub conversion: Conversion,
    pub has_percentiles: bool,
}

pub struct TextColumn {
    pub column: Column,
    pub is_listed: bool,
}

/// One column of the result, after the group's.
pub struct ResultColumn {
    pub function: Function,
    /// The index in [`Plan::text_columns`] if the function takes text, and otherwise in [`Plan::numeric_columns`].
    pub input_index: usize,
}

pub struct Plan {
    pub query: Query,
    pub group_columns: Vec<Column>,
    pub numeric_columns: Vec<NumericColumn>,
    pub text_columns: Vec<TextColumn>,
    pub result_columns: Vec<ResultColumn>,
    pub style: Style,
    pub has_empty_strings: bool,
}

impl Plan {
    pub fn new(table: &Table, query: Query, group_columns: &[String], calls: &[FunctionCall]) -> Result<Self> {
        let inputs = InputColumns::new(calls);
        let resolve_column = |name: &String| anyhow::Ok(query.resolve_columns(slice::from_ref(name))?.remove(0));
        let has_function = |name: &String, is_match: fn(&Function) -> bool| {
            calls.iter().any(|call| call.column.as_ref() == Some(name) && is_match(&call.function))
        };

        let mut numeric_columns = Vec::new();
        for name in &inputs.numeric {
            let is_arithmetic =
                |function: &Function| !function.takes_text() && !matches!(function, Function::Min | Function::Max);
            numeric_columns.push(NumericColumn {
                column: resolve_column(name)?,
                conversion: if has_function(name, is_arithmetic) {
                    Conversion::Number
                } else {
                    Conversion::NumberOrDate
                },
                has_percentiles: has_function(name, Function::is_percentile),
            });
        }
        let mut text_columns = Vec::new();
        for name in &inputs.text {
            let is_listed = has_function(name, |function| *function == Function::List);
            text_columns.push(TextColumn { column: resolve_column(name)?, is_listed });
        }
        let result_columns = calls.iter().map(|call| {
            let names = if call.function.takes_text() { &inputs.text } else { &inputs.numeric };
            let input_index = names.iter().position(|name| Some(name) == call.column.as_ref()).unwrap_or(0);
            ResultColumn { function: call.function.clone(), input_index }
        });

        Ok(Self {
            group_columns: query.resolve_columns(group_columns)?,
            numeric_columns,
            text_columns,
            result_columns: result_columns.collect(),
            style: table.style(),
            has_empty_strings: table.has_empty_strings(),
            query,
        })
    }

    /// The result's header: the group columns, then names such as `count` and `sum_price`.
    pub fn format_header(&self) -> Result<Vec<u8>> {
        let get_name = |column: &Column| column.name.clone().unwrap_or_default();
        let mut names: Vec<_> = self.group_columns.iter().map(get_name).collect();
        for ResultColumn { function, input_index } in &self.result_columns {
            let mut name = function.format_name();
            if *function != Function::Count {
                let column = match function.takes_text() {
                    true => &self.text_columns[*input_index].column,
                    false => &self.numeric_columns[*input_index].column,
                };
                name = [&name, get_name(column).trim_ascii()].join(&b'_');
            }
            names.push(name);
        }
        self.style.format_row(names.iter().map(Text::from))
    }
}
