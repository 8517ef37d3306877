//! Unpacks the archives of `-archives` and `-cacheArchive`. No entry is written outside of the destination directory.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Result, bail};
use zip::ZipArchive;
use zip::read::{ExtractOptions, SymlinkExtractAction};

use crate::engine::codec::Codec;
use crate::util::error::{fault, quote_for_display};
use crate::util::signals::run_uninterrupted;

#[derive(Clone, Copy, PartialEq)]
pub enum ArchiveFormat {
    Tar,
    GzipTar,
    Zip,
}

impl ArchiveFormat {
    /// Selects the format by suffix, in any letter case, as YARN does.
    pub fn from_file_name(file_name: &str) -> Option<Self> {
        let suffixes = [
            (".tar", Self::Tar),
            (".tar.gz", Self::GzipTar),
            (".tgz", Self::GzipTar),
            (".zip", Self::Zip),
            (".jar", Self::Zip),
        ];
        let file_name = file_name.to_ascii_lowercase();
        suffixes.into_iter().find(|(suffix, _)| file_name.ends_with(suffix)).map(|(_, format)| format)
    }

    /// Unpacks the file `archive_path` into the new directory `destination`.
    pub fn unpack(self, archive_path: &Path, destination: &Path) -> Result<()> {
        let reader = BufReader::new(File::open(archive_path)?);
        run_uninterrupted(|| fs::create_dir(destination))?;
        match self {
            Self::Tar => unpack_tar(reader, destination),
            Self::GzipTar => unpack_tar(Codec::Gzip.create_decoder(reader)?, destination),
            Self::Zip => unpack_zip(reader, destination),
        }
    }
}

fn unpack_tar(reader: impl Read, destination: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(reader);
    let mut directory_entries = Vec::new();
    for entry in archive.entries()? {
        let entry = entry?;
        if entry.header().entry_type().is_dir() {
            directory_entries.push(entry);
        } else {
            unpack_tar_entry(entry, destination)?;
        }
    }
    // A directory may be read-only, so it gets its permissions after its contents have been created.
    directory_entries.into_iter().rev().try_for_each(|entry| unpack_tar_entry(entry, destination))?;
    // The gzip checksum follows the archive's end marker.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(())
}

/// `Archive::unpack` would skip a path that contains `..` without an error.
fn unpack_tar_entry(mut entry: tar::Entry<impl Read>, destination: &Path) -> Result<()> {
    let is_unpacked = run_uninterrupted(|| entry.unpack_in(destination))?;
    if !is_unpacked {
        let message =
            format!("the entry {} is outside of the archive's directory", quote_for_display(&entry.path_bytes()));
        bail!(fault(message, "create the archive without `..` in its paths"));
    }
    Ok(())
}

fn unpack_zip(reader: BufReader<File>, destination: &Path) -> Result<()> {
    let mut archive = ZipArchive::new(reader)?;
    // Hadoop, too, writes a symbolic link in a zip file as a regular file that contains the link's target.
    let options = ExtractOptions::default().symlink_action(SymlinkExtractAction::ExtractAsFile);
    Ok(run_uninterrupted(|| archive.extract_with_options(destination, options))?)
}
