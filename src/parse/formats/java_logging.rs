//! java.util.logging, which takes two lines: `Mar 09, 2024 1:00:00 PM shop.Till pay`, then `SEVERE: message`.

use super::Format;
use crate::model::Level;
use crate::parse::level;
use crate::parse::record::Record;
use crate::text::time::with_month_name;

pub(super) static FORMAT: Format = Format {
    may_begin: |byte| b"JFMASOND".contains(&byte),
    start: |line, record| read(line, record).is_some(),
    continues: |message, line| message.len() < MAX_SOURCE_BYTES && !message.contains('\n') && level_of(line).is_some(),
    complete: |record| record.level = record.message.lines().nth(1).and_then(level_of),
    #[cfg(test)]
    samples: &[("Mar 09, 2024 1:00:00 PM bakery.Oven light", "java_logging")],
};

const MAX_SOURCE_BYTES: usize = 500;

fn read(line: &str, record: &mut Record) -> Option<()> {
    if !matches!(line.as_bytes(), [_, _, _, b' ', _, _, b',', ..]) {
        return None;
    }
    let (stamp, rest) = with_month_name(line)?;
    // A class and a method, or a logger.
    let source = rest.strip_prefix(' ')?;
    if source.split(' ').count() > 2 || source.split([' ', ':']).any(|word| level::named(word).is_some()) {
        return None;
    }
    record.format = "java_logging".into();
    record.stamp = Some(stamp);
    record.attrs.insert("logger", source.split(' ').next()?);
    record.message.push_str(source);
    Some(())
}

fn level_of(line: &str) -> Option<Level> {
    level::in_field(line.split_once(':')?.0)
}
