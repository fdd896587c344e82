//! What Ballista has to say, on a node's standard error.

use log::{LevelFilter, Log, Metadata, Record};

use crate::display::one_line;

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("ballista")
    }

    fn log(&self, record: &Record<'_>) {
        let message = record.args().to_string();
        // Our executors send no metrics, on purpose.
        if self.enabled(record.metadata()) && !message.starts_with("The metrics for stage") {
            let now = chrono::Utc::now().format("%FT%T%.3fZ");
            // An error may quote log text.
            eprintln!("{now} {} {}", record.level(), one_line(&message));
        }
    }

    fn flush(&self) {}
}

pub(super) fn start() {
    let level = std::env::var("LOGQUET_CLUSTER_LOG").ok().and_then(|level| level.parse().ok());
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(level.unwrap_or(LevelFilter::Warn));
    }
}
