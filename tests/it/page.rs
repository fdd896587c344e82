//! The report's page, opened from `file://` and used with a mouse and keys. `page.js` has the helpers.

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::sandbox::{Sandbox, example};

const STAYS_REACHABLE: &str = "'main button[data-start]', 'the API stays reachable'";
const BAR_COLOUR: &str = "[...pen.getImageData(...barIn('Disruptions'), 1, 1).data]";

struct Page {
    browser: Browser,
    sandbox: Sandbox,
}

impl Page {
    fn of(sandbox: Sandbox, logs: &str) -> Option<Page> {
        let mut browser = Browser::start(&sandbox)?;
        sandbox.ok(&["report", logs, "--year", "2025", "-o", "report.html"]);
        browser.call("Page.addScriptToEvaluateOnNewDocument", json!({ "source": include_str!("page.js") }));
        browser.resize(1400, 800);
        browser.open(&sandbox.path("report.html"));
        Some(Page { browser, sandbox })
    }

    fn of_example() -> Option<Page> {
        Page::of(Sandbox::new(), &example("jobs"))
    }

    fn of_log(text: &str) -> Option<Page> {
        let sandbox = Sandbox::new();
        sandbox.write("a.log", text);
        Page::of(sandbox, "a.log")
    }

    /// What a reader can see of an element.
    fn text(&mut self, selector: &str) -> String {
        self.browser.value(&format!("find('{selector}').innerText")).as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn shows(&mut self, selector: &str, part: &str) {
        let text = self.text(selector);
        assert!(text.contains(part), "no {part:?} in {selector}: {text}");
    }

    #[track_caller]
    fn has(&mut self, expression: &str, expected: Value) {
        assert_eq!(self.browser.value(expression), expected, "{expression}");
    }

    #[track_caller]
    fn holds(&mut self, condition: &str) {
        self.has(condition, json!(true));
    }

    fn click(&mut self, selector: &str) {
        self.browser.click(&format!("middle('{selector}')"));
    }

    fn filter(&mut self, words: &str) {
        self.click("#filter");
        self.browser.type_text(words);
    }

    /// Drags across the chart, between two shares of its time.
    fn drag(&mut self, from: f64, to: f64) {
        let point = |share: f64| format!("inChart(chart.left + 1 + {share} * (chart.width - chart.left - 2), 30)");
        self.browser.mouse("mousePressed", &point(from));
        self.browser.mouse("mouseMoved", &point(to));
        self.browser.mouse("mouseReleased", &point(to));
    }

    /// What must hold of any page, whatever was done to it.
    #[track_caller]
    fn close(mut self) {
        self.has("errors", json!([]));
        self.has("window.injected ?? find('img, svg, iframe')?.outerHTML ?? null", json!(null));
        self.has("performance.getEntriesByType('resource').length", json!(0));
        self.holds("document.documentElement.scrollWidth <= innerWidth");
    }
}

fn outage(minute: usize, seconds: usize, backend: &str, message: &str) -> String {
    let start = format!("Mar 01 10:{minute:02}:00.000");
    format!("{start} - {seconds}s    E disruption/{backend} connection/new reason/DisruptionBegan {message}\n")
}

#[test]
fn the_timeline_zooms_filters_and_explains() {
    let Some(mut page) = Page::of_example() else { return };
    let lanes = json!(["Steps", "Tests", "Operators", "Disruptions", "Nodes", "Alerts"]);
    page.has("chart.lanes.slice(0, 6).map((lane) => lane.title)", lanes);
    page.has(BAR_COLOUR, json!([0xd6, 0x36, 0x2f, 255]));
    page.browser.mouse("mouseMoved", "inChart(...barIn('Disruptions'))");
    page.shows("#tooltip", "ingress-to-console");

    page.drag(0.0, 0.25);
    page.has("Math.round((100 * (chart.to - chart.from)) / data.length)", json!(25));
    page.click("#reset");
    page.filter("KUBE-API reused");
    assert!(page.text("#status").starts_with("1 of "));

    // The filter hides this test, and gives way.
    page.click("#problems");
    page.browser.click(&format!("middle({STAYS_REACHABLE})"));
    page.has("[byId('filter').value, byId('problems').checked]", json!(["", false]));
    page.holds("chart.shown.includes(chart.selected) && chart.shown.length === spans.length");
    page.shows("#selection", "During [sig-api-machinery] the API stays reachable");
    page.shows("#selection", "etcd Degraded=True");
    assert!(!page.text("#selection").contains("KubePodCrashLooping"));
    page.close();
}

#[test]
fn the_page_opens_with_the_reason_and_its_excerpt() {
    let noise: String = (0..100).map(|n| format!("copying file {n}\n")).collect();
    let sandbox = Sandbox::new();
    sandbox.write("bake/1/started.json", r#"{"timestamp": 1740823200}"#);
    sandbox.write("bake/1/finished.json", r#"{"timestamp": 1740823800, "result": "FAILURE"}"#);
    let error = "oven.c:14:9: error: '<b>door</b>' undeclared";
    sandbox.write("bake/1/build-log.txt", format!("{noise}{error}\nmake: *** [Makefile:3: oven] Error 1\n{noise}"));
    let Some(mut page) = Page::of(sandbox, "bake") else { return };
    page.shows("#answer .message", error);
    page.shows("#answer .place", "build-log.txt:101");
    page.shows("#answer .excerpt mark", error);
    page.shows("#answer .excerpt", "Makefile:3");
    page.holds("isInView(find('#answer mark')) && find('main > *') === find('#answer')");
    page.close();
}

#[test]
fn a_choice_far_down_the_page_comes_into_view_and_escape_goes_back() {
    let Some(mut page) = Page::of_example() else { return };
    page.browser.resize(1400, 500);
    for by_keyboard in [false, true] {
        if by_keyboard {
            page.browser.press("Enter");
        } else {
            page.browser.click(&format!("middle({STAYS_REACHABLE})"));
        }
        page.holds("isInView(byId('selection')) && document.activeElement === byId('selection')");
        page.browser.press("Escape");
        page.holds("byId('selection').hidden && chart.to - chart.from === data.length");
        page.holds(&format!("document.activeElement === find({STAYS_REACHABLE}) && isInView(document.activeElement)"));
    }
    page.close();
}

#[test]
fn the_list_sorts_and_follows_the_filter_and_the_zoom() {
    let outages = [(0, 5, "oven"), (10, 90, "till"), (20, 40, "oven"), (50, 20, "oven")];
    let log = outages.map(|(minute, seconds, backend)| outage(minute, seconds, backend, "stopped")).concat();
    let Some(mut page) = Page::of_log(&log) else { return };
    page.has("column(4)", json!(["1m30s", "40s", "20s", "5s"]));
    page.filter("oven");
    page.has("column(4)", json!(["40s", "20s", "5s"]));
    page.drag(0.0, 0.5);
    page.has("column(5)", json!(["a.log:3", "a.log:1"]));
    page.click("th[data-column=length]");
    page.has("column(4)", json!(["5s", "40s"]));
    page.close();
}

#[test]
fn the_place_of_an_interval_stays_and_can_be_copied() {
    let Some(mut page) = Page::of_log(&format!("\n{}", outage(0, 5, "oven", "stopped"))) else { return };
    page.browser.click("inChart(...barIn('Disruptions'))");
    page.browser.mouse("mouseMoved", "[0, 0]");
    page.click("#selection-place .place");
    page.has("getSelection().toString()", json!("a.log:2"));
    page.close();
}

#[test]
fn long_messages_are_whole() {
    let long = "crumb ".repeat(2000);
    let log = outage(0, 5, "oven", &format!("{long} needle"))
        + &outage(1, 5, "till", "stopped")
        + &format!("fail [oven.go:9]: {long} last words\n\nfailed: (9s) 2025-03-01T10:00:09 \"bakes\"\n");
    let Some(mut page) = Page::of_log(&log) else { return };
    page.filter("needle");
    page.has("column(5)", json!(["a.log:1"]));
    assert!(!page.text("#answer").contains("last words"));
    page.click("#answer .whole summary");
    page.shows("#answer", &format!("{long} last words"));
    page.close();
}

#[test]
fn the_page_says_what_the_filter_cannot_see() {
    let log: String = (0..20).map(|n| outage(n, 5, "oven", &format!("{n} {}", "crumb ".repeat(70_000)))).collect();
    let Some(mut page) = Page::of_log(&log) else { return };
    page.shows("#status", "characters of 20 long messages");
    page.close();
}

#[test]
fn controls_and_chart_agree_after_back() {
    let Some(mut page) = Page::of_example() else { return };
    page.filter("kube-api reused");
    page.click("#problems");
    page.browser.open(&page.sandbox.write("other.html", "elsewhere"));
    page.browser.go_back();
    page.has("[byId('filter').value, byId('problems').checked]", json!(["kube-api reused", true]));
    assert!(page.text("#status").starts_with("1 of "));
    page.close();
}

#[test]
fn a_narrow_page_has_whole_labels() {
    let Some(mut page) = Page::of_example() else { return };
    page.browser.resize(420, 800);
    page.browser.open(&page.sandbox.path("report.html"));
    let drawn = page.browser.value("labels.map((label) => label.text).join('')");
    for label in ["Disruptions", "ingress-to-console", "the API stays reachable while masters reboot"] {
        assert!(drawn.as_str().unwrap().contains(label), "no {label:?} in {drawn}");
    }
    page.has("labels.filter((it) => it.left < -1 || it.right > canvas.clientWidth + 1)", json!([]));
    page.has("labels.filter((it) => it.left < 2 && it.text.includes('…'))", json!([]));
    page.close();
}

#[test]
fn hostile_text_stays_text_in_the_dark() {
    let attack = "</script><!--<img/src=x/onerror=injected=1><script>injected=1</script>{{data}}&lt;";
    let token = format!("ghp_{}", "aB3".repeat(12));
    let sandbox = Sandbox::new();
    sandbox.write(
        "logs/<svg onload=injected=1>.log",
        format!(
            "Mar 01 10:00:01.000 - 5s    E disruption/api connection/new reason/DisruptionBegan {attack} {token}\n\
         E0301 10:00:02.000000 1 oven.go:2] {attack} {token} {}\n\
         fail [oven.go:9]: {attack} {token}\n\n\
         failed: (9s) 2025-03-01T10:00:09 \"{attack}\"\n",
            "wide".repeat(500),
        ),
    );
    let Some(mut page) = Page::of(sandbox, "logs") else { return };
    let dark = json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] });
    page.browser.call("Emulation.setEmulatedMedia", dark);
    let masked = format!("{attack} [masked]");
    page.browser.mouse("mouseMoved", "inChart(...barIn('Disruptions'))");
    page.shows("#tooltip", &masked);
    page.has(BAR_COLOUR, json!([0xf2, 0x57, 0x4e, 255]));
    page.click("#answer button[data-start]");
    for selector in ["#selection", "#answer"] {
        page.shows(selector, &masked);
    }
    page.shows("#list", attack);
    assert!(!page.sandbox.read("report.html").contains("aB3"));
    page.close();
}

#[test]
fn fifty_thousand_intervals_are_all_there() {
    let span = |n: usize| {
        let (minute, second, backend) = (n / 1000, n % 1000 * 60, n % 500);
        let start = format!("Mar 01 10:{minute:02}:{:02}.{:03}", second / 1000, second % 1000);
        format!("{start} - 2s    E disruption/api-{backend} connection/new reason/DisruptionBegan stopped responding\n")
    };
    let Some(mut page) = Page::of_log(&(0..50_000).map(span).collect::<String>()) else { return };
    page.shows("#status", "50,000 of 50,000 intervals in view");
    page.has("chart.lanes[0].rows.length", json!(10));
    page.browser.click("inChart(5, chart.lanes[0].top + 5)");
    page.has("chart.lanes[0].rows.length", json!(62));
    page.click("#more");
    page.shows("#more", "49,800 more");
    page.close();
}
