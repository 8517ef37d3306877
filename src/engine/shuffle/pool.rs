//! A free list of chunk memory. Reusing a mapping avoids its page faults and zeroing.

use anyhow::{Context, Result};
use memmap2::MmapMut;

use super::record::BATCH_BYTES;

pub struct ChunkPool {
    chunk_bytes: usize,
    free_chunks: Vec<MmapMut>,
}

impl ChunkPool {
    pub fn new(chunk_bytes: usize) -> Self {
        Self { chunk_bytes, free_chunks: Vec::new() }
    }

    /// Returns memory of the chunk size, or of `required_bytes` if an oversized record needs more.
    pub fn acquire(&mut self, required_bytes: usize) -> Result<MmapMut> {
        if let Some(memory) = self.free_chunks.pop_if(|memory| memory.len() >= required_bytes) {
            return Ok(memory);
        }
        let memory = MmapMut::map_anon(self.chunk_bytes.max(required_bytes))
            .context("cannot allocate memory for records; lower --memory")?;
        // Huge pages save page faults. Less than a batch means a tiny input, which takes less time than zeroing one.
        if required_bytes >= BATCH_BYTES {
            #[cfg(target_os = "linux")]
            let _ = memory.advise(memmap2::Advice::HugePage);
        }
        Ok(memory)
    }

    /// Keeps `memory` for reuse, unless it is oversized.
    pub fn release(&mut self, memory: MmapMut) {
        if memory.len() == self.chunk_bytes {
            self.free_chunks.push(memory);
        }
    }
}
