//! One run explained, with the other runs as its baseline: on a terminal, or as a page.

mod budget;
mod during;
mod failures;
mod html;
mod logs;
mod outline;
mod querier;
mod run;
mod secrets;
mod terminal;
mod text;
mod timeline;

use anyhow::Result;

use self::outline::{Heading, Section};
use self::querier::Querier;
use self::run::Run;
use self::timeline::Timeline;
use crate::engine::Engine;

#[derive(Debug)]
pub(crate) struct Report {
    heading: Heading,
    sections: Vec<Section>,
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
        let history = failures::History::load(&querier, &run).await?;
        let new_patterns = logs::new_patterns(&querier, &run).await?;

        querier.see(Some(&run.name))?;
        let mut sections = vec![failures::steps(&querier, &run).await?];
        sections.extend(failures::tests(&querier, &run, &history, &new_patterns).await?);
        sections.push(failures::unfinished(&querier, &run).await?);
        sections.push(logs::patterns(&querier, &run, &new_patterns).await?);
        if run.lacks_an_explanation() {
            sections.push(logs::suspects(&querier, &run).await?);
        }
        sections.push(logs::symptoms(&querier, &run).await?);
        sections.retain(|section| !section.entries.is_empty());
        let timeline = Timeline::load(&querier, &run).await?;
        let caveats = run.caveats(&querier, timeline.is_some(), new_patterns.is_empty()).await?;
        Ok(Self { heading: run.heading(), sections, timeline, caveats })
    }
}
