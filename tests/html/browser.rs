//! A headless Chromium, driven through the DevTools protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use dbgkeep_testkit::Scratch;
use serde_json::{Value, json};

const FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
];
/// Chromium reads commands from descriptor 3 and answers on 4.
const LAUNCH: &str = r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    last_id: u64,
    has_loaded: bool,
    _profile: Scratch,
}

impl Browser {
    pub fn new() -> Self {
        let profile = Scratch::new();
        let is_root = profile.path("").metadata().unwrap().uid() == 0;
        let mut process = Command::new("sh")
            .args(["-c", LAUNCH, "sh"])
            .args(FLAGS)
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path("").display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let answers = BufReader::new(process.stdout.take().unwrap()).split(0);
        std::thread::spawn(move || {
            (answers.map_while(Result::ok))
                .try_for_each(|message| sender.send(serde_json::from_slice(&message).unwrap()))
        });
        let mut browser = Self {
            process,
            messages,
            session: None,
            last_id: 0,
            has_loaded: false,
            _profile: profile,
        };
        let tab = browser.call("Target.createTarget", json!({"url": ""}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.call("Page.enable", json!({}));
        browser
    }

    pub fn open(&mut self, page: &Path) {
        self.has_loaded = false;
        let url = format!("file://{}", page.display());
        self.call("Page.navigate", json!({"url": url}));
        while !self.has_loaded || self.evaluate("location.protocol") != "file:" {
            self.receive();
        }
    }

    pub fn emulate(&mut self, color_scheme: &str, width_pixels: u32) {
        let features = json!([{"name": "prefers-color-scheme", "value": color_scheme}]);
        self.call("Emulation.setEmulatedMedia", json!({"features": features}));
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width_pixels, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
        );
    }

    /// Presses Tab until the focus is on something that starts with this text, then Enter.
    #[track_caller]
    pub fn choose_by_keyboard(&mut self, text: &str) {
        for _ in 0..40 {
            self.press("Tab", 9, "");
            let focused = self.evaluate("document.activeElement.innerText");
            if focused.as_str().unwrap().starts_with(text) {
                return self.press("Enter", 13, "\r");
            }
        }
        panic!("Tab never reaches {text}");
    }

    fn press(&mut self, key: &str, code: u8, text: &str) {
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// The text of each match that the reader can see.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        self.each(selector, "it.innerText")
    }

    /// The value of `expression` for each match, `it`, that the reader can see.
    pub fn each<T: serde::de::DeserializeOwned>(
        &mut self,
        selector: &str,
        expression: &str,
    ) -> Vec<T> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let values = format!("{all}.filter(it => it.checkVisibility()).map(it => {expression})");
        serde_json::from_value(self.evaluate(&values)).unwrap()
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let request = json!({"expression": expression, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{answer:#}");
        answer["result"]["value"].take()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        // If Chromium is gone, `receive` says so.
        let pipe = self.process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{request}\0").as_bytes()).ok();
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message:#}");
                return message["result"].take();
            }
        }
    }

    fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE);
        let message =
            message.expect("chromium must be on PATH (scripts/test installs it), and answer");
        self.has_loaded |= message["method"] == "Page.loadEventFired";
        message
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It shuts down when its pipe closes, which `wait` does first.
        if std::thread::panicking() {
            self.process.kill().ok();
        }
        self.process.wait().ok();
    }
}
