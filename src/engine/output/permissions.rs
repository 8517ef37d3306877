//! Copies the permissions of an output directory to its replacement, so that `--overwrite` never widens access.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

const ACL_ATTRIBUTES: [&str; 2] = ["system.posix_acl_access", "system.posix_acl_default"];
const OWNER_READ_WRITE: u32 = 0o600;
const GROUP_BITS: u32 = 0o070;

/// Gives `new_directory` the owner, group, ACLs and mode of `old_directory`, and removes from its files every
/// permission that no old file has.
pub fn copy_permissions(old_directory: &Path, new_directory: &Path) -> io::Result<()> {
    let old_metadata = fs::metadata(old_directory)?;
    // Only root may change the owner, and other users may choose only a group that they belong to.
    let _ = chown(new_directory, None, Some(old_metadata.gid()));
    let _ = chown(new_directory, Some(old_metadata.uid()), None);
    for attribute in ACL_ATTRIBUTES {
        match xattr::get(old_directory, attribute) {
            Ok(Some(acl)) => xattr::set(new_directory, attribute, &acl)?,
            _ => _ = xattr::remove(new_directory, attribute),
        }
    }
    let mut mode = old_metadata.mode();
    if fs::metadata(new_directory)?.gid() != old_metadata.gid() {
        // The members of the new group had the permissions of "others", and get no more than those.
        let other_bits_as_group = mode << 3;
        mode &= !GROUP_BITS | other_bits_as_group;
    }
    set_mode(new_directory, mode)?;
    restrict_file_modes(old_directory, new_directory)
}

fn restrict_file_modes(old_directory: &Path, new_directory: &Path) -> io::Result<()> {
    let old_modes = fs::read_dir(old_directory)?.map(|entry| Ok(entry?.metadata()?.mode()));
    let old_modes = old_modes.collect::<io::Result<Vec<_>>>()?;
    let Some(mode_union) = old_modes.into_iter().reduce(|left, right| left | right) else { return Ok(()) };
    for entry in fs::read_dir(new_directory)? {
        let path = entry?.path();
        set_mode(&path, fs::metadata(&path)?.mode() & (mode_union | OWNER_READ_WRITE))?;
    }
    Ok(())
}

/// Skips a `chmod` that would change nothing, because a file system without modes may reject every such call.
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if fs::metadata(path)?.mode() == mode { Ok(()) } else { fs::set_permissions(path, Permissions::from_mode(mode)) }
}
