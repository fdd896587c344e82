//! One run explained, with the other runs as its baseline: for a terminal, as a page, as Markdown or as JSON.

mod budget;
mod contents;
mod during;
mod html;
mod json;
mod logs;
mod markdown;
mod outcomes;
mod outline;
mod querier;
mod reason;
mod run;
mod secrets;
mod state;
mod terminal;
mod text;
mod timeline;

use anyhow::Result;
use futures::try_join;

use self::contents::Contents;
use self::outcomes::FailedTests;
use self::outline::{Heading, Section};
use self::querier::Querier;
use self::reason::Findings;
use self::run::{Choice, Run, Summary};
use self::timeline::Timeline;
use crate::engine::Engine;

#[derive(Debug)]
pub(crate) struct Report {
    heading: Heading,
    summary: Summary,
    baseline: Vec<String>,
    findings: Findings,
    /// Those with entries. If one says why the run failed, it is the first.
    sections: Vec<Section>,
    empty_sections: Vec<&'static str>,
    /// Missing where nothing has a time.
    timeline: Option<Timeline>,
    /// What the logs lack, and what is a guess.
    caveats: Vec<String>,
}

impl Report {
    /// Explains `run`, or else the latest failed one.
    pub(crate) async fn build(engine: &Engine, run: Option<&str>) -> Result<Self> {
        let all = &Querier { engine, run: None };
        let choice = Choice::make(all, run).await?;
        let name = choice.name.clone();
        let contents = &Contents::of(Querier { engine, run: Some(&name) })?;
        let (run, symptoms, failures) =
            try_join!(Run::load(choice, contents), logs::Symptoms::load(contents), reason::failures(contents))?;
        let run = &run;

        let causes = async {
            let (findings, history, new_patterns) = try_join!(
                Findings::load(all, run, failures),
                outcomes::History::load(all, run),
                logs::new_patterns(all, run),
            )?;
            let (tests, patterns) = try_join!(
                FailedTests::load(contents, run, &history, &findings, &new_patterns),
                logs::patterns(&contents.querier, run, &new_patterns),
            )?;
            Ok((findings, tests, patterns, new_patterns.is_empty()))
        };
        let ((findings, mut tests, patterns, nothing_new), steps, state, guess, unfinished, timeline) = try_join!(
            causes,
            outcomes::failed_steps(contents),
            state::sections(contents, run),
            reason::guess(&contents.querier, run),
            outcomes::unfinished(contents, run),
            Timeline::load(contents, run),
        )?;

        let mut sections = vec![findings.section(run, &steps, &mut tests)];
        sections.extend(state);
        sections.extend([guess, outcomes::other_steps(run, &steps, &findings)]);
        sections.extend(tests.sections(run, &findings));
        sections.extend([unfinished, patterns, symptoms.section(run)]);
        let empty_sections = sections.extract_if(.., |section| section.entries.is_empty()).map(|it| it.name).collect();
        let is_dump = !run.has_job_times() && sections.first().is_some_and(|first| first.name == "unhealthy");
        let caveats = run.caveats(timeline.is_some(), nothing_new, is_dump);
        Ok(Self {
            heading: run.heading(),
            summary: run.summary.clone(),
            baseline: run.baseline.clone(),
            findings,
            sections,
            empty_sections,
            timeline,
            caveats,
        })
    }
}
