//! One run explained, with the other runs as its baseline: for a terminal, as a page, as Markdown or as JSON.

mod budget;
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

use self::outcomes::FailedTests;
use self::outline::{Heading, Section};
use self::querier::Querier;
use self::reason::Findings;
use self::run::{Run, Summary};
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
        let querier = Querier::new(engine)?;
        querier.see(None)?;
        let run = Run::choose(&querier, run).await?;
        let findings = Findings::load(&querier, &run).await?;
        let history = outcomes::History::load(&querier, &run).await?;
        let new_patterns = logs::new_patterns(&querier, &run).await?;

        querier.see(Some(&run.name))?;
        let steps = querier.saved("failed-steps", &[]).await?;
        let mut tests = FailedTests::load(&querier, &run, &history, &findings, &new_patterns).await?;
        let mut sections = vec![findings.section(&run, &steps, &mut tests)];
        let has_objects = state::has_objects(&querier).await?;
        sections.extend(state::sections(&querier, &run, has_objects).await?);
        sections.push(reason::guess(&querier, &run).await?);
        sections.push(outcomes::other_steps(&run, &steps, &findings));
        sections.extend(tests.sections(&run, &findings));
        sections.push(outcomes::unfinished(&querier, &run).await?);
        sections.push(logs::patterns(&querier, &run, &new_patterns).await?);
        sections.push(logs::symptoms(&querier, &run, has_objects).await?);
        let empty_sections = sections.extract_if(.., |section| section.entries.is_empty()).map(|it| it.name).collect();
        let timeline = Timeline::load(&querier, &run).await?;
        let is_dump = !run.has_job_times() && sections.first().is_some_and(|first| first.name == "unhealthy");
        let caveats = run.caveats(&querier, timeline.is_some(), new_patterns.is_empty(), is_dump).await?;
        Ok(Self {
            heading: run.heading(),
            summary: run.summary,
            baseline: run.baseline,
            findings,
            sections,
            empty_sections,
            timeline,
            caveats,
        })
    }
}
