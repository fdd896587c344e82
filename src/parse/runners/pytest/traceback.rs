//! Why and where a test failed, from its traceback in any of pytest's styles.

use crate::parse::runners::failure::Failure;
use crate::parse::runners::indent_of;

/// Whether pytest marks the line as part of the error.
pub(super) fn is_error_line(text: &str) -> bool {
    text == "E" || text.starts_with("E   ")
}

/// The error is the last that was raised. The place is the first that is no library's, and so mostly the test's own.
pub(in crate::parse::runners) fn read(traceback: &str) -> Failure {
    let lines: Vec<&str> = traceback.lines().filter(|line| !line.starts_with("[gw")).collect();
    let place = frames(traceback).next().map(|frame| format!("{}:{}", frame.path, frame.line));
    let message = marked_error(&lines).or_else(|| doctest_error(&lines)).or_else(|| native_error(&lines));
    Failure::new(&message.unwrap_or_else(|| lines.join("\n")), place.as_deref())
}

fn marked_error(lines: &[&str]) -> Option<String> {
    let is_marked = |line: &&str| is_error_line(line.trim());
    let end = lines.iter().rposition(is_marked)? + 1;
    let start = lines[..end].iter().rposition(|line| !is_marked(line)).map_or(0, |before| before + 1);
    Some(lines[start..end].iter().map(|line| &line.trim_start()[1..]).collect::<Vec<_>>().join("\n"))
}

fn doctest_error(lines: &[&str]) -> Option<String> {
    let starts = ["Expected:", "Expected nothing", "Differences (", "UNEXPECTED EXCEPTION: "];
    let start = lines.iter().position(|line| starts.iter().any(|start| line.trim_start().starts_with(start)))?;
    let error = lines[start..].iter().take_while(|line| frame(line).is_none() && !line.contains("Traceback (most"));
    Some(error.copied().collect::<Vec<_>>().join("\n"))
}

/// In Python's own style the error follows the last frame and its code.
fn native_error(lines: &[&str]) -> Option<String> {
    let last_frame = lines.iter().rposition(|line| line.trim_start().starts_with("File \""))?;
    let error = lines[last_frame..].iter().skip_while(|line| indent_of(line) >= indent_of(lines[last_frame]));
    Some(error.copied().collect::<Vec<_>>().join("\n"))
}

pub(super) struct Frame<'a> {
    pub(super) path: &'a str,
    pub(super) line: u32,
    /// The function, or the error.
    pub(super) rest: &'a str,
}

/// Those outside Python and its installed packages.
pub(super) fn frames(traceback: &str) -> impl Iterator<Item = Frame<'_>> {
    const LIBRARIES: [&str; 6] = ["-packages/", "-packages\\", "/lib/python", "\\Lib\\", "<", "_pytest"];
    traceback.lines().filter_map(frame).filter(|frame| !LIBRARIES.iter().any(|folder| frame.path.contains(folder)))
}

/// Reads `pot.py:7: in brew` or `File "pot.py", line 7, in brew`.
pub(super) fn frame(line: &str) -> Option<Frame<'_>> {
    let text = line.trim();
    if let Some(rest) = text.strip_prefix("File \"") {
        let (path, rest) = rest.split_once("\", line ")?;
        let (line, rest) = rest.split_once([',', ' ']).unwrap_or((rest, ""));
        return Some(Frame { path, line: line.parse().ok()?, rest: rest.trim_start() });
    }
    let (place, rest) = text.split_once(' ').unwrap_or((text, ""));
    let (path, line) = place.strip_suffix(':')?.rsplit_once(':')?;
    path.contains('.').then_some(Frame { path, line: line.parse().ok()?, rest })
}
