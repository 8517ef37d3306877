//! Glob patterns with the same meaning locally and on Hadoop: `*`, `?`, `[a-c]`, `[^a]`, `{a,b}`, `\` and `**`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use glob::Pattern;

const METACHARACTERS: &[u8] = b"*?[]{}\\";

/// Whether Hadoop's `FileInputFormat` skips a file or directory with this name.
pub fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_bytes(), [b'_' | b'.', ..])
}

/// Whether `path` contains a metacharacter.
pub fn is_glob(path: &OsStr) -> bool {
    path.as_bytes().iter().any(|byte| METACHARACTERS.contains(byte))
}

/// Returns a glob that matches only `path`.
pub fn escape_glob(path: &Path) -> PathBuf {
    let mut glob = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        if METACHARACTERS.contains(&byte) {
            glob.push(b'\\');
        }
        glob.push(byte);
    }
    OsString::from_vec(glob).into()
}

/// One path component of a glob.
pub enum Component {
    Literal(OsString),
    Wildcard(Pattern),
    /// `**`, which matches any number of directories.
    Recursive,
}

impl Component {
    /// Translates Hadoop's syntax to that of the `glob` crate, which has no backslash escapes, negates a character
    /// class with `!`, and rejects `**` inside a name.
    fn parse(text: &OsStr) -> Self {
        if text == "**" {
            return Self::Recursive;
        }
        let mut literal = Vec::new();
        let mut pattern = Vec::new();
        let mut has_wildcard = false;
        let mut is_in_class = false;
        let mut bytes = text.as_bytes().iter().copied();
        while let Some(byte) = bytes.next() {
            let escaped_byte = if byte == b'\\' { bytes.next() } else { None };
            literal.push(escaped_byte.unwrap_or(byte));
            match (escaped_byte, byte) {
                (Some(escaped @ (b'*' | b'?' | b'[')), _) if !is_in_class => pattern.extend([b'[', escaped, b']']),
                (Some(escaped), _) => pattern.push(escaped),
                (None, b'^') if is_in_class && pattern.ends_with(b"[") => pattern.push(b'!'),
                (None, b'*') if !is_in_class && pattern.ends_with(b"*") => {}
                (None, _) => {
                    has_wildcard |= b"*?[".contains(&byte);
                    is_in_class = byte == b'[' || (is_in_class && byte != b']');
                    pattern.push(byte);
                }
            }
        }
        match Pattern::new(&String::from_utf8_lossy(&pattern)) {
            Ok(pattern) if has_wildcard => Self::Wildcard(pattern),
            _ => Self::Literal(OsString::from_vec(literal)),
        }
    }

    /// Whether the component matches one file or directory name. Only a literal matches a hidden name or the root.
    pub fn matches(&self, name: &OsStr) -> bool {
        match self {
            Self::Literal(literal) => literal == name,
            _ if is_hidden(name) || name == "/" => false,
            Self::Wildcard(pattern) => pattern.matches(&name.to_string_lossy()),
            Self::Recursive => true,
        }
    }
}

/// Returns the components of each alternative that brace expansion of `glob` yields.
pub fn parse(glob: &Path) -> Vec<Vec<Component>> {
    let parse_alternative = |text: &Vec<u8>| Path::new(OsStr::from_bytes(text)).iter().map(Component::parse).collect();
    expand_braces(glob.as_os_str().as_bytes()).iter().map(parse_alternative).collect()
}

fn expand_braces(glob: &[u8]) -> Vec<Vec<u8>> {
    let Some(delimiter_indices) = find_first_brace_group(glob) else { return vec![glob.to_vec()] };
    let prefix = &glob[..delimiter_indices[0]];
    let suffix = &glob[delimiter_indices[delimiter_indices.len() - 1] + 1..];
    let choices = delimiter_indices.windows(2).map(|indices| &glob[indices[0] + 1..indices[1]]);
    choices.flat_map(|choice| expand_braces(&[prefix, choice, suffix].concat())).collect()
}

/// The indices of the opening brace, the top-level commas and the closing brace of the first group, if it is closed.
fn find_first_brace_group(glob: &[u8]) -> Option<Vec<usize>> {
    let mut delimiter_indices = Vec::new();
    let mut depth = 0;
    let mut bytes = glob.iter().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => _ = bytes.next(),
            (b'{', 0) | (b',', 1) => {
                depth = 1;
                delimiter_indices.push(index);
            }
            (b'{', _) => depth += 1,
            (b'}', 1) => {
                delimiter_indices.push(index);
                return Some(delimiter_indices);
            }
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// If `file` is among the inputs that `glob` selects, returns the match that includes it: the file itself, or its
/// shallowest matching ancestor with no hidden name below it.
pub fn find_matching_ancestor(glob: &[Vec<Component>], file: &Path) -> Option<PathBuf> {
    let names: Vec<_> = file.iter().collect();
    let min_depth = usize::from(file.has_root());
    (min_depth..=names.len()).find_map(|depth| {
        let (ancestor, descendants) = names.split_at(depth);
        let is_visible = !descendants.iter().any(|name| is_hidden(name));
        let is_match = is_visible && glob.iter().any(|components| matches_path(components, ancestor));
        is_match.then(|| ancestor.iter().collect())
    })
}

fn matches_path(components: &[Component], names: &[&OsStr]) -> bool {
    match (components, names) {
        ([Component::Recursive, later_components @ ..], _) if matches_path(later_components, names) => true,
        ([Component::Recursive, ..], [name, later_names @ ..]) => {
            Component::Recursive.matches(name) && matches_path(components, later_names)
        }
        ([component, later_components @ ..], [name, later_names @ ..]) => {
            component.matches(name) && matches_path(later_components, later_names)
        }
        _ => components.is_empty() && names.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_matching_ancestor_returns_shallowest_match() {
        for (glob, file, expected) in [
            ("d", "d/s/a", Some("d")),
            ("d", "dd/a", None),
            ("d", "d/_tmp/a", None),
            ("d/_tmp", "d/_tmp/a", Some("d/_tmp")),
            ("/d/*", "/d/s/a", Some("/d/s")),
            ("*/a", "/a", None),
            ("d/*/a", "d/.git/a", None),
            ("d/**/*.txt", "d/a.txt", Some("d/a.txt")),
            ("d/**/*.txt", "d/s/t/a.txt", Some("d/s/t/a.txt")),
            ("d/**/*.txt", "d/s/_t/a.txt", None),
            ("d/**", "d/s/a", Some("d")),
            ("a**b", "axb", Some("axb")),
            ("??.csv", "订单.csv", Some("订单.csv")),
            ("[^a].{txt,log}", "b.log", Some("b.log")),
            ("[^a].{txt,log}", "a.log", None),
            ("[!a-c]", "d", Some("d")),
            ("{a/{b,c},d}/e", "a/c/e", Some("a/c/e")),
            ("a{,.gz}", "a", Some("a")),
            (r"\[a\]*", "[a]1", Some("[a]1")),
            (r"\**", "*a", Some("*a")),
            (r"\*", "a", None),
            (r"x{\,}y", "x,y", Some("x,y")),
            ("a[", "a[", Some("a[")),
        ] {
            assert_eq!(
                find_matching_ancestor(&parse(glob.as_ref()), file.as_ref()),
                expected.map(PathBuf::from),
                "{glob} {file}"
            );
        }
    }
}
