//! Tab completion.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustyline::completion::{FilenameCompleter, Pair};

use crate::app::commands::{self, COMMANDS, is_command};
use crate::app::database::Database;
use crate::app::definitions;
use crate::app::lexer::{KEYWORDS, TokenKind, is_keyword, is_word_character, tokens};
use crate::app::session::Session;
use crate::display::{one_line, shell_quoted};
use crate::engine::Params;
use crate::queries::Catalog;
use crate::render::Batches;
use crate::render::value::Value;

/// How long Tab looks through the data. In a big store it offers what it has seen by then.
const SEARCH_TIME: Duration = Duration::from_secs(1);
const MOST_VALUES: usize = 5000;
const LONGEST_VALUE: usize = 400;

pub(super) struct Completions {
    database: Rc<Database>,
    query_folders: Vec<PathBuf>,
    parameters: Vec<String>,
    /// What the data holds, by table and column.
    seen: RefCell<BTreeMap<(String, String), Vec<String>>>,
}

impl Completions {
    pub(super) fn new(session: &Session) -> Completions {
        Completions {
            database: session.database.clone(),
            query_folders: session.query_folders.clone(),
            parameters: session.parameters.keys().cloned().collect(),
            seen: RefCell::default(),
        }
    }

    /// Where the text to replace starts, and what may replace it.
    pub(super) fn at(&self, input: &str, cursor: usize) -> (usize, Vec<Pair>) {
        let before = &input[..cursor];
        let (typed, candidates) = if is_command(before) && !before.contains('\n') {
            let name = before.split_whitespace().next().unwrap_or_default();
            let takes_path =
                |command: &commands::Command| ["PATH", "FILE"].iter().any(|it| command.arguments.contains(it));
            if before.trim_start() != name && commands::find(name).is_some_and(takes_path) {
                return FilenameCompleter::new().complete_path(input, cursor).unwrap_or_default();
            }
            self.in_command(before)
        } else {
            self.in_sql(input, before)
        };
        let starts_so = |text: &str| text.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
        let mut pairs: Vec<_> = candidates.into_iter().filter(|pair| starts_so(&pair.display)).collect();
        pairs.sort_by(|one, other| one.display.cmp(&other.display));
        pairs.dedup_by(|one, other| one.display == other.display);
        (cursor - typed.len(), pairs)
    }

