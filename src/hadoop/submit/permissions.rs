//! Copies a directory's group, ACL and mode, so that a replacement is accessible to the same users.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::fs::FileStatus;
use super::installation::Hadoop;

/// Gives `destination` the group, ACL and mode of `source`.
///
/// Each command starts a JVM, so only the attributes that differ between the two statuses are set.
pub fn copy_permissions(hadoop: &Hadoop, source: &FileStatus, destination: &FileStatus) -> Result<()> {
    if source.ownership != destination.ownership {
        copy_group(hadoop, source, destination)?;
    }
    // `-setfacl --set` keeps the existing default entries if the new ACL has none.
    if destination.has_acl {
        hadoop.run_fs("-setfacl -b", &[&destination.path])?;
    }
    if source.has_acl {
        let acl = hadoop.run_fs("-getfacl", &[&source.path])?;
        hadoop.run_fs("-setfacl --set", &[format_acl_spec(&acl.to_str_lossy()).as_ref(), &*destination.path])?;
    }
    // Removing an ACL can change the group's permission bits.
    if source.mode != destination.mode || destination.has_acl {
        hadoop.run_fs("-chmod", &[format!("{:04o}", source.mode).as_ref(), &*destination.path])?;
    }
    Ok(())
}

fn copy_group(hadoop: &Hadoop, source: &FileStatus, destination: &FileStatus) -> Result<()> {
    let stat_output = hadoop.run_fs("-stat", &["%g".as_ref(), &*source.path, &*destination.path])?;
    let stat_output = stat_output.to_str_lossy();
    let [source_group, destination_group] = stat_output.lines().collect::<Vec<_>>()[..] else {
        bail!("cannot parse {stat_output:?} from `hadoop fs -stat`");
    };
    // HDFS refuses `-chgrp` to a non-member even if it would change nothing.
    if source_group != destination_group {
        hadoop.run_fs("-chgrp -R", &[source_group.as_ref(), &*destination.path])?;
    }
    Ok(())
}

/// Converts the output of `-getfacl`, which has comments such as `# owner: ann` and `\t#effective:r--`, to a list.
fn format_acl_spec(getfacl_output: &str) -> String {
    let entry_lines = getfacl_output.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    entry_lines.filter_map(|line| line.split('\t').next()).collect::<Vec<_>>().join(",")
}
