//! The steps of a job whose functions all have a state of constant size: count, sum, min, max and mean.

use std::sync::Arc;

use super::group_state::GroupState;
use super::groups::{Columns, Groups};
use super::plan::Plan;
use super::result_writer::write_group;
use crate::table::batch::Batch;
use crate::table::mapper::BatchMapper;
use crate::{Emitter, Result, Steps, Table};

/// The key of a record is the group, and its value the group's partial state.
pub fn build_steps<'a>(table: Table, plan: Arc<Plan>) -> Steps<'a> {
    let mapper_plan = plan.clone();
    let create_mapper =
        move |memory_limit| StateMapper { groups: Groups::new(&mapper_plan, memory_limit), plan: mapper_plan.clone() };
    Table::map_batches(vec![table], create_mapper)
        .reduce(move |key, state, out| write_group(&plan, key, state, &[], &[], out))
}

struct StateMapper {
    plan: Arc<Plan>,
    groups: Groups,
}

impl BatchMapper<GroupState> for StateMapper {
    fn map_batch(&mut self, _: usize, batch: Batch, out: &mut Emitter<GroupState>) -> Result<()> {
        self.groups.update(&Columns::extract(&self.plan, batch)?);
        if self.groups.needs_flush(0) {
            self.flush(out);
        }
        Ok(())
    }

    fn flush(&mut self, out: &mut Emitter<GroupState>) {
        self.groups.flush(|_, key, state| out.emit_combined(key, state));
    }
}
