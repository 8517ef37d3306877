//! The compiled form of an expression: a tree whose nodes are grouped by the type of their result.

use std::sync::Arc;

use regex::bytes::Regex;

use super::arithmetic::{ArithmeticOperator, NumberFunction};
use super::comparison::{ComparisonOperator, Constant, ConstantSet};
use super::text_functions::{DateFormatter, TextFunction};
use crate::table::column_names::ColumnIndex;
use crate::table::value::Decimal;

/// Any node can be read as text, and converted from there to a number or a date.
#[derive(Clone, Copy, PartialEq)]
pub enum DataType {
    /// The literal `NULL`, which adopts the type of its context.
    Null,
    Boolean,
    Number,
    /// Computed text, or an input field.
    Text,
}

#[derive(Clone)]
pub enum Plan {
    Null,
    Field(FieldReference),
    /// A plan that is referenced several times. Its results are cached under `cache_key`.
    Shared {
        cache_key: usize,
        data_type: DataType,
        plan: Arc<Plan>,
    },
    If {
        data_type: DataType,
        condition: Arc<Plan>,
        consequent: Arc<Plan>,
        alternative: Arc<Plan>,
    },
    Coalesce {
        data_type: DataType,
        arguments: Arc<[Plan]>,
    },
    Boolean(Arc<BooleanPlan>),
    Number(Arc<NumberPlan>),
    Text(Arc<TextPlan>),
}

#[derive(Clone, Copy)]
pub enum FieldReference {
    Numbered(ColumnIndex),
    /// An index into the column names of the query.
    Named(usize),
}

pub enum BooleanPlan {
    Literal(bool),
    /// Reads `true`, `false`, `1` or `0`.
    FromText(Plan),
    Not(Plan),
    And(Plan, Plan),
    Or(Plan, Plan),
    IsNull(Plan),
    Matches(Plan, Regex),
    CompareWithConstant(Plan, ComparisonOperator, Constant),
    CompareNumbers(Plan, ComparisonOperator, Plan),
    /// Compares by the classes that the two values of each row turn out to have.
    CompareColumns(Plan, ComparisonOperator, Plan),
    IsInSet(Plan, ConstantSet),
}

pub enum NumberPlan {
    Literal(Decimal),
    Arithmetic(Plan, ArithmeticOperator, Plan),
    Function(NumberFunction, Plan),
    Round { number: Plan, digit_count: Plan },
    Length(Plan),
    FieldCount,
}

pub enum TextPlan {
    Literal(String),
    Concatenate(Plan, Plan),
    Function(TextFunction, Plan),
    Substring { text: Plan, start: Plan, length: Plan },
    Replace { text: Plan, pattern: Plan, replacement: Plan },
    SplitPart { text: Plan, delimiter: Plan, part_number: Plan },
    RegexExtract { text: Plan, regex: Regex, group_index: usize },
    FormatDate(Plan, DateFormatter),
    FileName,
    Partition(String),
}

impl Plan {
    pub fn get_data_type(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Field(_) | Self::Text(_) => DataType::Text,
            Self::Shared { data_type, .. } | Self::If { data_type, .. } | Self::Coalesce { data_type, .. } => {
                *data_type
            }
            Self::Boolean(_) => DataType::Boolean,
            Self::Number(_) => DataType::Number,
        }
    }

    pub fn is_string_literal(&self) -> bool {
        matches!(self, Self::Text(plan) if matches!(**plan, TextPlan::Literal(_)))
    }
}

impl From<BooleanPlan> for Plan {
    fn from(plan: BooleanPlan) -> Self {
        Self::Boolean(plan.into())
    }
}

impl From<NumberPlan> for Plan {
    fn from(plan: NumberPlan) -> Self {
        Self::Number(plan.into())
    }
}

impl From<TextPlan> for Plan {
    fn from(plan: TextPlan) -> Self {
        Self::Text(plan.into())
    }
}
