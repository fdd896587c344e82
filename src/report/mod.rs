//! One run explained, with the other runs as its baseline: on a terminal, or as a page.

mod ask;
mod during;
mod failures;
mod html;
mod logs;
mod outline;
mod run;
mod secrets;
mod terminal;
mod text;
mod timeline;

use anyhow::Result;

use self::ask::Asker;
use self::outline::{Heading, Section};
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
        let ask = Asker::new(engine)?;
        ask.see(None)?;
        let run = Run::choose(&ask, run).await?;
        let history = failures::History::load(&ask, &run).await?;
        let new_patterns = logs::new_patterns(&ask, &run).await?;

        ask.see(Some(&run.name))?;
        let mut sections = vec![failures::steps(&ask, &run).await?];
        sections.extend(failures::tests(&ask, &run, &history, &new_patterns).await?);
        sections.push(failures::unfinished(&ask, &run).await?);
        sections.push(logs::patterns(&ask, &run, &new_patterns).await?);
        if run.lacks_an_explanation() {
            sections.push(logs::suspects(&ask, &run).await?);
        }
        sections.push(logs::symptoms(&ask, &run).await?);
        sections.retain(|section| !section.entries.is_empty());
        let timeline = Timeline::load(&ask, &run).await?;
        let caveats = run.caveats(&ask, timeline.is_some(), new_patterns.is_empty()).await?;
        Ok(Self { heading: run.heading(), sections, timeline, caveats })
    }
}
