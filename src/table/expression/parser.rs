//! Parses the text of an expression. Each token consumes the white space after it.

use winnow::ascii::{digit0, digit1};
use winnow::combinator::{
    Infix, Postfix, Prefix, alt, cut_err, eof, expression, fail, not, opt, peek, repeat, separated, terminated,
};
use winnow::error::{ContextError, ErrMode};
use winnow::prelude::*;
use winnow::stream::{LocatingSlice, Location, Stateful, Stream};
use winnow::token::{one_of, take_till, take_while};

use super::arithmetic::ArithmeticOperator::{Add, Divide, Multiply, Remainder, Subtract};
use super::ast::BinaryOperator::{self, And, Arithmetic, Comparison, Concatenate, Like, Or, RegexLike};
use super::ast::{Expression, ExpressionError, ExpressionKind};
use super::comparison::ComparisonOperator::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use crate::table::value::Decimal;
use crate::text::Text;

/// The limits bound the recursion depth of the parser and the evaluator, and the memory that a batch needs.
const MAX_NESTING_DEPTH: usize = 64;
const NESTING_ERROR: &str = "parentheses are nested more than 64 levels deep";
const MAX_NODE_COUNT: usize = 1000;
const NODE_COUNT_ERROR: &str = "the expressions have more than 1000 operators and operands";

const KEYWORDS: [&str; 8] = ["and", "or", "not", "in", "between", "like", "rlike", "is"];

/// Operator precedence, as in PostgreSQL. A higher value binds more tightly.
mod precedence {
    pub const LOWEST: i64 = 0;
    pub const OR: i64 = 1;
    pub const AND: i64 = 2;
    pub const NOT: i64 = 3;
    pub const IS: i64 = 4;
    pub const COMPARISON: i64 = 5;
    /// `IN`, `BETWEEN`, `LIKE` and `RLIKE`.
    pub const PREDICATE: i64 = 6;
    pub const CONCATENATION: i64 = 7;
    pub const SUM: i64 = 8;
    pub const PRODUCT: i64 = 9;
    pub const SIGN: i64 = 10;
}

/// The size of the expressions of one query that have been parsed so far.
#[derive(Debug, Default)]
pub struct ParserState {
    nesting_depth: usize,
    node_count: usize,
}

type Input<'a> = Stateful<LocatingSlice<&'a str>, &'a mut ParserState>;
/// The context is the error message.
type ParseError = ErrMode<ContextError<&'static str>>;
type ParseResult<T> = Result<T, ParseError>;

pub fn parse_expression(source: &str, state: &mut ParserState) -> Result<Expression, ExpressionError> {
    let mut input = Input { input: LocatingSlice::new(source), state };
    parse_complete_input(&mut input).map_err(|error| {
        let message = error.into_inner().ok().and_then(|error| error.context().next().copied());
        ExpressionError { offset: input.current_token_start(), message: message.unwrap_or("invalid syntax").into() }
    })
}

fn parse_complete_input(input: &mut Input) -> ParseResult<Expression> {
    skip_white_space(input)?;
    let expression = parse_operators(input, precedence::LOWEST)?;
    eof.context("expected an operator").parse_next(input)?;
    Ok(expression)
}

/// Parses an expression whose outermost operators have at least `min_precedence`.
fn parse_operators(input: &mut Input, min_precedence: i64) -> ParseResult<Expression> {
    expression(parse_operand)
        .current_precedence_level(min_precedence)
        .prefix(parse_prefix_operator)
        .infix(parse_infix_operator)
        .postfix(parse_postfix_operator)
        .parse_next(input)
}

fn parse_prefix_operator<'a>(input: &mut Input<'a>) -> ParseResult<Prefix<Input<'a>, Expression, ParseError>> {
    let operator = alt((
        symbol("-").value(Prefix(precedence::SIGN, |_, operand| Ok(negate_number(operand)))),
        keyword("not").value(Prefix(precedence::NOT, |_, operand| Ok(negate_condition(operand)))),
    ));
    let operator = cut_err(operator.context("expected a column, a literal or a function")).parse_next(input)?;
    count_node(input)?;
    Ok(operator)
}

