//! The syntax tree of an expression.

use super::arithmetic::ArithmeticOperator;
use super::comparison::ComparisonOperator;
use crate::table::value::Decimal;

pub struct Expression {
    /// The byte offset at which the expression starts in its source text.
    pub offset: usize,
    pub kind: ExpressionKind,
}

pub enum ExpressionKind {
    Null,
    Boolean(bool),
    Number(Decimal),
    String(String),
    Column(String),
    Call { name: String, arguments: Vec<Expression> },
    Negate(Box<Expression>),
    Not(Box<Expression>),
    IsNull(Box<Expression>),
    Binary { operator: BinaryOperator, left: Box<Expression>, right: Box<Expression> },
    Between { operand: Box<Expression>, low: Box<Expression>, high: Box<Expression> },
    In { operand: Box<Expression>, items: Vec<Expression> },
}

#[derive(Clone, Copy)]
pub enum BinaryOperator {
    Arithmetic(ArithmeticOperator),
    Comparison(ComparisonOperator),
    Concatenate,
    And,
    Or,
    Like,
    RegexLike,
}

impl Expression {
    pub fn is_number_or_string(&self) -> bool {
        matches!(self.kind, ExpressionKind::Number(_) | ExpressionKind::String(_))
    }

    pub fn create_error(&self, message: impl Into<String>) -> ExpressionError {
        ExpressionError { offset: self.offset, message: message.into() }
    }
}

/// A syntax or type error, at a byte offset of the source text.
#[derive(Debug)]
pub struct ExpressionError {
    pub offset: usize,
    pub message: String,
}
