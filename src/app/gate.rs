//! Gates: `--fail-if-rows` and `--fail-if-empty`.

/// What every result must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gate {
    NoRows,
    SomeRows,
}

impl Gate {
    pub(super) fn check(self, rows: u64) -> Result<(), GateTripped> {
        match self {
            Gate::NoRows if rows > 0 => Err(GateTripped("--fail-if-rows: found rows")),
            Gate::SomeRows if rows == 0 => Err(GateTripped("--fail-if-empty: no rows")),
            _ => Ok(()),
        }
    }
}

#[derive(Debug)]
pub(crate) struct GateTripped(&'static str);

impl std::fmt::Display for GateTripped {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

impl std::error::Error for GateTripped {}
