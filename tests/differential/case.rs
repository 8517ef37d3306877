//! [`Case`]: builds the command line and the input files of one random job.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use bstr::{B, ByteSlice};
use fastrand::Rng;

/// The first six have one byte.
pub const SEPARATORS: [&str; 9] = ["\t", "\t", "\t", ",", " ", "|", "::", "->", "，"];

/// Field values, separated by `|`. Some are GBK. None has a minus sign or a decimal point, so Hadoop's numeric order is
/// transitive on all of their substrings.
pub const TEXT_VALUES: &[u8] =
    b"|a|b|ab|abc|B|z|\x01|\x10x|a\0|0|00|7|07|007|9|10|12|012|12a|12%|+5|1e3|100|99999999999999999999|\
    \xc3\xa9|\xe4\xb8\xad\xe6\x96\x87|\xf0\x9f\x98\x80|5\xc3\xa9|\xb1\xb1\xbe\xa9|\xed\xa0\x80|\xed\xb1z|\xe4\xb8|\xff";

pub struct Case {
    pub seed: u64,
    pub directory: PathBuf,
    /// mapline's exit code. Hadoop must fail exactly if it is not 0.
    pub expected_exit_code: i32,
    pub random: Rng,
    /// The probability that an input file is compressed.
    pub gzip_probability: f64,
    generic_options: Vec<String>,
    streaming_options: Vec<String>,
}

impl Case {
    /// A case without options, whose files will be in `directory`.
    pub fn new(seed: u64, directory: PathBuf) -> Self {
        fs::create_dir_all(directory.join("in")).unwrap();
        Self {
            seed,
            directory,
            expected_exit_code: 0,
            random: Rng::with_seed(seed),
            gzip_probability: 1.0 / 6.0,
            generic_options: Vec::new(),
            streaming_options: Vec::new(),
        }
    }

    /// The command line, with the subdirectory `output_name` as the output.
    pub fn get_arguments(&self, output_name: &str) -> Vec<String> {
        [&self.generic_options[..], &self.streaming_options, &["-output".into(), self.get_path(output_name)]].concat()
    }

    pub fn get_path(&self, name: &str) -> String {
        self.directory.join(name).to_str().unwrap().into()
    }

    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.random.choice(choices).unwrap()
    }

    /// Cycles through `choices` over the seeds of one kind of case, so that a few seeds cover all of them.
    pub fn choose_by_seed<T: Copy>(&self, choices: &[T]) -> T {
        choices[(self.seed / 20) as usize % choices.len()]
    }

    /// Chooses one of the `|`-separated `values`.
    pub fn choose_value(&mut self, values: &[u8]) -> Vec<u8> {
        self.choose(&values.split_str("|").collect::<Vec<_>>()).into()
    }

    pub fn add_generic_option(&mut self, name: &str, value: &str) {
        self.generic_options.extend([name.into(), value.into()]);
    }

    /// An empty `value` omits the option.
    pub fn add_option(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            self.streaming_options.extend([name.into(), value.into()]);
        }
    }

    /// Adds a setting in a random one of the syntaxes.
    pub fn add_setting(&mut self, name: &str, value: &str) {
        match self.random.u8(..8) {
            0 => self.add_option("-jobconf", &format!("{name}={value}")),
            1 => self.generic_options.push(format!("-D{name}={value}")),
            2 => self
                .add_conf_file(&format!("<property><name>{name}</name><value><![CDATA[{value}]]></value></property>")),
            _ => self.add_generic_option("-D", &format!("{name}={value}")),
        }
    }

    /// Adds a setting under its current or its deprecated name.
    pub fn add_renamed_setting(&mut self, names: [&str; 2], value: &str) {
        let name = self.choose(&names);
        self.add_setting(name, value);
    }

    /// Adds a setting with one of `values`, in a third of the cases.
    pub fn add_optional_setting(&mut self, name: &str, values: &[&str]) {
        if self.random.u8(..3) == 0 {
            let value = self.choose(values);
            self.add_setting(name, value);
        }
    }

    /// Adds `-conf` with a file that contains the XML elements `properties`.
    pub fn add_conf_file(&mut self, properties: &str) {
        let path = self.get_path(&format!("conf{}.xml", self.generic_options.len()));
        fs::write(&path, format!("<?xml version=\"1.0\"?>\n<configuration>{properties}</configuration>")).unwrap();
        self.add_generic_option("-conf", &path);
    }

    /// Generates lines of up to four [`TEXT_VALUES`].
    pub fn generate_lines(&mut self, separator: &str) -> Vec<Vec<u8>> {
        let max_line_count = self.choose(&[3, 30, 300]);
        let mut lines = Vec::new();
        for _ in 0..self.random.usize(..max_line_count) {
            let field_count = self.random.usize(..5);
            lines.push(bstr::join(separator, (0..field_count).map(|_| self.choose_value(TEXT_VALUES))));
        }
        lines
    }

    /// Distributes `lines` over up to three input files, and adds `-input` and random split sizes.
    pub fn add_input(&mut self, lines: &[Vec<u8>]) {
        let file_count = self.random.usize(1..4);
        let paths: Vec<_> = (0..file_count)
            .map(|file_index| self.write_input_file(file_index, lines.iter().skip(file_index).step_by(file_count)))
            .collect();
        match self.random.u8(..3) {
            0 => self.add_option("-input", &paths.join(",")),
            1 => self.streaming_options.extend(["-input".into()].into_iter().chain(paths)),
            _ => paths.iter().for_each(|path| self.add_option("-input", path)),
        }
        let byte_count: usize = lines.iter().map(Vec::len).sum();
        self.add_optional_setting("fs.local.block.size", &[&(byte_count / 3 + 2).to_string()]);
        self.add_optional_setting("mapred.min.split.size", &[&(byte_count / 2).to_string()]);
    }

    /// Writes `lines` with random line ends, and sometimes with a byte-order mark or compressed. Returns the path.
    fn write_input_file<'a>(&mut self, file_index: usize, lines: impl Iterator<Item = &'a Vec<u8>>) -> String {
        let mut content = B(self.choose(&["", "", "\u{feff}"])).to_vec();
        for line in lines {
            content.extend(line);
            content.extend(self.choose(&["\n", "\n", "\n", "\r\n", "\r"]).as_bytes());
        }
        content.pop_if(|_| self.random.bool());
        let path = self.get_path(&format!("in/{file_index}"));
        fs::write(&path, content).unwrap();
        if self.random.f64() >= self.gzip_probability {
            return path;
        }
        assert!(Command::new("gzip").arg(&path).status().unwrap().success());
        path + ".gz"
    }
}
