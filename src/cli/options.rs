//! The options that every job has, and [`JobConfig`], which turns parsed options into an [`Engine`].

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Error, Result};
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, Args, Command, FromArgMatches};
use encoding_rs::Encoding;

use super::arguments::{ArgOccurrence, list_occurrences};
use super::monitor::{self, Progress};
use super::resources::{RESOURCE_OPTIONS, Resources};
use crate::engine::execution::job_options::JobOptions;
use crate::engine::execution::{Engine, PlanBuilder};
use crate::engine::input::file::InputKind;
use crate::engine::input::reader::Input;
use crate::engine::input::source::Source;
use crate::engine::steps::facts::{Facts, Needs, SideFileEncoding};
use crate::engine::steps::program::{MAP_OPTIONS, Program, REDUCE_OPTIONS};
use crate::util::budget::Budget;
use crate::util::counters::Counters;
use crate::util::error::{UsageError, fault};

#[derive(Args)]
struct CommonArgs {
    /// The character encoding of the inputs, such as gbk; the output is then UTF-8
    #[arg(long, value_name = "NAME", value_parser = parse_encoding, help_heading = MAP_OPTIONS)]
    encoding: Option<&'static Encoding>,

    /// Skip malformed lines instead of failing, and report their number
    #[arg(long, help_heading = MAP_OPTIONS)]
    skip_bad: bool,

    #[command(flatten)]
    resources: Resources,

    /// Print the counters on standard error
    #[arg(long, help_heading = RESOURCE_OPTIONS)]
    stats: bool,
}

fn parse_encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).context("try gbk, big5, shift_jis, latin1 or utf-16le")
}

/// Adds the options of the job `P` and the common options to `command`.
pub fn add_job_options<P: Program>(command: Command) -> Command {
    CommonArgs::augment_args(P::augment_args(command))
}

/// Replaces clap's error for an unknown option with a hint, if `hints` has one. See [`Program::ELSEWHERE`].
pub fn add_option_hint(error: clap::Error, hints: &[(&str, &str)]) -> Error {
    if error.kind() == ErrorKind::UnknownArgument
        && let Some(unknown_option) = error.get(ContextKind::InvalidArg).map(ToString::to_string)
        && let Some((_, hint)) = hints.iter().find(|(options, _)| options.split(' ').any(|it| it == unknown_option))
    {
        return fault(format!("this job has no option {unknown_option}"), hint).context(UsageError);
    }
    error.into()
}

/// A job and the common options, validated.
pub struct JobConfig {
    pub job: Box<dyn PlanBuilder>,
    pub needs: Needs,
    /// Command-line arguments that give another process the same options.
    pub arguments: Vec<OsString>,
    comparable_options: JobOptions,
    common_args: CommonArgs,
}

impl JobConfig {
    pub fn new<P: Program>(matches: &ArgMatches) -> Result<Self> {
        let job = P::from_arg_matches(matches)?;
        let needs = job.needs().context(UsageError)?;
        let common_args = CommonArgs::from_arg_matches(matches)?;
        let job_occurrences = list_occurrences::<P>(matches);
        let common_occurrences = list_occurrences::<CommonArgs>(matches);
        let arguments = job_occurrences.iter().chain(&common_occurrences).flat_map(|it| it.arguments.clone()).collect();
        let comparable_options = create_comparable_options(job_occurrences, &common_args, &needs);
        Ok(Self { job: Box::new(job), needs, arguments, comparable_options, common_args })
    }

    /// Disables the check that the mapper was given this reducer's map options.
    pub fn trust_map_options(&mut self) {
        self.comparable_options.map_option_names.clear();
    }

    /// Moves `inputs` into the job's file sets, one each, unless its options have named the files of a set.
    pub fn fill_file_sets(&mut self, inputs: &mut Vec<PathBuf>) -> Result<()> {
        let sets = &mut self.needs.file_sets;
        if sets.is_empty() || sets.iter().any(|set| !set.paths.is_empty()) {
            return Ok(());
        }
        if inputs.len() != sets.len() {
            let options = sets.iter().map(|set| set.option).collect::<Vec<_>>().join(" and ");
            let message = format!("the job needs {} inputs, and has {}", sets.len(), inputs.len());
            let hint = format!("name one for each of {options}, or use those options");
            return Err(fault(message, hint).context(UsageError));
        }
        for (set, input) in sets.iter_mut().zip(std::mem::take(inputs)) {
            self.arguments.push([set.option.as_ref(), input.as_os_str()].join("=".as_ref()));
            set.paths.push(input);
        }
        Ok(())
    }

    /// Combines `sources` with the options for reading them.
    pub fn create_input(&self, sources: Vec<Source>) -> Input {
        Input { sources, kind: InputKind::Text(self.common_args.encoding), skip_bad: self.common_args.skip_bad }
    }

    /// Adds the side files that `facts` lacks.
    pub fn with_side_files(&self, mut facts: Facts) -> Result<Facts> {
        let encoding = if self.common_args.encoding.is_some() { SideFileEncoding::Utf8 } else { SideFileEncoding::Any };
        facts.read_side_files(&self.needs, encoding)?;
        Ok(facts)
    }

    /// Calls `work` with an engine, and reports its progress and its counters.
    pub fn run_engine(
        &self,
        facts: &Facts,
        threading: Threading,
        progress: Option<&Progress>,
        work: impl FnOnce(Engine) -> Result<()>,
    ) -> Result<()> {
        let counters = Counters::default();
        let budget = self.common_args.resources.create_budget(&counters)?;
        let budget = match threading {
            Threading::Parallel => budget,
            Threading::Sequential => Budget { thread_count: 1, ..budget },
        };
        let engine = Engine { job: &*self.job, needs: &self.needs, facts, options: &self.comparable_options, budget };
        monitor::run_monitored(&counters, progress, self.common_args.stats, || work(engine))
    }
}

/// The number of threads that an engine may use.
#[derive(Clone, Copy)]
pub enum Threading {
    /// As many as `--threads` allows.
    Parallel,
    /// One, to preserve the order of the input.
    Sequential,
}

fn create_comparable_options(
    mut job_occurrences: Vec<ArgOccurrence>,
    common_args: &CommonArgs,
    needs: &Needs,
) -> JobOptions {
    // The sort is stable, so the order of a repeated option's values is preserved.
    job_occurrences.sort_by(|left, right| left.name.cmp(&right.name));
    let mut shared_arguments = Vec::new();
    let mut map_option_names = Vec::new();
    for occurrence in job_occurrences {
        match occurrence.help_heading.as_deref() {
            Some(MAP_OPTIONS) => map_option_names.push(occurrence.name),
            Some(REDUCE_OPTIONS) => {}
            _ => shared_arguments.extend(occurrence.arguments),
        }
    }
    map_option_names.dedup();
    // `--skip-bad` needs no check: a mapper that lacks it fails on the first bad line.
    if common_args.encoding.is_some() {
        map_option_names.push("--encoding".into());
    }
    JobOptions {
        shared_options: shared_arguments.join(" ".as_ref()).to_string_lossy().into_owned(),
        requires_same_options: needs.same_options,
        map_option_names,
    }
}
