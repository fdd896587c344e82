//! Paths as text, with `/` between their parts whatever they came from.

use std::fmt::Write;
use std::path::{Component, Path};

/// Bytes that are no UTF-8 become `\xNN`, so that different names stay different.
pub(super) fn text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// The path without `.` parts, or doubled and trailing slashes.
pub(super) fn tidy(path: &Path) -> String {
    let mut tidied = String::with_capacity(path.as_os_str().len());
    for component in path.components().filter(|component| *component != Component::CurDir) {
        if component == Component::RootDir || !(tidied.is_empty() || tidied.ends_with('/')) {
            tidied.push('/');
        }
        if component != Component::RootDir {
            tidied.push_str(&text(component.as_os_str().as_encoded_bytes()));
        }
    }
    if tidied.is_empty() { ".".into() } else { tidied }
}

/// The name of an archive's member, which never points outside the archive.
pub(super) fn of_member(raw: &[u8]) -> String {
    let raw = text(raw);
    let parts: Vec<&str> = raw.split('/').filter(|part| !matches!(*part, "" | "." | "..")).collect();
    if parts.is_empty() { "(unnamed)".into() } else { parts.join("/") }
}

pub(super) fn join(folder: &str, path: &str) -> String {
    match (folder, path) {
        ("", only) | (only, "") => only.into(),
        _ => format!("{}/{path}", folder.strip_suffix('/').unwrap_or(folder)),
    }
}

/// The folder, `""` if there is none, and the file name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// What follows `folder` in `path`: `""` for the folder itself, `None` for a path outside it.
pub(super) fn inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || folder.ends_with('/') || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The folder, its parent and so on, down to `""`.
pub(super) fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| split(folder).0))
}

/// Hands out each name once: the second `a.log` is `a.log (2)`.
#[derive(Default)]
pub(super) struct Unique(foldhash::HashMap<String, u64>);

impl Unique {
    pub(super) fn claim(&mut self, mut name: String) -> String {
        while let Some(copies) = self.0.get_mut(&name) {
            *copies += 1;
            name = format!("{name} ({copies})");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_tidied() {
        for (given, tidied) in
            [("./a/", "a"), ("a//b/./c", "a/b/c"), ("./", "."), ("/", "/"), ("/a/", "/a"), ("../a", "../a")]
        {
            assert_eq!(tidy(Path::new(given)), tidied);
        }
    }

    #[test]
    fn members_stay_inside_their_archive() {
        let cases: [(&[u8], &str); 4] =
            [(b"./a/b", "a/b"), (b"/../../etc//x", "etc/x"), (b"caf\xe9.log", "caf\\xe9.log"), (b".", "(unnamed)")];
        for (raw, name) in cases {
            assert_eq!(of_member(raw), name);
        }
    }

    #[test]
    fn a_folder_holds_only_whole_parts() {
        let rests = ["a/b", "a", "ab/c"].map(|path| inside(path, "a"));
        assert_eq!(rests, [Some("b"), Some(""), None]);
    }

    #[test]
    fn no_name_is_given_twice() {
        let mut unique = Unique::default();
        let names = ["a", "a (2)", "a", "a"].map(|name| unique.claim(name.into()));
        assert_eq!(names, ["a", "a (2)", "a (2) (2)", "a (3)"]);
    }
}
