//! Why the run failed: its rows of `failures`, each with what the other runs say of it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use futures::try_join;
use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::outcomes::{FailedStep, FailedTests, remark};
use super::outline::{Entry, Excerpt, MOST_ENTRIES, Section, Tone};
use super::querier::Querier;
use super::run::Run;
use super::secrets;
use super::text::{Time, safe};
use crate::display::counted;
use crate::failures::evidence::Line;
use crate::failures::{self, tells_a_cause};
use crate::model::Level;
use crate::text::pattern::pattern;

/// Each is a further test of every record of the baseline.
const MOST_COMPARED: usize = 8;
const MOST_WORDS_COMPARED: usize = 30;

const ROWS: &str = "SELECT *, count(*) OVER () AS total FROM failures ORDER BY rank LIMIT {most}";

const ELSEWHERE: &str = "
    SELECT signature, count(DISTINCT f.run) AS runs, count(DISTINCT job) AS jobs, min(start_ts) AS since
    FROM failures f JOIN runs r ON r.run = f.run
    WHERE f.run <> $run AND signature IN ({signatures})
    GROUP BY signature";

/// The end of the log with most lines that no format knows, which is what a build or a script prints.
const CONSOLE: &str = "
    SELECT source, line, byte_offset, level, message FROM events
    WHERE source = (SELECT source FROM sources WHERE unrecognized * 2 > records ORDER BY unrecognized DESC, source LIMIT 1)
    ORDER BY line DESC, byte_offset DESC LIMIT 5000";

/// A row of `failures`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Failure {
    pub(super) run: String,
    pub(super) rank: u64,
    pub(super) stage: Option<String>,
    pub(super) step: Option<String>,
    pub(super) test: Option<String>,
    pub(super) source: Option<String>,
    pub(super) line: Option<u64>,
    pub(super) ts: Option<String>,
    pub(super) message: Option<String>,
    pub(super) excerpt: Option<String>,
    pub(super) signature: String,
    /// How many rows the run has.
    #[serde(skip_serializing)]
    total: usize,
}

/// The other runs that had a failure.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Elsewhere {
    signature: String,
    pub(super) runs: u64,
    pub(super) jobs: u64,
    pub(super) since: Option<Time>,
}

#[derive(Debug)]
pub(super) struct Finding {
    pub(super) failure: Failure,
    pub(super) elsewhere: Elsewhere,
    /// Whether a run of the baseline logged its message too, and passed.
    pub(super) is_in_baseline: bool,
}

#[derive(Debug, Default)]
pub(super) struct Findings {
    /// In the order of the report, which a baseline may have changed.
    pub(super) shown: Vec<Finding>,
    pub(super) total: usize,
}

pub(super) async fn failures(contents: &Contents<'_>) -> Result<Vec<Failure>> {
    contents.querier.sql(&ROWS.replace("{most}", &MOST_ENTRIES.to_string()), &[]).await
}

impl Findings {
    pub(super) async fn load(all: &Querier<'_>, run: &Run, failures: Vec<Failure>) -> Result<Findings> {
        let (elsewhere, in_baseline) = try_join!(elsewhere(all, run, &failures), in_baseline(all, run, &failures))?;
        let total = failures.first().map_or(0, |first| first.total);
        let finding = |mut failure: Failure| {
            failure.mask_message();
            let elsewhere = elsewhere.get(&failure.signature).cloned().unwrap_or_default();
            Finding { elsewhere, is_in_baseline: in_baseline.contains(&failure.rank), failure }
        };
        let mut shown: Vec<Finding> = failures.into_iter().map(finding).collect();
        shown.sort_by_key(|finding| (finding.failure.stage.as_deref() == Some("cleanup"), finding.is_in_baseline));
        Ok(Findings { shown, total })
    }

    pub(super) fn has_step(&self, name: Option<&str>) -> bool {
        self.shown.iter().any(|finding| finding.failure.step.as_deref() == name)
    }

