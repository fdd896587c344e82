//! The event that a line of `go test -json` makes. Its tests are put together in `runners`.

use super::{Format, SINGLE_LINE, klog};
use crate::model::Level;
use crate::parse::kubernetes::insert_known;
use crate::parse::record::Record;
use crate::parse::runners::GoJsonLine;
use crate::text::time::Stamp;

/// Returns the format of what the test printed.
pub(in crate::parse) fn read(line: &GoJsonLine, record: &mut Record) -> &'static Format {
    let (package, test) = (line.package.as_deref().unwrap_or_default(), line.test.as_deref().unwrap_or_default());
    insert_known(&mut record.attrs, [("package", package), ("test", test), ("action", &line.action)]);
    let output = line.output.as_deref().map(str::trim_end).filter(|output| !output.is_empty());
    let header = output.and_then(|output| klog::header(output.trim_start()));
    match &header {
        Some(header) => klog::fill(header, record),
        None => {
            record.format = "go_test".into();
            record.level = (line.action == "fail" || line.action == "build-fail").then_some(Level::Error);
            record.message.push_str(output.unwrap_or(format!("{} {package} {test}", line.action).trim_end()));
        }
    }
    record.stamp = record.stamp.or(line.ts.map(Stamp::Exact));
    if header.is_some() { &klog::FORMAT } else { &SINGLE_LINE }
}
