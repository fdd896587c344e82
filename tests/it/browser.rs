//! Headless Chromium with one tab, driven through its DevTools protocol on a pipe.
//!
//! Without a browser on the `PATH` its tests pass untried, unless `LOGQUET_TEST_BROWSER` is `required`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --no-proxy-server --user-data-dir=profile --remote-debugging-pipe";
/// The pages are files, so no name needs to resolve.
const NO_HOSTS: &str = "--host-resolver-rules=MAP * ~NOTFOUND";
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(crate) struct Browser {
    process: Child,
    messages: Receiver<Value>,
    /// The tab's session, once there is one.
    tab: Option<Value>,
    calls: u64,
    /// How many pages have finished loading.
    loads: u64,
}

fn program() -> Option<PathBuf> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let names = ["chromium", "google-chrome"];
    let found = names.iter().flat_map(|name| folders.iter().map(move |it| it.join(name))).find(|path| path.is_file());
    let required = env::var("LOGQUET_TEST_BROWSER").is_ok_and(|value| value == "required");
    assert!(found.is_some() || !required, "LOGQUET_TEST_BROWSER is required, and none of {names:?} is on the PATH");
    found
}

impl Browser {
    pub(crate) fn start(sandbox: &Sandbox) -> Option<Browser> {
        let Some(program) = program() else {
            eprintln!("skipped: no browser");
            return None;
        };
        // Chromium reads the protocol from descriptor 3, and answers on 4.
        let mut command = sandbox.program("sh");
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null"#]).arg(program);
        command.args(FLAGS.split_whitespace()).arg(NO_HOSTS);
        // It will not start as root with its sandbox on.
        if fs::metadata(sandbox.path("")).unwrap().uid() == 0 {
            command.arg("--no-sandbox");
        }
        let mut process = command.arg("about:blank").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap()).split(0).map_while(Result::ok);
        let (sender, messages) = channel();
        thread::spawn(move || answers.map(|it| serde_json::from_slice(&it).unwrap()).all(|it| sender.send(it).is_ok()));

        let mut browser = Browser { process, messages, tab: None, calls: 0, loads: 0 };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let tab = browser.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }));
        browser.tab = Some(tab["sessionId"].clone());
        browser.call("Page.enable", json!({}));
        browser.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        Some(browser)
    }

    pub(crate) fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": parameters });
        if let Some(tab) = &self.tab {
            request["sessionId"] = tab.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.next_message();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn next_message(&mut self) -> Value {
        let message = self.messages.recv_timeout(LONGEST_WAIT).expect("the browser answers");
        self.loads += u64::from(message["method"] == "Page.loadEventFired");
        message
    }

    fn load(&mut self, method: &str, parameters: Value) {
        let before = self.loads;
        self.call(method, parameters);
        while self.loads == before {
            self.next_message();
        }
    }

    pub(crate) fn open(&mut self, file: &Path) {
        self.load("Page.navigate", json!({ "url": format!("file://{}", file.display()) }));
    }

    pub(crate) fn go_back(&mut self) {
        let history = self.call("Page.getNavigationHistory", json!({}));
        let previous = history["currentIndex"].as_u64().unwrap() as usize - 1;
        self.load("Page.navigateToHistoryEntry", json!({ "entryId": history["entries"][previous]["id"] }));
    }

    pub(crate) fn resize(&mut self, width: u32, height: u32) {
        let size = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// The value of JavaScript, once the page has drawn what it was about to.
    #[track_caller]
    pub(crate) fn value(&mut self, expression: &str) -> Value {
        let expression = format!("new Promise(requestAnimationFrame).then(() => ({expression}))");
        let mut answer = self
            .call("Runtime.evaluate", json!({ "expression": expression, "awaitPromise": true, "returnByValue": true }));
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// `kind` is `mouseMoved`, `mousePressed` or `mouseReleased`, and `point` JavaScript that gives x and y.
    pub(crate) fn mouse(&mut self, kind: &str, point: &str) {
        let point = self.value(point);
        self.mouse_at(kind, &point);
    }

    fn mouse_at(&mut self, kind: &str, point: &Value) {
        let button = if kind == "mouseMoved" { "none" } else { "left" };
        let event = json!({ "type": kind, "x": point[0], "y": point[1], "button": button, "clickCount": 1 });
        self.call("Input.dispatchMouseEvent", event);
    }

    pub(crate) fn click(&mut self, point: &str) {
        let point = self.value(point);
        self.mouse_at("mousePressed", &point);
        self.mouse_at("mouseReleased", &point);
    }

    pub(crate) fn press(&mut self, key: &str) {
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({ "type": kind, "key": key, "code": key, "text": text }));
        }
    }

    pub(crate) fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({ "text": text }));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends, with its helpers, when the pipe is closed.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
