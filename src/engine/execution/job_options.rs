//! [`JobOptions`]: detects a mapper and a reducer that were given different options.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::util::error::{fault, note};

/// A process's command-line options, in a form that can be compared.
#[derive(Default, Serialize, Deserialize)]
pub struct JobOptions {
    /// The options that both the mapper and the reducer use, with their values, in a canonical order.
    pub shared_options: String,
    /// See [`Needs::same_options`](crate::Needs::same_options).
    pub requires_same_options: bool,
    /// The names of the options that only the mapper uses. A reducer accepts them, so that both can get the same
    /// arguments.
    pub map_option_names: Vec<String>,
}

impl JobOptions {
    /// Fails if the options that a mapper and a reducer both use differ, and either process requires the same.
    pub(super) fn check_shared_options(&self, mapper_options: &Self) -> Result<()> {
        let requires_same_options = self.requires_same_options || mapper_options.requires_same_options;
        if requires_same_options && self.shared_options != mapper_options.shared_options {
            let message = format!(
                "the mapper has the options `{}`, and this reducer `{}`",
                mapper_options.shared_options, self.shared_options
            );
            bail!(fault(message, "give both the same options"));
        }
        Ok(())
    }

    /// Fails if this reducer was given a map option that the mapper was not.
    pub(super) fn check_map_options(&self, mapper_options: &Self) -> Result<()> {
        if let Some(name) = self.map_option_names.iter().find(|name| !mapper_options.map_option_names.contains(name)) {
            let message = format!("{name} takes effect in the mapper, but was given only to the reducer");
            bail!(fault(message, "give both the same options"));
        }
        Ok(())
    }

    /// Prints a note if this reducer has map options. For records whose mapper did not send its options.
    pub(super) fn report_unchecked_map_options(&self) {
        if !self.map_option_names.is_empty() {
            note(format_args!(
                "the reducer ignores {}, which the mapper must be given",
                self.map_option_names.join(", ")
            ));
        }
    }
}
