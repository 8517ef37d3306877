//! `submit`: runs a job's steps as Hadoop Streaming jobs.
//!
//! | modules | purpose |
//! |---|---|
//! | [`installation`], [`locale`], [`fs`], [`client`], [`report`] | run Hadoop's commands and parse their output |
//! | [`inputs`], [`file_heads`], [`splitting`] | list and sample the input, and choose how it is split |
//! | [`submission`], [`plan`], [`distributed_cache`] | turn the user's request into a list of actions |
//! | [`command`], [`settings`] | build the `hadoop jar` command of one job |
//! | [`executor`], [`script`] | execute the actions, or print them for `--dry-run` |
//! | [`verify`], [`output`], [`permissions`] | check each job's counters, and commit the result |
//! | [`failure`], [`interrupt`] | handle a failed job or a signal |

mod client;
mod command;
mod distributed_cache;
mod executor;
mod failure;
mod file_heads;
mod fs;
mod inputs;
mod installation;
mod interrupt;
mod locale;
mod output;
mod permissions;
mod plan;
mod report;
mod script;
mod settings;
mod splitting;
mod submission;
mod verify;

use std::process;
use std::time::SystemTime;

use anyhow::Result;

use crate::engine::output::writer::write_stdout;
use crate::engine::steps::facts::Starts;
use crate::engine::wire::facts::serialize_facts;
use command::CommandBuilder;
pub use distributed_cache::Executables;
use inputs::InputLister;
use installation::Hadoop;
use output::OutputDirectory;
use plan::Planner;
use splitting::SplitConstraints;
pub use submission::{Mode, Submission};

/// Runs `submission` on Hadoop, or in [`Mode::DryRun`] prints a shell script that does.
pub fn submit(submission: &Submission) -> Result<()> {
    let reducer_count = submission.get_reducer_count()?;
    let hadoop = &Hadoop::find(&submission.settings)?;
    let run_id = &format!("{}-{}", SystemTime::UNIX_EPOCH.elapsed()?.as_nanos(), process::id());
    let mut output = OutputDirectory::new(hadoop, &submission.output, run_id)?;
    if submission.mode == Mode::Overwrite {
        output.allow_replacement()?;
    }
    settings::note_ignored_settings(submission);

    let mut lister = InputLister::new(hadoop);
    let mut facts = submission.facts.clone();
    if submission.needs.starts != Starts::Unused {
        for start in file_heads::read_starts(hadoop, &mut lister, submission)? {
            facts.add_start(start);
        }
    }
    let steps = submission.job.build_steps(&facts)?;
    let input_paths = submission.get_input_paths();
    let input_arguments = match submission.needs.file_sets[..] {
        [] => lister.get_input_arguments(&input_paths)?,
        _ => lister.get_distinct_input_arguments(&input_paths)?,
    };

    let planner = Planner { executables: &submission.executables, output: &output, run_id, reducer_count };
    let partitionings: Vec<_> = steps.plan.shuffles.iter().map(|step| step.parting).collect();
    let plan = planner.create_plan(&partitionings, input_arguments, serialize_facts(&facts, &steps));
    let replaced_name = output.get_replaced_name();
    let commands = CommandBuilder { hadoop, submission, run_id, reducer_count, replaced_name };
    let constraints = SplitConstraints::new(submission, steps.plan.input_format.as_deref());

    if submission.mode == Mode::DryRun {
        return write_stdout(&script::format_script(&plan, &commands, constraints.get_strategy_without_retry())?);
    }
    let split_strategy = constraints.choose_strategy(|| lister.estimate_size(&input_paths));
    executor::execute_plan(&plan, &commands, &output, constraints, split_strategy)
}