    /// Takes from `tests` those that it shows.
    pub(super) fn section(&self, run: &Run, steps: &[FailedStep], tests: &mut FailedTests) -> Section {
        let mut told = HashSet::new();
        let entry = |finding: &Finding| finding.entry(run, steps, told.insert(finding.failure.step.clone()), tests);
        let entries = self.shown.iter().map(entry).collect();
        let title = match self.shown.first() {
            Some(first) if first.failure.has_cause() => "Why it failed",
            _ => "It failed, and no line names a cause",
        };
        let follow_up = run.sql("FROM failures");
        Section {
            name: "failures",
            title: title.to_owned(),
            entries,
            total: self.total,
            on_screen: 4,
            aside: false,
            follow_up,
        }
    }
}

impl Failure {
    pub(super) fn made_safe(&self) -> Failure {
        let mut failure = self.clone();
        let Failure { step, test, source, message, excerpt, .. } = &mut failure;
        [step, test, source, message, excerpt].into_iter().flatten().for_each(|text| *text = safe(text));
        Failure { run: safe(&failure.run), ..failure }
    }

    fn has_cause(&self) -> bool {
        self.test.is_some() || self.message.as_deref().is_some_and(tells_a_cause)
    }

    /// A message that is part of a line may have lost the name by which a secret in it is known.
    fn mask_message(&mut self) {
        let (Some(message), Some(excerpt)) = (&mut self.message, &self.excerpt) else { return };
        let Some(start) = excerpt.find(message.as_str()) else { return };
        let (before, through) = (secrets::mask(&excerpt[..start]), secrets::mask(&excerpt[..start + message.len()]));
        *message = through.strip_prefix(&*before).unwrap_or(secrets::MASK).to_owned();
    }

    /// The lines around the message, and the command that shows more of them.
    fn entry(&self, run: &Run) -> Entry {
        let place = self.source.as_ref().map(|source| match self.line {
            Some(line) => format!("{source}:{line}"),
            None => source.clone(),
        });
        Entry {
            quote: self.message.clone(),
            excerpt: self.excerpt.as_deref().and_then(|lines| Excerpt::of(lines, self.message.as_deref())),
            follow_up: place.as_ref().and_then(|place| self.line.map(|_| run.follow_up("context").with("at", place))),
            place,
            ..Entry::default()
        }
    }
}

impl Finding {
    fn entry(&self, run: &Run, steps: &[FailedStep], is_first_of_step: bool, tests: &mut FailedTests) -> Entry {
        let failure = &self.failure;
        let is_its_step = |step: &&FailedStep| step.name.is_some() && step.name == failure.step;
        let step = if is_first_of_step { steps.iter().find(is_its_step) } else { None };
        let test = failure.test.as_deref().and_then(|name| tests.take(name));
        let step_name = failure.step.as_ref().map(|step| format!("step {step}"));
        let (text, within) = match &failure.test {
            Some(test) => (test.clone(), step_name),
            None => (step_name.or(failure.source.clone()).unwrap_or("no log of it was found".to_owned()), None),
        };
        let mut own = failure.entry(run);
        // Of a test that gave no message, the table has the line that names it.
        let is_mute = test.as_ref().is_some_and(|test| test.quote.is_none());
        own.quote.take_if(|quote| is_mute && quote.contains(&text));
        let mut entry = test.or(step.map(|step| step.entry(run))).unwrap_or_default();
        entry.remark = remark([
            within,
            Some(entry.remark).filter(|remark| !remark.is_empty()),
            self.is_in_baseline.then(|| format!("a {} logged this too", run.baseline_noun())),
            self.history(run),
        ]);
        Entry {
            tag: failure.stage.clone().unwrap_or("failed".to_owned()),
            tone: if self.is_in_baseline { Tone::Warning } else { Tone::Bad },
            text,
            follow_up: if entry.during.is_empty() { own.follow_up } else { entry.follow_up },
            whole_message: entry.quote.filter(|whole| Some(whole.trim()) != failure.message.as_deref()),
            remark: entry.remark,
            during: entry.during,
            span: entry.span,
            ..own
        }
    }

    fn history(&self, run: &Run) -> Option<String> {
        let Elsewhere { runs, jobs, since, .. } = &self.elsewhere;
        if *runs == 0 {
            return (run.other_runs > 0).then(|| "a new failure".to_owned());
        }
        let jobs = if *jobs > 0 { format!(" of {}", counted(*jobs, "job")) } else { String::new() };
        let since = since.map(|since| format!(", since {}", since.date())).unwrap_or_default();
        Some(format!("the same failure in {}{jobs}{since}", counted(*runs, "other run")))
    }
}

