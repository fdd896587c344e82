//! `.edit`: the last statement in the user's editor.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::app::{Script, Session, coloured_sql};
use crate::folders::Scratch;
use crate::render::message;

impl Session {
    pub(super) fn edit(&mut self, _: &[&str]) -> Result<()> {
        let scratch = Scratch::new()?;
        let file = scratch.path().join("statement.sql");
        let before = self.last_sql.as_deref().map(|sql| format!("{};\n", sql.trim().trim_end_matches(';')));
        std::fs::write(&file, before.unwrap_or_default())?;
        open_in_editor(&file)?;
        let script = Script::typed(&Script::read(&file)?.text);
        if !script.is_empty() {
            message::print(&coloured_sql(&script.text))?;
            self.edited = Some(script.text.clone());
        }
        self.run_script(&script)
    }
}

fn open_in_editor(file: &Path) -> Result<()> {
    let chosen = ["VISUAL", "EDITOR"].into_iter().flat_map(std::env::var).find(|editor| !editor.trim().is_empty());
    let editor = chosen.as_deref().unwrap_or("vi");
    let terminal = File::open("/dev/tty").map_or_else(|_| Stdio::inherit(), Stdio::from);
    let status = Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file).stdin(terminal).status();
    ensure!(
        status.is_ok_and(|status| status.success()),
        "{editor} failed, so nothing was run; EDITOR names the editor"
    );
    Ok(())
}
