//! The formats that pass between processes: data [`records`], [`control`] records, and the serialized [`facts`] that
//! control records and Hadoop's distributed cache carry.

pub mod control;
pub mod facts;
pub mod records;
