//! The Hadoop client and task runtime.
//!
//! | module | purpose |
//! |---|---|
//! | [`job_conf`] | setting names, value parsing, and the settings that can change a result |
//! | [`task`], `settings_check`, [`packing`] | the environment of a mapper or reducer process |
//! | [`split`] | the input that Hadoop sends to a mapper |
//! | [`submit`] | running a job on a cluster |

pub mod job_conf;
pub mod packing;
mod settings_check;
pub mod split;
pub mod submit;
pub mod task;
mod uri;
