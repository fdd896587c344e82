//! The shell, through a pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};

use crate::sandbox::{Sandbox, example, klog};

/// Only a test that fails waits so long.
const PATIENCE_MS: u64 = 120_000;
/// The line editor turns bracketed paste on when it starts to read, and off when it has a line.
const READING: &str = "\x1b[?2004h";
const HAS_READ: &str = "\x1b[?2004l";
const HUGE_JOIN: &str = "SELECT count(*) FROM generate_series(1, 3000000) a(x), generate_series(1, 3000000) b(y) \
    WHERE x * y % 7 = 9;";

struct Shell {
    terminal: PtySession,
    greeting: String,
}

impl Shell {
    /// Runs a command line in which `$0` is logquet, on a terminal of 80 by 24.
    fn start(sandbox: &Sandbox, line: &str) -> Shell {
        let mut command = sandbox.program("sh");
        command.args(["-c", &format!("stty cols 80 rows 24; {line}"), env!("CARGO_BIN_EXE_logquet")]);
        command.env("TERM", "xterm").env("NO_COLOR", "1").env("PAGER", "cat");
        let mut shell = Shell { terminal: spawn_command(command, Some(PATIENCE_MS)).unwrap(), greeting: String::new() };
        shell.greeting = shell.until(READING);
        shell
    }

    fn on_log(sandbox: &Sandbox, log: &str) -> Shell {
        sandbox.write("a.log", log);
        Shell::start(sandbox, "exec \"$0\" a.log --year 2024")
    }

    fn press(&mut self, keys: &str) {
        self.terminal.send(keys).and_then(|_| self.terminal.flush()).unwrap();
    }

    fn until(&mut self, text: &str) -> String {
        // rexpect takes each byte for a character.
        let bytes = self.terminal.exp_string(text).unwrap().chars().map(|byte| byte as u8).collect();
        String::from_utf8(bytes).unwrap().replace('\r', "")
    }

    /// Types the keys and Enter, and returns all that is printed before the next prompt.
    fn enter(&mut self, keys: &str) -> String {
        self.press(&format!("{keys}\r"));
        self.until(HAS_READ);
        self.until(READING)
    }

    #[track_caller]
    fn shows(&mut self, keys: &str, expected: &str) -> String {
        let printed = self.enter(keys);
        assert!(printed.contains(expected), "no {expected:?} after {keys:?} in:\n{printed}");
        printed
    }

    fn leave(mut self, keys: &str) {
        self.press(keys);
        self.terminal.exp_eof().unwrap();
    }
}

#[test]
fn the_greeting_says_what_was_loaded_and_its_ideas_work() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::start(&sandbox, &format!("exec \"$0\" '{}'", example("jobs")));
    let greeting = shell.greeting.clone();
    assert!(greeting.contains("3 runs: ") && greeting.contains(".saved failed-tests"), "{greeting}");
    for idea in greeting.lines().filter_map(|line| line.strip_prefix("  ")?.split("  ").next()) {
        let printed = shell.enter(idea);
        assert!(printed.lines().count() > 3 && !printed.starts_with("\nerror:"), "{idea}: {printed}");
    }
    shell.shows(".use 102", "Seeing only e2e-upgrade/102");
    shell.until("logquet e2e-upgrade/102> ");
    shell.shows("SELECT min(run) FROM events;", "e2e-upgrade/102");
    shell.shows(".runs", "e2e-upgrade/101");
    shell.leave("\\q\r");
    assert!(sandbox.list("").is_empty() && sandbox.list("../tmp").is_empty());
}

#[test]
fn without_a_store_it_says_how_to_add_logs() {
    let sandbox = Sandbox::new();
    sandbox.write("my logs/a.log", klog(3, "tick"));
    let mut shell = Shell::start(&sandbox, "exec \"$0\"");
    assert!(shell.greeting.contains(".ingest PATH"), "{}", shell.greeting);
    shell.shows(".ingest my\t", "Stored 1 run in logquet-data: my logs");
    sandbox.write("b.log", klog(1000, "tick"));
    sandbox.ok(&["ingest", "b.log"]);
    shell.shows("SELECT count(*) FROM events;", "1003");
}

#[test]
fn statements_span_lines_and_errors_end_nothing() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::on_log(&sandbox, &klog(3, "tick"));
    shell.shows("SELECT 'a;\rb' AS s,\r40 + 2\r;", "42");
    shell.shows("SELECT mesage FROM events;", "       ^^^^^^");
    shell.shows(".tabels", "did you mean .tables?");
    shell.shows(".timer maybe", ".timer on|off");
    shell.enter("CREATE VIEW late AS FROM events WHERE line > 2;");
    shell.shows("SELECT message FROM late;", "tick 2");
    shell.shows("\\d", "late");
    shell.shows("\\d events", "The file, by its path inside the run");
    shell.shows(".schema test_outcomes", "How often it was tried");
    shell.shows(".functions", "log_pattern");
    shell.shows(".functions date_b", "date_bin");
    shell.leave("\x04");
}

