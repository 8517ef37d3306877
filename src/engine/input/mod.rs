//! Turns input paths into blocks of lines.
//!
//! | module | job |
//! |---|---|
//! | [`discovery`], [`walk`], [`glob`] | expand paths and globs to a list of [`source`]s |
//! | [`stream`], [`file_type`], [`transcoder`] | open one source: decompress it, reject binary data, convert to UTF-8 |
//! | [`blocks`], [`mod@format`] | find where lines and rows end |
//! | [`file_head`] | the first lines of a file, from which a job resolves its schema |
//! | [`mod@file`], [`file_ranges`] | read a source sequentially, or a plain file as parallel byte ranges |
//! | [`reader`] | distribute the blocks among threads |
//! | [`lines`], [`bad_lines`] | present one block to a mapper, and report the lines that it rejects |

mod bad_lines;
pub mod blocks;
pub mod discovery;
pub mod file;
pub mod file_head;
mod file_ranges;
mod file_type;
pub mod format;
pub mod glob;
pub mod lines;
pub mod reader;
pub mod source;
pub mod stream;
mod transcoder;
pub mod walk;
