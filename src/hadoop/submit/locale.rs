//! Chooses a locale for Hadoop. In the C locale, a JVM turns non-ASCII arguments into question marks, and may then hang.

use std::process::{Command, Output};

use bstr::ByteSlice;

const DEFAULT_UTF8_LOCALE: &str = "C.UTF-8";

pub struct Locale {
    /// Whether the user's locale is installed, and its character set is larger than ASCII.
    is_user_locale_usable: bool,
    /// A UTF-8 locale that this machine has, and that the nodes therefore probably have too.
    pub utf8_locale: String,
}

impl Locale {
    pub fn detect() -> Self {
        // `locale` warns on standard error if a configured locale is not installed.
        let is_user_locale_usable = run_locale("charmap").is_some_and(|output| {
            let is_ascii = ["ANSI_X3.4-1968", "ASCII"].iter().any(|name| output.stdout.contains_str(name));
            output.stderr.is_empty() && !is_ascii
        });
        let installed_locales = run_locale("-a").map(|output| output.stdout).unwrap_or_default();
        Self { is_user_locale_usable, utf8_locale: choose_utf8_locale(&installed_locales.to_str_lossy()).to_owned() }
    }

    /// The `LC_ALL` that Hadoop's commands need, if the user's locale is not usable.
    pub fn get_client_override(&self) -> Option<&str> {
        (!self.is_user_locale_usable).then_some(&self.utf8_locale)
    }
}

fn run_locale(argument: &str) -> Option<Output> {
    Command::new("locale").arg(argument).output().ok().filter(|output| output.status.success())
}

/// Prefers `C.UTF-8`, then `en_US`, among the lines of `locale -a`.
fn choose_utf8_locale(installed_locales: &str) -> &str {
    let is_utf8 = |name: &&str| name.to_lowercase().replace('-', "").ends_with(".utf8");
    let utf8_locales: Vec<_> = installed_locales.lines().filter(is_utf8).collect();
    if utf8_locales.iter().any(|name| name.starts_with("C.")) {
        return DEFAULT_UTF8_LOCALE;
    }
    let english_locale = utf8_locales.iter().find(|name| name.starts_with("en_US."));
    english_locale.or(utf8_locales.first()).unwrap_or(&DEFAULT_UTF8_LOCALE)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_most_common_installed_utf8_locale_is_chosen() {
        for (installed_locales, expected) in [
            ("C\nC.utf8\nen_US.utf8\n", "C.UTF-8"),
            ("aa_DJ.utf8\nC\nen_US\nen_US.utf8\n", "en_US.utf8"),
            ("C\nzh_CN.gbk\nzh_CN.UTF-8\n", "zh_CN.UTF-8"),
            ("", "C.UTF-8"),
        ] {
            assert_eq!(super::choose_utf8_locale(installed_locales), expected);
        }
    }
}
