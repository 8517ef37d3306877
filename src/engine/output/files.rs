//! Part files that many threads compress and write at once.
//!
//! Appending only copies bytes into the part's buffer, and queues the buffer as a block when it is full. Any thread
//! then dequeues a block, compresses it, reserves its offset in block order, and writes it without holding a lock.
//!
//! No file stays open, because there may be more parts than file descriptors.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Condvar, Mutex};
use std::{io, mem};

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;

use super::file_names::format_part_name;
use crate::engine::codec::{Codec, Compressor};

/// A block of this size is still in the L2 cache when it is written.
const MAX_PLAIN_BLOCK_BYTES: usize = 256 << 10;
/// Blocks are compressed independently, so larger ones compress better. bzip2's own blocks hold 900 kB.
const MAX_COMPRESSED_BLOCK_BYTES: usize = 864 << 10;

/// The files `part-00000`, `part-00001` and so on of one directory.
pub struct PartFiles {
    /// An open handle, because the directory's path may later name another job's directory.
    directory: File,
    compression: Option<(Codec, Compressor)>,
    block_bytes: usize,
    buffers: Vec<Mutex<PartBuffer>>,
    full_blocks: Mutex<VecDeque<Block>>,
    free_buffers: Mutex<Vec<Vec<u8>>>,
    file_ends: Mutex<Vec<FileEnd>>,
    file_end_advanced: Condvar,
}

#[derive(Default)]
struct PartBuffer {
    bytes: Vec<u8>,
    queued_block_count: u64,
}

struct Block {
    part_index: usize,
    /// The position of this block among the blocks of its part.
    block_index: u64,
    bytes: Vec<u8>,
}

/// The end of the blocks whose offsets have been reserved.
#[derive(Clone, Copy, Default)]
struct FileEnd {
    block_count: u64,
    offset: u64,
}

impl PartFiles {
    /// Opens `part_count` uncompressed files in `directory` for appending, and creates those that are missing.
    /// `buffer_bytes` limits the total size of the buffers.
    pub fn new(directory: &Path, part_count: usize, buffer_bytes: usize) -> io::Result<Self> {
        let block_bytes = (buffer_bytes / part_count.max(1)).clamp(1, MAX_PLAIN_BLOCK_BYTES);
        Self::open(directory, part_count, block_bytes, None)
    }

    /// Like [`PartFiles::new`], for files that are compressed with `codec` and have its suffix.
    pub fn with_codec(directory: &Path, part_count: usize, buffer_bytes: usize, codec: Codec) -> io::Result<Self> {
        let block_bytes = (buffer_bytes / part_count.max(1)).clamp(1, MAX_COMPRESSED_BLOCK_BYTES);
        Self::open(directory, part_count, block_bytes, Some((codec, codec.get_compressor())))
    }

    fn open(
        directory: &Path,
        part_count: usize,
        block_bytes: usize,
        compression: Option<(Codec, Compressor)>,
    ) -> io::Result<Self> {
        let files = Self {
            directory: File::open(directory)?,
            compression,
            block_bytes,
            buffers: (0..part_count).map(|_| Mutex::default()).collect(),
            full_blocks: Mutex::default(),
            free_buffers: Mutex::default(),
            file_ends: Mutex::default(),
            file_end_advanced: Condvar::new(),
        };
        for part_index in 0..part_count {
            let offset = files.open_part(part_index, OFlag::O_CREAT)?.metadata()?.len();
            files.file_ends.lock().unwrap().push(FileEnd { block_count: 0, offset });
        }
        Ok(files)
    }

    pub fn get_part_count(&self) -> usize {
        self.buffers.len()
    }

    /// Appends `bytes` to a part, and writes the blocks that are full.
    pub fn write(&self, part_index: usize, bytes: &[u8]) -> io::Result<()> {
        self.append(part_index, bytes);
        self.write_full_blocks()
    }

    /// Appends `bytes` to a part without any I/O. The caller must call [`PartFiles::write_full_blocks`] soon.
    pub fn append(&self, part_index: usize, mut bytes: &[u8]) {
        let mut buffer = self.buffers[part_index].lock().unwrap();
        while !bytes.is_empty() {
            // With very many parts the blocks are tiny. Splitting a long append into those would only add writes.
            let max_block_bytes =
                if buffer.bytes.is_empty() { self.block_bytes.max(64 << 10) } else { self.block_bytes };
            let (head, tail) = bytes.split_at(bytes.len().min(max_block_bytes - buffer.bytes.len()));
            let capacity = self.block_bytes.max(head.len());
            let missing_capacity = capacity - buffer.bytes.len();
            buffer.bytes.reserve_exact(missing_capacity);
            buffer.bytes.extend_from_slice(head);
            if buffer.bytes.len() >= self.block_bytes {
                self.queue_block(part_index, &mut buffer);
            }
            bytes = tail;
        }
    }

