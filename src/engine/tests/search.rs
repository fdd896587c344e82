//! The search index never changes an answer.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ingest::{Options, Progress, ingest};
use crate::store::index::INDEX_FOLDER;

/// Few, so that patterns match. Some are letters that ignoring case makes into others.
const WORDS: &[&str] = &[
    "oven ",
    "OVEN ",
    "Kettle",
    "\u{212a}ettle",
    "kettle",
    "sieve:",
    "\u{17f}ieve:",
    "\u{130}cing",
    "icing",
    "größer",
    "GRÖßER",
    "10.0.7.1",
    "50% ",
    "a_b",
    "\\",
    "x",
];

fn words(most: usize) -> impl Strategy<Value = String> {
    vec(select(WORDS), 1..=most).prop_map(|words| words.concat())
}

fn regex() -> impl Strategy<Value = String> {
    let text = words(2).prop_map(|text| regex::escape(&text));
    let leaf = prop_oneof![4 => text, 1 => select(&[".", r"\b", "[Oo]ven ", "[ks]", "^", ""]).prop_map(str::to_owned)];
    leaf.prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 2..4).prop_map(|items| items.concat()),
            vec(inner.clone(), 2..4).prop_map(|items| format!("({})", items.join("|"))),
            (inner, select(&["+", "?", "*", "{2}"])).prop_map(|(item, times)| format!("(?:{item}){times}")),
        ]
    })
}

fn search() -> impl Strategy<Value = String> {
    let like = vec((words(2), select(&["%", "_", ""])), 1..3)
        .prop_map(|pieces| pieces.into_iter().map(|(text, gap)| text + gap).collect::<String>());
    let subject = || select(&["message", "lower(message)"]);
    let function = select(&["contains", "starts_with", "ends_with"]);
    prop_oneof![
        (subject(), select(&["LIKE", "ILIKE", "NOT ILIKE"]), like)
            .prop_map(|(subject, operator, pattern)| format!("{subject} {operator} '%{pattern}%'")),
        (function, subject(), words(2))
            .prop_map(|(function, subject, text)| format!("{function}({subject}, '{text}')")),
        (subject(), select(&["~", "~*", "!~"]), regex())
            .prop_map(|(subject, operator, pattern)| format!("{subject} {operator} '{pattern}'")),
        regex().prop_map(|pattern| format!("regexp_extract(message, '(?i){pattern}') IS NOT NULL")),
    ]
}

fn condition() -> impl Strategy<Value = String> {
    let other = prop_oneof![search(), select(&["line % 7 = 0", "length(message) > 40"]).prop_map(str::to_owned)];
    let joined = (search(), select(&["AND", "OR", "AND NOT"]), other);
    prop_oneof![search(), joined.prop_map(|(one, word, other)| format!("({one}) {word} ({other})"))]
}

fn store_of(messages: &[String]) -> Fixture {
    let fixture = Fixture { folder: TempDir::new().unwrap() };
    let log = fixture.folder.path().join("oven.log");
    let line = |message| format!("I0309 10:00:00.000000       1 oven.go:7] {message}\n");
    fs::write(&log, messages.iter().map(line).collect::<String>()).unwrap();
    ingest(&[log], &fixture.store(), &Options::default(), &Progress::default()).unwrap();
    fixture
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3, rng_seed: RngSeed::Fixed(1), max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn the_index_hides_no_match(messages in vec(words(4), 400), conditions in vec(condition(), 60)) {
        // Most frames must be without odd letters, to have a filter.
        let is_plain = |message: &String| !message.contains(['\u{212a}', '\u{17f}', '\u{130}']);
        let kept = messages.into_iter().enumerate().filter(|(at, message)| at % 8 == 0 || is_plain(message));
        let fixture = store_of(&kept.map(|(_, message)| message).collect::<Vec<_>>());
        let engine = fixture.engine();
        ask(&engine, "CREATE TABLE copied AS FROM events").unwrap();
        for condition in conditions {
            let rows = |table| ask(&engine, &format!("SELECT line, message FROM {table} WHERE {condition}")).unwrap();
            prop_assert_eq!(rows("events"), rows("copied"), "{}", condition);
        }
    }
}

fn trays() -> Fixture {
    let message = |n: usize| if n == 77 { "The Kettle boiled over".to_owned() } else { format!("tray {n} is ready") };
    store_of(&(0..200).map(message).collect::<Vec<_>>())
}

#[test]
fn a_search_opens_only_the_frames_that_may_match() {
    let fixture = trays();
    let engine = fixture.engine();
    for (condition, rows) in [
        ("message LIKE '%Kettle boiled%'", 1),
        ("message ILIKE '%kettle boil%over'", 1),
        ("contains(lower(message), lower('KETTLE BOILED'))", 1),
        (r"message ~ '(?i)\w+ kettle boiled (over|dry)'", 1),
        ("regexp_like(message, 'KETTLE BOILED', 'i')", 1),
        ("contains(pod, 'Kettle boiled') OR contains(message, 'Kettle boiled')", 1),
        ("line = 78", 1),
        ("message LIKE '%the freezer thawed%'", 0),
    ] {
        let plan = ask(&engine, &format!("EXPLAIN ANALYZE SELECT message FROM events WHERE {condition}")).unwrap();
        // A filter lets a few frames too many through.
        let counts = format!(r"output_rows={rows}, elapsed.*frames=\d\d total → [0-4] matched");
        assert!(regex::Regex::new(&counts).unwrap().is_match(&plan), "{condition}: {plan}");
        assert!(plan.contains(&format!("row_groups=1 total → {rows} matched")), "{condition}: {plan}");
    }
}

#[test]
fn an_index_that_is_damaged_stale_or_missing_changes_no_answer() {
    let (fixture, other) = (trays(), store_of(&(0..300).map(|n| format!("shelf {n} is bare")).collect::<Vec<_>>()));
    let index = |it: &Fixture| fs::read_dir(it.store().join(INDEX_FOLDER)).unwrap().next().unwrap().unwrap().path();
    let (path, stale) = (index(&fixture), fs::read(index(&other)).unwrap());
    let sound = fs::read(&path).unwrap();
    let found = || ask(&fixture.engine(), "SELECT line FROM events WHERE message LIKE '%Kettle boiled%'").unwrap();
    for content in [vec![0; sound.len()], sound[..sound.len() / 2].to_vec(), stale] {
        fs::write(&path, content).unwrap();
        assert_eq!(found(), "78");
    }
    fs::remove_file(path).unwrap();
    assert_eq!(found(), "78");
}
