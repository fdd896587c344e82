use chrono::DateTime;

use super::*;
use crate::render::screen::Palette;

const NAMES: [&str; 7] = ["run", "source", "byte_offset", "ts", "level", "pod", "message"];

fn events(count: usize) -> Vec<Vec<Value<'static>>> {
    let text = |text: String| Value::Text(text.into());
    let event = |index: usize| {
        vec![
            text("periodic-upgrade/1766".into()),
            text(format!("artifacts/gather-extra/pods/oven-{index}.log")),
            Value::Integer(1_000_000 * index as i64),
            Value::Time(DateTime::parse_from_rfc3339(&format!("2024-05-16T02:41:{index:02}.123456Z")).unwrap()),
            text(["info", "error"][index % 2].into()),
            Value::Null,
            text(format!("shelf {index} is \x1b[2Jcracked\n\t{}", "and 割れた ".repeat(12))),
        ]
    };
    (0..count).map(event).collect()
}

fn fitted(rows: &[Vec<Value<'_>>], width: usize, height: usize, style: Fit) -> Fitted {
    fit(&NAMES.map(String::from), rows, Screen { width, height, palette: Palette::default() }, style)
}

#[test]
fn the_message_gets_the_room_and_what_is_left_out_is_named() {
    let Fitted { text, notes, is_shortened } = fitted(&events(2), 80, 10, Fit::Numbered);
    assert_eq!(
        text.lines().collect::<Vec<_>>(),
        [
            "# │ source           │ ts           │ level │ message",
            "──┼──────────────────┼──────────────┼───────┼───────────────────────────────────",
            "1 │ …pods/oven-0.log │ 02:41:00.123 │ info  │ shelf 0 is \\x1b[2Jcracked↵and 割…",
            "2 │ …pods/oven-1.log │ 02:41:01.123 │ error │ shelf 1 is \\x1b[2Jcracked↵and 割…",
        ]
    );
    let expected = [
        "hidden, NULL in every row shown: pod",
        "times are on 2024-05-16",
        "in every row shown: run=periodic-upgrade/1766",
        "hidden, no room: byte_offset",
    ];
    assert_eq!(notes, expected);
    assert!(is_shortened);
}

#[test]
fn a_wide_screen_shows_everything_whole() {
    let Fitted { text, notes, is_shortened } = fitted(&events(2), 400, 50, Fit::Cut);
    assert!(text.contains("2024-05-16 02:41:01.123456") && !text.contains('…') && !is_shortened, "{text}");
    assert_eq!(notes, ["hidden, NULL in every row shown: pod"]);
}

#[test]
fn no_line_is_ever_wider_than_the_screen() {
    for columns in 10..220 {
        for (rows, style) in [(0, Fit::Cut), (1, Fit::Wrapped), (3, Fit::Numbered), (12, Fit::Numbered)] {
            let text = fitted(&events(rows), columns, 24, style).text;
            assert!(text.lines().all(|line| width(line) <= columns), "{columns} columns:\n{text}");
        }
    }
}
