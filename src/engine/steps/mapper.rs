//! [`Mapper`]: the map function of one thread.

use anyhow::Result;

use super::emit::Emitter;
use super::value::Value;
use crate::engine::input::lines::Lines;

/// One thread's mapper. It may buffer records across blocks, for example in a hash table.
pub trait Mapper<V: Value + ?Sized> {
    /// Maps one block of lines.
    fn map_block(&mut self, lines: Lines<'_>, out: &mut Emitter<'_, V>) -> Result<()>;

    /// Emits the buffered records. It is called once, after the thread's last block.
    fn finish(&mut self, _out: &mut Emitter<'_, V>) -> Result<()> {
        Ok(())
    }
}

/// A mapper that calls a closure for each block, and buffers nothing.
pub struct ClosureMapper<F>(pub F);

impl<V: Value + ?Sized, F: FnMut(Lines<'_>, &mut Emitter<'_, V>) -> Result<()>> Mapper<V> for ClosureMapper<F> {
    fn map_block(&mut self, lines: Lines<'_>, out: &mut Emitter<'_, V>) -> Result<()> {
        self.0(lines, out)
    }
}
