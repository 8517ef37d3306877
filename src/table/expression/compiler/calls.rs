//! Compiles function calls.

use super::{CompileResult, Compiler, compile_regex, get_string_literal};
use crate::table::column_names::ColumnIndex;
use crate::table::expression::arithmetic::NumberFunction;
use crate::table::expression::ast::{Expression, ExpressionError, ExpressionKind};
use crate::table::expression::plan::{DataType, FieldReference, NumberPlan, Plan, TextPlan};
use crate::table::expression::text_functions::{DateFormatter, TextFunction};

/// The signature of each function, for error messages.
const SIGNATURES: [&str; 19] = [
    "abs(x)",
    "coalesce(a, b, ...)",
    "date_format(date, format)",
    "field(number)",
    "field_count()",
    "file_name()",
    "floor(x)",
    "if(condition, a, b)",
    "length(text)",
    "ln(x)",
    "lower(text)",
    "partition(key)",
    "regexp_extract(text, pattern, group)",
    "replace(text, from, to)",
    "round(x[, digits])",
    "split_part(text, delimiter, number)",
    "substr(text, start[, length])",
    "trim(text)",
    "upper(text)",
];

impl Compiler {
    pub(super) fn compile_call(&mut self, call: &Expression, name: &str, arguments: &[Expression]) -> CompileResult {
        Ok(match (name, arguments) {
            ("abs", [number]) => NumberPlan::Function(NumberFunction::Abs, self.compile(number)?).into(),
            ("floor", [number]) => NumberPlan::Function(NumberFunction::Floor, self.compile(number)?).into(),
            ("ln", [number]) => NumberPlan::Function(NumberFunction::Logarithm, self.compile(number)?).into(),
            ("round", [number] | [number, _]) => NumberPlan::Round {
                number: self.compile(number)?,
                digit_count: self.compile_optional(arguments.get(1), 0)?,
            }
            .into(),
            ("length", [text]) => NumberPlan::Length(self.compile(text)?).into(),
            ("lower", [text]) => TextPlan::Function(TextFunction::Lowercase, self.compile(text)?).into(),
            ("upper", [text]) => TextPlan::Function(TextFunction::Uppercase, self.compile(text)?).into(),
            ("trim", [text]) => TextPlan::Function(TextFunction::Trim, self.compile(text)?).into(),
            ("substr", [text, start] | [text, start, _]) => TextPlan::Substring {
                text: self.compile(text)?,
                start: self.compile(start)?,
                length: self.compile_optional(arguments.get(2), i64::MAX)?,
            }
            .into(),
            ("replace", [text, pattern, replacement]) => TextPlan::Replace {
                text: self.compile(text)?,
                pattern: self.compile(pattern)?,
                replacement: self.compile(replacement)?,
            }
            .into(),
            ("split_part", [text, delimiter, part_number]) => TextPlan::SplitPart {
                text: self.compile(text)?,
                delimiter: self.compile(delimiter)?,
                part_number: self.compile(part_number)?,
            }
            .into(),
            ("regexp_extract", [text, pattern, group]) => self.compile_regex_extract(text, pattern, group)?,
            ("date_format", [date, format]) => {
                let formatter = DateFormatter::new(get_string_literal(format, "the format")?);
                let formatter = formatter.map_err(|error| format.create_error(format!("invalid format ({error})")))?;
                TextPlan::FormatDate(self.compile(date)?, formatter).into()
            }
            ("if", [condition, consequent, alternative]) => self.compile_if(condition, consequent, alternative)?,
            ("coalesce", [_, ..]) => {
                let plans = arguments.iter().map(|argument| self.compile(argument));
                let plans: Vec<Plan> = plans.collect::<CompileResult<_>>()?;
                Plan::Coalesce { data_type: unify_types(&plans), arguments: plans.into() }
            }
            ("field", [number]) => self.compile_field(number)?,
            ("field_count", []) => {
                self.input_usage.has_field_count = true;
                NumberPlan::FieldCount.into()
            }
            ("file_name", []) => {
                self.input_usage.has_file_names = true;
                TextPlan::FileName.into()
            }
            ("partition", [key]) => {
                self.input_usage.has_file_names = true;
                TextPlan::Partition(get_string_literal(key, "the partition key")?.into()).into()
            }
            _ => return Err(create_signature_error(call, name)),
        })
    }

    fn compile_optional(&mut self, argument: Option<&Expression>, default: i64) -> CompileResult {
        match argument {
            Some(argument) => self.compile(argument),
            None => Ok(NumberPlan::Literal(default.into()).into()),
        }
    }

    fn compile_regex_extract(&mut self, text: &Expression, pattern: &Expression, group: &Expression) -> CompileResult {
        let regex = compile_regex(get_string_literal(pattern, "the pattern")?, pattern)?;
        let last_index = regex.captures_len() - 1;
        let group_index = get_integer_literal(group).and_then(|index| usize::try_from(index).ok());
        let Some(group_index) = group_index.filter(|&index| index <= last_index) else {
            return Err(group.create_error(format!("the group must be an integer from 0 to {last_index}")));
        };
        Ok(TextPlan::RegexExtract { text: self.compile(text)?, regex, group_index }.into())
    }

    fn compile_if(
        &mut self,
        condition: &Expression,
        consequent: &Expression,
        alternative: &Expression,
    ) -> CompileResult {
        let condition = self.compile_condition(condition)?.into();
        let branches = [self.compile(consequent)?, self.compile(alternative)?];
        let data_type = unify_types(&branches);
        let [consequent, alternative] = branches;
        Ok(Plan::If { data_type, condition, consequent: consequent.into(), alternative: alternative.into() })
    }

    fn compile_field(&mut self, number: &Expression) -> CompileResult {
        let index = get_integer_literal(number).and_then(|number| ColumnIndex::from_number(number.try_into().ok()?));
        let index = index.ok_or_else(|| number.create_error("the field number must count from 1, or from -1"))?;
        self.input_usage.has_numbered_fields = true;
        Ok(Plan::Field(FieldReference::Numbered(index)))
    }
}

fn get_integer_literal(expression: &Expression) -> Option<i64> {
    match &expression.kind {
        ExpressionKind::Number(number) => number.to_i64(),
        _ => None,
    }
}

/// The type of a choice between `branches`. Beside a number, an input field is a number too, as in
/// `coalesce(quantity, 0)`; a string literal makes the result text.
fn unify_types(branches: &[Plan]) -> DataType {
    let has_type = |data_type| branches.iter().any(|branch| branch.get_data_type() == data_type);
    if has_type(DataType::Number) && !branches.iter().any(may_be_string_literal) {
        return DataType::Number;
    }
    [DataType::Text, DataType::Boolean].into_iter().find(|&data_type| has_type(data_type)).unwrap_or(DataType::Null)
}

/// Whether `plan` is a string literal, or a choice that has one among its branches.
fn may_be_string_literal(plan: &Plan) -> bool {
    match plan {
        Plan::If { consequent, alternative, .. } => {
            may_be_string_literal(consequent) || may_be_string_literal(alternative)
        }
        Plan::Coalesce { arguments, .. } => arguments.iter().any(may_be_string_literal),
        _ => plan.is_string_literal(),
    }
}

fn create_signature_error(call: &Expression, name: &str) -> ExpressionError {
    let get_name = |signature: &'static str| signature.split('(').next().unwrap_or_default();
    call.create_error(match SIGNATURES.into_iter().find(|signature| get_name(signature) == name) {
        Some(signature) => format!("wrong number of arguments for {signature}"),
        None => format!("unknown function {name:?} (the functions are {})", SIGNATURES.map(get_name).join(", ")),
    })
}
