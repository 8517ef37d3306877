//! The aggregate functions, and the options that request them.

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::table::value::Decimal;
use crate::{Buffer, Text};

#[derive(Clone, PartialEq)]
pub enum Function {
    Count,
    Sum,
    Min,
    Max,
    Mean,
    Median,
    /// From 0 to 100.
    Percentile(Decimal),
    Distinct,
    List,
}

/// The option of each function but [`Function::Percentile`], with its help.
const OPTIONS: [(Function, &str, &str); 8] = [
    (Function::Count, "count", "Print the number of rows"),
    (Function::Sum, "sum", "Print the exact sum of a column"),
    (Function::Min, "min", "Print the minimum of a column of numbers or dates"),
    (Function::Max, "max", "Print the maximum of a column of numbers or dates"),
    (Function::Mean, "mean", "Print the mean (average) of a column"),
    (Function::Distinct, "distinct", "Print the number of distinct values in a column"),
    (Function::List, "list", "Print those values, in byte order, separated by commas"),
    (Function::Median, "median", "Print the exact median of a column"),
];

const PERCENTILE_OPTION: &str = "percentile";

impl Function {
    /// The function's name in the result's header.
    pub fn format_name(&self) -> Vec<u8> {
        if let Self::Percentile(percent) = self {
            let mut name = Buffer::default();
            percent.write(name.push("p"));
            return name.to_vec();
        }
        let (_, name, _) = OPTIONS.iter().find(|(function, ..)| function == self).expect("each function has an option");
        name.as_bytes().to_vec()
    }

    /// Whether the function reads its column as text, instead of as numbers or dates.
    pub fn takes_text(&self) -> bool {
        matches!(self, Self::Distinct | Self::List)
    }

    pub fn is_percentile(&self) -> bool {
        matches!(self, Self::Median | Self::Percentile(_))
    }

    /// Whether the function needs the individual values of a group, not just a state of constant size.
    pub fn needs_values(&self) -> bool {
        self.takes_text() || self.is_percentile()
    }
}

/// One function option.
#[derive(Clone)]
pub struct FunctionCall {
    pub function: Function,
    /// As the user wrote it. `None` for `--count`.
    pub column: Option<String>,
}

/// The function options, in the order of the command line. A derived parser would lose that order.
pub struct FunctionCalls(pub Vec<FunctionCall>);

impl clap::Args for FunctionCalls {
    fn augment_args(command: Command) -> Command {
        let create_arg = |name| Arg::new(name).long(name).action(ArgAction::Append);
        let simple_args = OPTIONS.map(|(function, name, help)| {
            let arg = create_arg(name).help(help);
            let arg = match function {
                Function::Count => arg.num_args(0).default_missing_value(""),
                _ => arg.value_name("COL").allow_negative_numbers(true),
            };
            arg.value_parser(move |column: &str| {
                let column = (function != Function::Count).then(|| column.to_owned());
                anyhow::Ok(FunctionCall { function: function.clone(), column })
            })
        });
        let percentile_arg = create_arg(PERCENTILE_OPTION)
            .help("Print the exact Pth percentile of a column, with linear interpolation")
            .value_name("P:COL")
            .value_parser(parse_percentile);
        command.args(simple_args).arg(percentile_arg)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for FunctionCalls {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut positioned_calls = Vec::new();
        for name in OPTIONS.map(|(_, name, _)| name).into_iter().chain([PERCENTILE_OPTION]) {
            let positions = matches.indices_of(name).into_iter().flatten();
            positioned_calls.extend(positions.zip(matches.get_many::<FunctionCall>(name).into_iter().flatten()));
        }
        positioned_calls.sort_by_key(|&(position, _)| position);
        Ok(Self(positioned_calls.into_iter().map(|(_, call)| call.clone()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

fn parse_percentile(text: &str) -> Result<FunctionCall> {
    let (percent, column) = text.split_once(':').context("expected P:COL, as in 95:latency")?;
    let percent = Decimal::parse(Text::from(percent))
        .filter(|percent| !percent.is_negative() && *percent <= Decimal::from(100))
        .context("P must be a number from 0 to 100")?;
    Ok(FunctionCall { function: Function::Percentile(percent), column: Some(column.to_owned()) })
}
