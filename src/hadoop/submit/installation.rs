//! Finds a Hadoop installation and builds its commands.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::locale::Locale;
use crate::engine::input::walk::canonicalize_path;
use crate::hadoop::job_conf::JobConf;
use crate::util::error::fault;

/// The directories in which distributions keep the streaming jar, relative to the installation's home.
const JAR_DIRECTORIES: [&str; 8] = [
    "share/hadoop/tools/lib",
    ".",
    // Homebrew.
    "libexec/share/hadoop/tools/lib",
    // Cloudera parcels, Amazon EMR and Dataproc, where `hadoop` is in a `bin` next to `lib`.
    "lib/hadoop-mapreduce",
    "lib/hadoop",
    "../hadoop-mapreduce",
    "/usr/lib/hadoop-mapreduce",
    "/usr/lib/hadoop",
];

pub struct Hadoop {
    /// The path of `hadoop`.
    executable: PathBuf,
    pub locale: Locale,
    /// The user's `-D` options. They may select the file system or hold its credentials, so every command needs them.
    setting_arguments: Vec<OsString>,
}

impl Hadoop {
    pub fn find(user_settings: &JobConf) -> Result<Self> {
        let find_in_home = || which::which(Path::new(&env::var_os("HADOOP_HOME")?).join("bin/hadoop")).ok();
        let executable = which::which("hadoop").ok().or_else(find_in_home);
        Ok(Self {
            executable: executable
                .ok_or_else(|| fault("cannot find `hadoop`", "put it on PATH, or set HADOOP_HOME"))?,
            locale: Locale::detect(),
            setting_arguments: format_setting_arguments(user_settings),
        })
    }

    /// The directories that may be the installation's home.
    pub fn iter_home_directories(&self) -> impl Iterator<Item = PathBuf> {
        let configured_homes = ["HADOOP_HOME", "HADOOP_MAPRED_HOME"].into_iter().filter_map(env::var_os);
        let parent_of_bin = canonicalize_path(&self.executable).ancestors().nth(2).map(Path::to_owned);
        configured_homes.map(PathBuf::from).chain(parent_of_bin)
    }

    pub fn find_streaming_jar(&self) -> Result<PathBuf> {
        if let Some(jar) = env::var_os("HADOOP_STREAMING_JAR") {
            return Ok(jar.into());
        }
        for directory in JAR_DIRECTORIES {
            for home in self.iter_home_directories() {
                let entries = home.join(directory).read_dir().into_iter().flatten().flatten();
                if let Some(jar) = entries.map(|entry| entry.path()).find(|path| is_streaming_jar(path)) {
                    return Ok(jar);
                }
            }
        }
        Err(fault("cannot find hadoop-streaming.jar", "set HADOOP_STREAMING_JAR to its path"))
    }

    /// A command for `program`, which is `hadoop` or `yarn`.
    pub fn create_command(&self, program: &str) -> Command {
        let sibling = self.executable.with_file_name(program);
        let mut command = Command::new(if sibling.exists() { sibling } else { program.into() });
        command.envs(self.locale.get_client_override().map(|locale| ("LC_ALL", locale))).stdin(Stdio::null());
        command
    }

    /// `hadoop fs` or `hadoop job`, with the user's settings.
    pub fn create_tool_command(&self, tool: &str) -> Command {
        let mut command = self.create_command("hadoop");
        command.arg(tool).args(&self.setting_arguments);
        command
    }
}

/// `-D NAME=VALUE` for each setting.
pub fn format_setting_arguments(settings: &JobConf) -> Vec<OsString> {
    settings.iter().flat_map(|(name, value)| ["-D".into(), [name.as_ref(), value].join("=".as_ref())]).collect()
}

fn is_streaming_jar(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("hadoop-streaming")
        && name.ends_with(".jar")
        && !name.contains("sources")
        && !name.contains("tests")
}
