//! The execution mode `run`: the mapper and all steps in one process.

use anyhow::Result;

use super::Engine;
use super::reduce_phase::{ReducePhase, ReduceTarget};
use crate::engine::input::reader::{Input, Reader};
use crate::engine::output::writer::OutputWriter;
use crate::engine::shuffle::collect::Shuffle;
use crate::engine::steps::emit::EmitterConfig;
use crate::text::Text;

impl Engine<'_> {
    pub fn run(&self, input: &Input, writer: OutputWriter) -> Result<()> {
        let reader = Reader::new(input, self.budget);
        let mut facts = self.facts.clone();
        facts.read_starts(self.needs, &reader)?;
        let steps = self.job.build_steps(&facts)?;
        let shuffles = &steps.plan.shuffles;
        let budget = self.get_shuffle_budget(shuffles.len());

        let first_shuffle = Shuffle::new(budget);
        let collectors = self.read_input(reader, &steps, |blocks| {
            let mut collector = first_shuffle.create_collector();
            let mut sink = |batch: Text| collector.push(batch);
            (steps.plan.map)(blocks, EmitterConfig::for_shuffle(&mut sink, shuffles[0].value_limit, budget))?;
            Ok(collector)
        })?;

        let reduce_phase = ReducePhase { shuffles, get_steps: &|| Ok(&steps), budget };
        let target = ReduceTarget::Rows { writer, is_single_reducer: true };
        reduce_phase.run(0, target, |consume| consume(&first_shuffle.finish(collectors)?))
    }
}