async fn elsewhere(querier: &Querier<'_>, run: &Run, failures: &[Failure]) -> Result<HashMap<String, Elsewhere>> {
    if run.other_runs == 0 || failures.is_empty() {
        return Ok(HashMap::new());
    }
    let signatures = failures.iter().map(|failure| format!("'{}'", failure.signature.replace('\'', "''")));
    let sql = ELSEWHERE.replace("{signatures}", &signatures.collect::<Vec<_>>().join(", "));
    let found: Vec<Elsewhere> = querier.sql(&sql, &[("run", &run.name)]).await?;
    Ok(found.into_iter().map(|found| (found.signature.clone(), found)).collect())
}

/// The ranks of the failures whose message the baseline logged too. A failed test counts whatever others logged.
async fn in_baseline(querier: &Querier<'_>, run: &Run, failures: &[Failure]) -> Result<Vec<u64>> {
    #[derive(Deserialize)]
    struct Logged {
        rank: u64,
    }
    let compared = failures.iter().filter(|failure| failure.test.is_none() && failure.has_cause()).take(MOST_COMPARED);
    let likes: Vec<(u64, String)> = compared.filter_map(|it| Some((it.rank, like(it.message.as_deref()?)?))).collect();
    if likes.is_empty() || run.baseline.is_empty() {
        return Ok(Vec::new());
    }
    let mut given: Vec<(String, &str)> = likes.iter().map(|(rank, like)| (format!("like{rank}"), &**like)).collect();
    given.extend(run.nearest_baseline().enumerate().map(|(index, name)| (format!("run{index}"), name)));
    let runs: Vec<String> = given[likes.len()..].iter().map(|(name, _)| format!("${name}")).collect();
    let tests: Vec<String> =
        likes.iter().map(|(rank, _)| format!("max(CASE WHEN message LIKE $like{rank} THEN {rank} END)")).collect();
    let sql = format!(
        "SELECT rank FROM (SELECT unnest(ranks) AS rank FROM (SELECT [{}] AS ranks FROM events WHERE run IN ({}))) WHERE rank IS NOT NULL",
        tests.join(", "),
        runs.join(", "),
    );
    let given: Vec<(&str, &str)> = given.iter().map(|(name, value)| (name.as_str(), *value)).collect();
    Ok(querier.sql::<Logged>(&sql, &given).await?.into_iter().map(|logged| logged.rank).collect())
}

/// A pattern for `LIKE` with the constant words of a message.
fn like(message: &str) -> Option<String> {
    let pattern = pattern(message);
    let words = pattern.split_whitespace().filter(|word| !word.contains(['<', '{', '}', '\\', '%']));
    let words: Vec<&str> = words.take(MOST_WORDS_COMPARED).collect();
    (words.len() > 1).then(|| format!("%{}%", words.join("%")))
}

/// For a run of which nothing says that it failed: the line that would be the reason if it had.
pub(super) async fn guess(querier: &Querier<'_>, run: &Run) -> Result<Section> {
    #[derive(Deserialize)]
    struct Row {
        source: String,
        line: u64,
        level: Option<Level>,
        message: Option<String>,
    }
    let rows: Vec<Row> = if run.may_have_failed() { querier.sql(CONSOLE, &[]).await? } else { Vec::new() };
    let source = rows.first().map(|row| row.source.clone()).unwrap_or_default();
    let records = rows.iter().rev().map(|row| Line {
        number: row.line,
        level: row.level,
        text: row.message.as_deref().unwrap_or_default(),
        ..Line::default()
    });
    let guess = failures::guess(&source, &records.collect::<Vec<_>>());
    let entry = |guess: &failures::Failure| {
        let failures::Failure { source, line, message, excerpt, step, .. } = guess.clone();
        let mut failure = Failure { source: source.clone(), line, message, excerpt, ..Failure::default() };
        failure.mask_message();
        let text = step.map(|step| format!("step {step}")).or(source).unwrap_or_default();
        Entry { tag: "a guess".to_owned(), tone: Tone::Warning, text, ..failure.entry(run) }
    };
    let title = "Nothing says that it failed, but these lines speak of failure";
    Ok(Section::of("guess", title, guess.as_slice(), entry, 1, run.follow_up("top-errors")))
}