fn parse_infix_operator<'a>(input: &mut Input<'a>) -> ParseResult<Infix<Input<'a>, Expression, ParseError>> {
    // `Infix` holds a function pointer, which cannot capture the operator.
    macro_rules! infix {
        ($associativity:ident, $precedence:ident, $operator:expr) => {
            Infix::$associativity(precedence::$precedence, |input, left, right| {
                create_binary(input, $operator, left, right)
            })
        };
    }
    let comparison = alt((
        alt((symbol("<>"), symbol("!="))).value(infix!(Neither, COMPARISON, Comparison(NotEqual))),
        symbol("<=").value(infix!(Neither, COMPARISON, Comparison(LessOrEqual))),
        symbol(">=").value(infix!(Neither, COMPARISON, Comparison(GreaterOrEqual))),
        symbol("<").value(infix!(Neither, COMPARISON, Comparison(Less))),
        symbol(">").value(infix!(Neither, COMPARISON, Comparison(Greater))),
        symbol("=").value(infix!(Neither, COMPARISON, Comparison(Equal))),
    ));
    let arithmetic = alt((
        symbol("+").value(infix!(Left, SUM, Arithmetic(Add))),
        symbol("-").value(infix!(Left, SUM, Arithmetic(Subtract))),
        symbol("*").value(infix!(Left, PRODUCT, Arithmetic(Multiply))),
        symbol("/").value(infix!(Left, PRODUCT, Arithmetic(Divide))),
        symbol("%").value(infix!(Left, PRODUCT, Arithmetic(Remainder))),
    ));
    alt((
        comparison,
        arithmetic,
        symbol("||").value(infix!(Left, CONCATENATION, Concatenate)),
        keyword("and").value(infix!(Left, AND, And)),
        keyword("or").value(infix!(Left, OR, Or)),
    ))
    .parse_next(input)
}

fn parse_postfix_operator<'a>(input: &mut Input<'a>) -> ParseResult<Postfix<Input<'a>, Expression, ParseError>> {
    let predicate_keyword = alt((keyword("not"), keyword("in"), keyword("between"), keyword("like"), keyword("rlike")));
    alt((
        keyword("is").value(Postfix(precedence::IS, parse_null_test)),
        peek(predicate_keyword).value(Postfix(precedence::PREDICATE, parse_predicate)),
    ))
    .parse_next(input)
}

/// Parses `[NOT] NULL`, after `operand IS`.
fn parse_null_test(input: &mut Input, operand: Expression) -> ParseResult<Expression> {
    count_node(input)?;
    let is_negated = consume(input, keyword("not"))?;
    cut_err(keyword("null").context("expected NULL")).parse_next(input)?;
    let test = Expression { offset: operand.offset, kind: ExpressionKind::IsNull(operand.into()) };
    Ok(if is_negated { negate_condition(test) } else { test })
}

/// Parses `[NOT] IN`, `BETWEEN`, `LIKE` or `RLIKE` and its arguments, after `operand`.
fn parse_predicate(input: &mut Input, operand: Expression) -> ParseResult<Expression> {
    count_node(input)?;
    let is_negated = consume(input, keyword("not"))?;
    let offset = operand.offset;
    let parse_argument = |input: &mut Input| parse_operators(input, precedence::CONCATENATION).map(Box::new);
    let kind = if consume(input, keyword("in"))? {
        let items = parse_parenthesized(input, |input| separated(1.., parse_list_item, symbol(",")).parse_next(input))?;
        ExpressionKind::In { operand: operand.into(), items }
    } else if consume(input, keyword("between"))? {
        let low = parse_argument(input)?;
        cut_err(keyword("and").context("expected AND")).parse_next(input)?;
        ExpressionKind::Between { operand: operand.into(), low, high: parse_argument(input)? }
    } else {
        let operator = alt((keyword("like").value(Like), keyword("rlike").value(RegexLike)));
        let operator = cut_err(operator.context("expected IN, BETWEEN, LIKE or RLIKE")).parse_next(input)?;
        ExpressionKind::Binary { operator, left: operand.into(), right: parse_argument(input)? }
    };
    let predicate = Expression { offset, kind };
    Ok(if is_negated { negate_condition(predicate) } else { predicate })
}

/// Parses an item of an `IN` list. Literals become one hash set, so they do not count toward [`MAX_NODE_COUNT`].
fn parse_list_item(input: &mut Input) -> ParseResult<Expression> {
    let initial_node_count = input.state.node_count;
    let item = parse_operators(input, precedence::LOWEST)?;
    if item.is_number_or_string() {
        input.state.node_count = initial_node_count;
    }
    Ok(item)
}

fn parse_operand(input: &mut Input) -> ParseResult<Expression> {
    let offset = input.current_token_start();
    let kind = match input.peek_token() {
        Some('(') => return parse_parenthesized(input, |input| parse_operators(input, precedence::LOWEST)),
        Some('\'') => ExpressionKind::String(parse_quoted(input, '\'')?),
        Some(quote @ ('"' | '`')) => ExpressionKind::Column(parse_quoted(input, quote)?),
        Some('0'..='9' | '.') => ExpressionKind::Number(parse_number(input)?),
        _ => parse_name_or_call(input)?,
    };
    count_node(input)?;
    Ok(Expression { offset, kind })
}

