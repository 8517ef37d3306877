//! Compiles syntax trees to plans: resolves `--let` names and functions, and determines types.

mod calls;
mod comparisons;

use std::sync::Arc;

use regex::bytes::Regex;

use super::arithmetic::NumberFunction;
use super::ast::{BinaryOperator, Expression, ExpressionError, ExpressionKind};
use super::plan::{BooleanPlan, DataType, FieldReference, NumberPlan, Plan, TextPlan};
use crate::table::value::ValueParser;

type CompileResult<T = Plan> = Result<T, ExpressionError>;

/// A column that `--let` defines.
#[derive(Clone)]
pub struct Definition {
    pub name: String,
    pub plan: Plan,
}

/// What the expressions of a query read from the input.
#[derive(Clone, Default)]
pub struct InputUsage {
    /// The targets of [`FieldReference::Named`].
    pub column_names: Vec<String>,
    pub has_numbered_fields: bool,
    pub has_field_count: bool,
    pub has_file_names: bool,
}

pub struct Compiler {
    /// Classifies the string literals in comparisons.
    value_parser: ValueParser,
    pub definitions: Vec<Definition>,
    pub input_usage: InputUsage,
    shared_plan_count: usize,
}

/// The definition that `name` refers to: the last one of that name.
pub fn find_definition<'d>(definitions: &'d [Definition], name: &str) -> Option<&'d Definition> {
    definitions.iter().rfind(|definition| definition.name == name.trim())
}

impl Compiler {
    pub fn new(value_parser: ValueParser) -> Self {
        Self { value_parser, definitions: Vec::new(), input_usage: InputUsage::default(), shared_plan_count: 0 }
    }

    /// Makes `name` refer to `expression` in all later expressions.
    pub fn define_column(&mut self, name: &str, expression: &Expression) -> CompileResult<()> {
        let plan = self.compile_shared(expression)?;
        self.definitions.push(Definition { name: name.into(), plan });
        Ok(())
    }

    /// Compiles an expression to a plan of the type `Boolean` or `Null`.
    pub fn compile_condition(&mut self, expression: &Expression) -> CompileResult {
        let plan = self.compile(expression)?;
        if plan.get_data_type() == DataType::Number || plan.is_string_literal() {
            return Err(expression.create_error("expected a condition, such as a comparison"));
        }
        Ok(convert_text_to_boolean(plan))
    }

    fn compile(&mut self, expression: &Expression) -> CompileResult {
        Ok(match &expression.kind {
            ExpressionKind::Null => Plan::Null,
            ExpressionKind::Boolean(boolean) => BooleanPlan::Literal(*boolean).into(),
            ExpressionKind::Number(number) => NumberPlan::Literal(number.clone()).into(),
            ExpressionKind::String(text) => TextPlan::Literal(text.clone()).into(),
            ExpressionKind::Column(name) => self.resolve_column(name),
            ExpressionKind::Call { name, arguments } => self.compile_call(expression, name, arguments)?,
            ExpressionKind::Negate(operand) => {
                NumberPlan::Function(NumberFunction::Negate, self.compile(operand)?).into()
            }
            ExpressionKind::Not(operand) => BooleanPlan::Not(self.compile_condition(operand)?).into(),
            ExpressionKind::IsNull(operand) => BooleanPlan::IsNull(self.compile(operand)?).into(),
            ExpressionKind::Binary { operator, left, right } => self.compile_binary(*operator, left, right)?,
            ExpressionKind::Between { operand, low, high } => self.compile_between(operand, low, high)?,
            ExpressionKind::In { operand, items } => self.compile_in(operand, items)?,
        })
    }

    /// Compiles an expression whose plan is used more than once. Without caching, a chain of such plans would take
    /// exponential time.
    fn compile_shared(&mut self, expression: &Expression) -> CompileResult {
        let plan = self.compile(expression)?;
        if matches!(plan, Plan::Null | Plan::Field(_) | Plan::Shared { .. }) || expression.is_number_or_string() {
            return Ok(plan);
        }
        self.shared_plan_count += 1;
        Ok(Plan::Shared { cache_key: self.shared_plan_count, data_type: plan.get_data_type(), plan: Arc::new(plan) })
    }

    fn resolve_column(&mut self, name: &str) -> Plan {
        if let Some(definition) = find_definition(&self.definitions, name) {
            return definition.plan.clone();
        }
        let names = &mut self.input_usage.column_names;
        let name_index = names.iter().position(|known_name| known_name == name).unwrap_or_else(|| {
            names.push(name.into());
            names.len() - 1
        });
        Plan::Field(FieldReference::Named(name_index))
    }

    fn compile_binary(&mut self, operator: BinaryOperator, left: &Expression, right: &Expression) -> CompileResult {
        Ok(match operator {
            BinaryOperator::Arithmetic(operator) => {
                NumberPlan::Arithmetic(self.compile(left)?, operator, self.compile(right)?).into()
            }
            BinaryOperator::Comparison(operator) => self.compile_comparison(left, operator, right)?,
            BinaryOperator::Concatenate => TextPlan::Concatenate(self.compile(left)?, self.compile(right)?).into(),
            BinaryOperator::And => {
                BooleanPlan::And(self.compile_condition(left)?, self.compile_condition(right)?).into()
            }
            BinaryOperator::Or => BooleanPlan::Or(self.compile_condition(left)?, self.compile_condition(right)?).into(),
            BinaryOperator::Like => {
                let pattern = translate_like_pattern(get_string_literal(right, "the pattern")?);
                BooleanPlan::Matches(self.compile(left)?, compile_regex(&pattern, right)?).into()
            }
            BinaryOperator::RegexLike => {
                let pattern = get_string_literal(right, "the pattern")?;
                BooleanPlan::Matches(self.compile(left)?, compile_regex(pattern, right)?).into()
            }
        })
    }
}

fn convert_text_to_boolean(plan: Plan) -> Plan {
    if plan.get_data_type() == DataType::Text { BooleanPlan::FromText(plan).into() } else { plan }
}

/// `role` describes `expression` in the error message.
fn get_string_literal<'e>(expression: &'e Expression, role: &str) -> CompileResult<&'e str> {
    match &expression.kind {
        ExpressionKind::String(text) => Ok(text),
        _ => Err(expression.create_error(format!("{role} must be a string in single quotes"))),
    }
}

fn compile_regex(pattern: &str, source: &Expression) -> CompileResult<Regex> {
    Regex::new(pattern).map_err(|error| {
        // A syntax error is printed on several lines, of which the last one has the cause.
        let description = error.to_string();
        let cause = description.lines().last().unwrap_or_default().trim_start_matches("error: ");
        source.create_error(format!("invalid regular expression ({cause})"))
    })
}

/// The regular expression for a `LIKE` pattern, in which `%` matches any bytes and `_` matches one character.
fn translate_like_pattern(pattern: &str) -> String {
    // Without an anchor and a wildcard at its ends, the regular expression becomes a substring search.
    let mut regex = String::from(if pattern.starts_with('%') { "(?s)" } else { r"(?s)\A" });
    for character in pattern.trim_matches('%').chars() {
        match character {
            '%' => regex += "(?-u:.)*",
            '_' => regex += ".",
            _ => regex += &regex::escape(&character.to_string()),
        }
    }
    regex + if pattern.ends_with('%') { "" } else { r"\z" }
}
