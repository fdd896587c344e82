//! etcd up to 3.4: `2024-03-09 10:00:00.000000 W | package: message`.

use super::{Format, looks_continued, nothing_more};
use crate::model::Level;
use crate::parse::record::Record;
use crate::text::time::dated;

pub(super) static FORMAT: Format = Format {
    may_begin: |byte| byte.is_ascii_digit(),
    start,
    continues: looks_continued,
    complete: nothing_more,
    #[cfg(test)]
    samples: &[("2024-03-09 10:00:00.000001 W | wal: sync took long", "capnslog")],
};

fn start(line: &str, record: &mut Record) -> bool {
    let Some((stamp, rest)) = dated(line) else { return false };
    let &[b' ', letter, b' ', b'|', b' ', ..] = rest.as_bytes() else { return false };
    record.format = "capnslog".into();
    record.stamp = Some(stamp);
    record.level = Level::from_letter(letter);
    record.message.push_str(&rest[5..]);
    if let Some((package, _)) = rest[5..].split_once(": ").filter(|(package, _)| !package.contains(' ')) {
        record.attrs.insert("logger", package);
    }
    record.level.is_some()
}
