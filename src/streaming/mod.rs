//! `mapline streaming`: runs a Hadoop Streaming command without Java, and writes the part files that Hadoop would.
//!
//! Hadoop 3.4.2's source is the specification.
//!
//! | concern | modules |
//! |---|---|
//! | Command line and settings | [`args`], [`conf_file`], [`configuration`], [`command`], [`paths`], [`job`] |
//! | Input | [`input_files`], [`input_format`], [`splits`], [`record_reader`] |
//! | Keys and values | [`line_format`], [`key_fields`], [`partitioner`], [`comparator`], [`aggregate`], [`java`] |
//! | Shuffle | [`map_output`], [`shuffle_record`], [`reduce_input`] |
//! | A task's files and variables | [`task`], [`environment`], [`job_directory`], [`distributed_cache`], [`archive`] |
//! | Processes | [`process`], [`supervisor`], [`scheduling`], [`output_pipe`], [`stderr_log`], [`counters`], [`diagnosis`] |
//! | The map and reduce phases | [`run`] |

mod aggregate;
mod archive;
pub mod args;
mod command;
mod comparator;
mod conf_file;
mod configuration;
mod counters;
mod diagnosis;
mod distributed_cache;
mod environment;
pub mod input_files;
mod input_format;
mod java;
pub mod job;
mod job_directory;
mod key_fields;
mod line_format;
mod map_output;
mod output_pipe;
mod partitioner;
mod paths;
mod process;
mod record_reader;
mod reduce_input;
pub mod run;
mod scheduling;
mod shuffle_record;
mod splits;
mod stderr_log;
mod supervisor;
mod task;
