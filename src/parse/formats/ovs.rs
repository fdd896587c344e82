//! Open vSwitch and OVN: `2024-03-09T10:00:00.123Z|00007|module|WARN|message`.

use super::{Format, nothing_more};
use crate::model::Level;
use crate::parse::record::Record;
use crate::text::time::dated;

pub(super) static FORMAT: Format = Format {
    may_begin: |byte| byte.is_ascii_digit(),
    start: |line, record| read(line, record).is_some(),
    continues: super::is_indented,
    complete: nothing_more,
    #[cfg(test)]
    samples: &[("2024-03-09T10:00:00.123Z|00007|timeval(handler2)|WARN|a poll took 2100ms", "ovs")],
};

fn read(line: &str, record: &mut Record) -> Option<()> {
    let (stamp, rest) = dated(line)?;
    let mut cells = rest.strip_prefix('|')?.splitn(4, '|');
    let (sequence, module, level, message) = (cells.next()?, cells.next()?, cells.next()?, cells.next()?);
    sequence.parse::<u64>().ok()?;
    record.level = Some(if level == "EMER" { Level::Fatal } else { Level::from_word(level)? });
    record.format = "ovs".into();
    record.stamp = Some(stamp);
    record.message.push_str(message);
    record.attrs.insert("logger", module);
    Some(())
}