#[test]
fn results_fit_the_screen_and_say_how_to_see_the_rest() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::on_log(&sandbox, &klog(300, &"long ".repeat(30)));
    let table = shell.shows("FROM events;", "first 14 of 300 rows");
    assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");
    assert!(table.contains("hidden, NULL in every row shown: ") && table.contains(".more"), "{table}");
    assert_eq!(shell.shows(".last 7", "── row 7 ──").matches("long").count(), 30);
    shell.shows(".last 15", "the last result showed 14 rows");
    shell.shows(".more", "long  299");
    let around = shell.shows(".context 7 1", "around line 7 of a.log");
    let starts: Vec<_> = around.lines().filter(|line| line.contains("10:00:00")).map(|line| &line[..10]).collect();
    assert_eq!(starts, ["  │    6", "> │    7", "  │    8"]);
    shell.enter("SELECT ts FROM events WHERE line = 100;");
    shell.shows(".context 1 1", "long  100");
    shell.shows("FROM generate_series(1, 1000000000000);", "first 14 of at least");
    shell.enter("\\x");
    shell.shows("SELECT 5 AS n;", "n │ 5");
}

#[test]
fn colours_are_ours_and_never_the_logs() {
    let sandbox = Sandbox::new();
    let sql = "SELECT 'error' AS level, chr(27) || ']0;title' || chr(7) AS message;";
    let mut plain = Shell::start(&sandbox, "exec \"$0\"");
    for mode in ["table", "line", "csv", "tsv", "json", "markdown"] {
        plain.enter(&format!(".mode {mode}"));
        assert!(!plain.shows(sql, "0;title").contains(['\x1b', '\x07']), "{mode}");
    }
    let mut coloured = Shell::start(&sandbox, "unset NO_COLOR; exec \"$0\"");
    coloured.press("select ");
    coloured.until("\x1b[36mselect\x1b[0m");
    coloured.shows("'error' AS level;", "\x1b[31merror\x1b[0m");
}

#[test]
fn tab_completes_names_and_what_the_data_holds() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::on_log(&sandbox, &klog(1, "\"Baked\" temperature=220 tray=\"upper\""));
    shell.shows("sel\tmess\t fro\tev\t;", "Baked");
    shell.shows("SELECT attrs['te\t FROM events;", "220");
    shell.shows("FROM events e WHERE e.lev\t = 'i\t;", "1 row");
    shell.shows("SELECT log_pat\t'tray 5') AS p;", "tray");
    shell.shows(".sav\td top-e\tli\t1", "0 rows");
    shell.shows(".use a\t", "Seeing only a.log");
}

#[test]
fn history_lasts_and_can_be_searched() {
    let sandbox = Sandbox::new();
    let mut first = Shell::start(&sandbox, "exec \"$0\"");
    first.enter("SELECT 40 + 2\rAS answer;");
    first.enter("SELECT 1;");
    first.leave("\x04");
    assert_eq!(sandbox.list("../home/.local/state/logquet"), ["history"]);
    Shell::start(&sandbox, "exec \"$0\"").shows("\x12answ", "42");
}

#[test]
fn ctrl_c_stops_a_query_and_not_the_shell() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::start(&sandbox, "exec \"$0\" --threads 1");
    shell.press(&format!("SELECT 'begun'; {HUGE_JOIN}\r"));
    shell.until("1 row");
    shell.press("\x03");
    assert!(shell.until(READING).contains("stopped"));
    shell.press("SELECT 'half\x03");
    shell.until(READING);
    shell.shows("SELECT 40 + 2;", "42");
}

#[test]
fn logs_may_come_on_standard_input() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", klog(1234, "tick"));
    Shell::start(&sandbox, "cat a.log | \"$0\" -").shows("SELECT count(*) FROM events;", "1234");
}

#[test]
fn statements_are_edited_saved_and_sent_to_files() {
    let sandbox = Sandbox::new();
    sandbox.write("editor", "echo 'SELECT $n + 2 AS sum' > \"$1\"");
    let mut shell = Shell::start(&sandbox, "EDITOR='sh editor' exec \"$0\"");
    shell.enter(".param n=40");
    shell.shows(".edit", "42");
    shell.shows(".save summary", "--replace");
    shell.shows(".save plus-two", "Saved as");
    shell.shows(".show plus-two", "SELECT $n + 2 AS sum");
    shell.enter(".once once.csv");
    shell.shows(".saved plus-two n=1", "1 row written to once.csv");
    shell.shows(".saved plus-two n=98", "100");
    sandbox.write("two.sql", "SELECT 1 AS n; SELECT 2 AS n");
    for command in [".output all.jsonl", ".read two.sql", ".output"] {
        shell.enter(command);
    }
    assert_eq!([sandbox.read("once.csv"), sandbox.read("all.jsonl")], ["sum\n3\n", "{\"n\":1}\n{\"n\":2}\n"]);
}
