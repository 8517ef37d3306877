//! Sets the capacity of pipes, on Linux.

use std::os::fd::AsFd;

/// Raises the capacity of `pipe` to a whole block. With the default of 64 KB, the reader and the writer alternate
/// instead of running at the same time.
pub fn enlarge_pipe(pipe: impl AsFd) {
    resize_pipe(pipe, 1 << 20);
}

/// Does nothing if `_pipe` is not a pipe, or if the kernel refuses the capacity.
pub fn resize_pipe(_pipe: impl AsFd, _capacity_bytes: usize) {
    #[cfg(target_os = "linux")]
    let _ = nix::fcntl::fcntl(_pipe, nix::fcntl::F_SETPIPE_SZ(_capacity_bytes as i32));
}