fn parse_name_or_call(input: &mut Input) -> ParseResult<ExpressionKind> {
    let is_identifier = |word: &str| !KEYWORDS.iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
    let name = parse_word.verify(is_identifier).parse_next(input)?;
    let lowercase_name = name.to_ascii_lowercase();
    if input.peek_token() == Some('(') {
        let arguments = parse_parenthesized(input, |input| match input.peek_token() {
            Some(')') => Ok(Vec::new()),
            _ => separated(1.., |input: &mut Input| parse_operators(input, precedence::LOWEST), symbol(","))
                .parse_next(input),
        })?;
        return Ok(ExpressionKind::Call { name: lowercase_name, arguments });
    }
    Ok(match lowercase_name.as_str() {
        "null" => ExpressionKind::Null,
        "true" => ExpressionKind::Boolean(true),
        "false" => ExpressionKind::Boolean(false),
        _ => ExpressionKind::Column(name.into()),
    })
}

fn parse_parenthesized<'a, T>(
    input: &mut Input<'a>,
    parse_content: impl FnOnce(&mut Input<'a>) -> ParseResult<T>,
) -> ParseResult<T> {
    if input.state.nesting_depth == MAX_NESTING_DEPTH {
        return cut_err(fail.context(NESTING_ERROR)).parse_next(input);
    }
    cut_err(symbol("(").context("expected an opening parenthesis")).parse_next(input)?;
    input.state.nesting_depth += 1;
    let content = parse_content(input)?;
    input.state.nesting_depth -= 1;
    cut_err(symbol(")").context("expected an operator or a closing parenthesis")).parse_next(input)?;
    Ok(content)
}

/// Parses text between two `quote`s, in which a doubled `quote` stands for one.
fn parse_quoted(input: &mut Input, quote: char) -> ParseResult<String> {
    let start = input.checkpoint();
    let segment = (quote, take_till(0.., quote), quote).map(|(_, content, _)| content);
    let segments: ParseResult<Vec<&str>> = terminated(repeat(1.., segment), not(quote)).parse_next(input);
    let Ok(segments) = segments else {
        input.reset(&start);
        return cut_err(fail.context("the quote is not closed")).parse_next(input);
    };
    skip_white_space(input)?;
    Ok(segments.join(&quote.to_string()))
}

fn parse_number(input: &mut Input) -> ParseResult<Decimal> {
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    let text = (digit0, opt(('.', digit0)), opt(exponent), take_while(0.., is_word_character)).take();
    let number = text.verify_map(|text: &str| Decimal::parse_literal(Text::from(text)));
    let number = cut_err(number.context("invalid number (quote a column name that starts with a digit)"));
    terminated(number, skip_white_space).parse_next(input)
}

/// A dot is part of a word, so that a JSON path needs no quotes.
fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.')
}

fn parse_word<'a>(input: &mut Input<'a>) -> ParseResult<&'a str> {
    terminated(take_while(1.., is_word_character), skip_white_space).parse_next(input)
}

fn keyword<'a>(expected: &'static str) -> impl Parser<Input<'a>, (), ParseError> {
    parse_word.verify(move |word: &str| word.eq_ignore_ascii_case(expected)).void()
}

fn symbol<'a>(expected: &'static str) -> impl Parser<Input<'a>, (), ParseError> {
    (expected, skip_white_space).void()
}

/// Consumes `token` if it is next, and returns whether it was.
fn consume<'a>(input: &mut Input<'a>, token: impl Parser<Input<'a>, (), ParseError>) -> ParseResult<bool> {
    Ok(opt(token).parse_next(input)?.is_some())
}

fn skip_white_space(input: &mut Input) -> ParseResult<()> {
    take_while(0.., char::is_whitespace).void().parse_next(input)
}

fn count_node(input: &mut Input) -> ParseResult<()> {
    input.state.node_count += 1;
    if input.state.node_count > MAX_NODE_COUNT {
        return cut_err(fail.context(NODE_COUNT_ERROR)).parse_next(input);
    }
    Ok(())
}

fn create_binary(
    input: &mut Input,
    operator: BinaryOperator,
    left: Expression,
    right: Expression,
) -> ParseResult<Expression> {
    count_node(input)?;
    let offset = left.offset;
    Ok(Expression { offset, kind: ExpressionKind::Binary { operator, left: left.into(), right: right.into() } })
}

fn negate_number(operand: Expression) -> Expression {
    let offset = operand.offset;
    match operand.kind {
        ExpressionKind::Number(number) => Expression { offset, kind: ExpressionKind::Number(-&number) },
        _ => Expression { offset, kind: ExpressionKind::Negate(operand.into()) },
    }
}

fn negate_condition(operand: Expression) -> Expression {
    Expression { offset: operand.offset, kind: ExpressionKind::Not(operand.into()) }
}