    /// `buffer` is locked, so the blocks of a part enter the queue in order.
    fn queue_block(&self, part_index: usize, buffer: &mut PartBuffer) {
        let bytes = mem::replace(&mut buffer.bytes, self.acquire_buffer());
        let block = Block { part_index, block_index: buffer.queued_block_count, bytes };
        buffer.queued_block_count += 1;
        self.full_blocks.lock().unwrap().push_back(block);
    }

    /// Compresses and writes blocks until the queue is empty. Any number of threads may call this at once.
    pub fn write_full_blocks(&self) -> io::Result<()> {
        loop {
            let Some(block) = self.full_blocks.lock().unwrap().pop_front() else { return Ok(()) };
            self.write_block(block)?;
        }
    }

    fn write_block(&self, mut block: Block) -> io::Result<()> {
        let mut compression_result = Ok(());
        if let Some((_, compressor)) = self.compression {
            let plain_bytes = mem::replace(&mut block.bytes, self.acquire_buffer());
            compression_result = compressor.compress_block(&plain_bytes, &mut block.bytes);
            self.release_buffer(plain_bytes);
        }
        // Other threads may be waiting for this reservation, so it is made even after an error.
        let offset = self.reserve_offset(&block);
        compression_result?;
        let file = self.open_part(block.part_index, OFlag::empty())?;
        file.write_all_at(&block.bytes, offset)?;
        self.release_buffer(block.bytes);
        // NFS may report a full disk only on close, and dropping the file would discard that error.
        Ok(nix::unistd::close(file)?)
    }

    /// Waits until the part's earlier blocks have their offsets, and returns the offset of `block`.
    ///
    /// The queue is FIFO, so other threads have already dequeued those blocks.
    fn reserve_offset(&self, block: &Block) -> u64 {
        let is_too_early = |file_ends: &mut Vec<FileEnd>| file_ends[block.part_index].block_count < block.block_index;
        let mut file_ends = self.file_end_advanced.wait_while(self.file_ends.lock().unwrap(), is_too_early).unwrap();
        let file_end = &mut file_ends[block.part_index];
        let offset = file_end.offset;
        *file_end = FileEnd { block_count: block.block_index + 1, offset: offset + block.bytes.len() as u64 };
        self.file_end_advanced.notify_all();
        offset
    }

    /// Queues the last block of every part. Nothing may be appended afterwards.
    pub fn queue_last_blocks(&self) {
        for (part_index, buffer) in self.buffers.iter().enumerate() {
            let mut buffer = buffer.lock().unwrap();
            // A file of zero bytes is not valid gzip, bzip2 or zstd, so an empty part gets one empty block.
            let needs_empty_block = self.compression.is_some() && buffer.queued_block_count == 0;
            if !buffer.bytes.is_empty() || needs_empty_block {
                self.queue_block(part_index, &mut buffer);
            }
        }
    }

    /// Writes everything that has been appended, on this thread.
    pub fn flush(&self) -> io::Result<()> {
        self.queue_last_blocks();
        self.write_full_blocks()
    }

    /// Makes the written blocks of a part durable.
    pub fn sync_part(&self, part_index: usize) -> io::Result<()> {
        self.open_part(part_index, OFlag::empty())?.sync_all()
    }

    fn open_part(&self, part_index: usize, extra_flags: OFlag) -> io::Result<File> {
        let name = format_part_name(part_index, self.compression.map(|(codec, _)| codec));
        let flags = OFlag::O_WRONLY | OFlag::O_CLOEXEC | extra_flags;
        Ok(openat(&self.directory, name.as_str(), flags, Mode::from_bits_truncate(0o666))?.into())
    }

    fn acquire_buffer(&self) -> Vec<u8> {
        self.free_buffers.lock().unwrap().pop().unwrap_or_default()
    }

    fn release_buffer(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        if buffer.capacity() <= 2 * self.block_bytes {
            self.free_buffers.lock().unwrap().push(buffer);
        }
    }
}