    fn in_command<'a>(&self, before: &'a str) -> (&'a str, Vec<Pair>) {
        let mut words: Vec<_> = before.trim_start().split(' ').collect();
        let typed = words.pop().unwrap_or_default();
        let catalog = || Catalog::load(&self.query_folders).ok();
        let candidates = match words.as_slice() {
            [] => ending(COMMANDS.iter().map(|command| command.name), " "),
            [".schema" | "\\d"] => ending(self.tables(), ""),
            [".functions" | "\\df"] => ending(self.functions(), ""),
            [".mode"] => ending(["table", "line", "csv", "tsv", "json", "jsonl", "markdown"], ""),
            [".timer" | ".pager"] => ending(["on", "off"], ""),
            [".use"] => {
                let runs =
                    self.database.engine.run_names().unwrap_or_default().into_iter().filter(|run| is_typable(run));
                runs.map(|run| Pair { replacement: shell_quoted(&run).into_owned(), display: run }).collect()
            }
            [".saved" | ".show"] => ending(catalog().iter().flat_map(Catalog::iter).map(|query| &query.name), " "),
            [".saved", name, ..] => {
                let query = catalog().and_then(|catalog| catalog.get(name).ok().cloned());
                ending(query.iter().flat_map(|query| &query.parameters).map(|parameter| &parameter.name), "=")
            }
            _ => Vec::new(),
        };
        (typed, candidates)
    }

    fn in_sql<'a>(&self, input: &str, before: &'a str) -> (&'a str, Vec<Pair>) {
        let mut earlier: Vec<_> = tokens(before).collect();
        let is_being_typed = |(kind, _): &mut (TokenKind, &str)| {
            matches!(kind, TokenKind::Word | TokenKind::OpenText | TokenKind::Parameter | TokenKind::Comment)
        };
        let (kind, typed) = earlier.pop_if(is_being_typed).unwrap_or((TokenKind::Word, ""));
        let earlier: Vec<_> =
            earlier.into_iter().filter(|(kind, _)| !matches!(kind, TokenKind::Blank | TokenKind::Comment)).collect();
        let earlier: Vec<_> = earlier.iter().map(|(_, text)| text.to_lowercase()).collect();
        let earlier: Vec<_> = earlier.iter().map(String::as_str).collect();
        let tables = self.tables_named_in(input);
        let columns = || ending(tables.iter().flat_map(|table| self.database.column_names(table)), "");
        let candidates = match (kind, earlier.as_slice()) {
            (TokenKind::Comment, _) => Vec::new(),
            (TokenKind::Parameter, _) => ending(self.parameters.iter().map(|name| format!("${name}")), ""),
            (TokenKind::OpenText, earlier) => {
                return (&typed[1..], self.in_quotes(&tables, earlier, &input[before.len()..]));
            }
            (_, [.., "from" | "join" | "describe"]) => ending(self.tables(), ""),
            (_, [.., qualifier, "."]) => match table_called(qualifier, input, &tables) {
                Some(table) => ending(self.database.column_names(table), ""),
                None => columns(),
            },
            (_, [] | [.., ";"]) => keywords("SELECT FROM WITH EXPLAIN DESCRIBE CREATE DROP COPY SHOW", typed),
            (_, [.., "select", "*"]) => keywords(KEYWORDS, typed),
            (_, [.., last]) if ends_a_value(last) => keywords(KEYWORDS, typed),
            _ if typed.is_empty() => columns(),
            // Names are written in lower case, so capitals ask for a keyword.
            _ if typed.starts_with(char::is_uppercase) && !starting(keywords(KEYWORDS, typed), typed).is_empty() => {
                keywords(KEYWORDS, typed)
            }
            _ => {
                let mut likeliest = starting([columns(), keywords(KEYWORDS, typed)].concat(), typed);
                // Three hundred functions would drown a column that two letters name.
                if likeliest.is_empty() || typed.len() > 2 {
                    likeliest.extend(ending(self.functions().into_iter().filter(|name| !is_keyword(name)), "("));
                }
                likeliest
            }
        };
        (typed, candidates)
    }

    /// The keys of `attrs['`, and the values of `column = '`.
    fn in_quotes(&self, tables: &[String], earlier: &[&str], after: &str) -> Vec<Pair> {
        let (column, closing) = match earlier {
            [.., "attrs", "["] => (&"attrs", "']"),
            [.., column, "!", "="] | [.., column, "<", ">"] | [.., column, "in", "("] | [.., column, "="] => {
                (column, "'")
            }
            _ => return Vec::new(),
        };
        let closing = if after.starts_with('\'') { "" } else { closing };
        let has_column = |table: &&String| self.database.column_names(table).iter().any(|name| name == column);
        let mut seen = self.seen.borrow_mut();
        let mut candidates = Vec::new();
        for table in tables.iter().filter(has_column) {
            let values = seen.entry((table.clone(), column.to_string()));
            let values = values.or_insert_with(|| self.look_through(table, column).unwrap_or_default());
            let pair =
                |value: &String| Pair { display: value.clone(), replacement: value.replace('\'', "''") + closing };
            candidates.extend(values.iter().map(pair));
        }
        candidates
    }

    fn look_through(&self, table: &str, column: &str) -> Result<Vec<String>> {
        let deadline = Instant::now() + SEARCH_TIME;
        let quoted = |name: &str| name.replace('"', "\"\"");
        let sql = format!("SELECT \"{}\" FROM \"{}\"", quoted(column), quoted(table));
        let mut running = self.database.query(&sql, &Params::new())?;
        let mut found = BTreeSet::new();
        while found.len() < MOST_VALUES && Instant::now() < deadline && running.is_ready_by(deadline)? {
            let Some(batch) = running.next()? else { break };
            let values = arrow::array::AsArray::as_map_opt(batch.column(0)).map_or(batch.column(0), |map| map.keys());
            for row in 0..values.len() {
                if let Value::Text(text) = Value::at(values, row)
                    && !found.contains(text.as_ref())
                {
                    found.insert(text.into_owned());
                }
            }
        }
        Ok(found.into_iter().filter(|text| text.len() <= LONGEST_VALUE && is_typable(text)).collect())
    }

    fn tables(&self) -> Vec<String> {
        definitions().map(|table| table.name.to_owned()).chain(self.database.own_tables()).collect()
    }

    /// Before any table is named, all may be meant.
    fn tables_named_in(&self, input: &str) -> Vec<String> {
        let is_named = |table: &String| tokens(input).any(|(_, word)| word.eq_ignore_ascii_case(table));
        let (named, others): (Vec<_>, Vec<_>) = self.tables().into_iter().partition(is_named);
        if named.is_empty() { others.into_iter().filter(|table| table != "patterns").collect() } else { named }
    }

    fn functions(&self) -> Vec<String> {
        self.database.engine.function_docs().into_iter().map(|function| function.name).collect()
    }
}

/// After such a token, only a keyword can be completed.
fn ends_a_value(token: &str) -> bool {
    !is_keyword(token) && token.ends_with(|last| is_word_character(last) || matches!(last, ')' | ']' | '\'' | '"'))
}

/// The table that has this name or alias.
fn table_called<'a>(name: &str, input: &str, tables: &'a [String]) -> Option<&'a String> {
    let words = input.split(|character| !is_word_character(character));
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("as")).collect();
    let has_alias = |table: &str| {
        words.windows(2).any(|pair| pair[0].eq_ignore_ascii_case(table) && pair[1].eq_ignore_ascii_case(name))
    };
    tables.iter().find(|table| *table == name || has_alias(table))
}

/// Log text that would act on the terminal is never offered.
fn is_typable(text: &str) -> bool {
    one_line(text) == text
}

fn ending(names: impl IntoIterator<Item = impl AsRef<str>>, end: &str) -> Vec<Pair> {
    let pair = |name: &str| Pair { display: name.to_owned(), replacement: format!("{name}{end}") };
    names.into_iter().map(|name| pair(name.as_ref())).collect()
}

fn starting(mut candidates: Vec<Pair>, typed: &str) -> Vec<Pair> {
    candidates.retain(|pair| pair.display.to_lowercase().starts_with(&typed.to_lowercase()));
    candidates
}

/// In the case in which the user has begun.
fn keywords(all: &str, typed: &str) -> Vec<Pair> {
    let all = if typed.starts_with(char::is_lowercase) { all.to_lowercase() } else { all.to_owned() };
    ending(all.split(' '), " ")
}
