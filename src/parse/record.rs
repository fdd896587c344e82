//! One log record while it is being put together.

use std::borrow::Cow;

use crate::model::{Attrs, Event, Level, Limit, Micros, Position, Subject, known};
use crate::text::time::Stamp;

/// A namespace, pod, container and node; empty where unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Names {
    pub(crate) namespace: String,
    pub(crate) pod: String,
    pub(crate) container: String,
    pub(crate) node: String,
}

impl Names {
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.namespace.clear();
        self.pod.clear();
        self.container.clear();
        self.node.clear();
    }

    #[inline]
    pub(crate) fn subject(&self) -> Subject<'_> {
        Subject { namespace: known(&self.namespace), pod: known(&self.pod), container: known(&self.container) }
    }

    /// Becomes the writer that a wrapper names, in a source whose path gives `of_source`.
    pub(crate) fn set_writer(&mut self, named: &Names, of_source: &Names, is_journal: bool) {
        let keeps_pod = named.pod.is_empty() && !is_journal;
        let keeps_namespace = named.namespace.is_empty() && (keeps_pod || named.pod == of_source.pod);
        set(&mut self.namespace, if keeps_namespace { &of_source.namespace } else { &named.namespace });
        set(&mut self.pod, if keeps_pod { &of_source.pod } else { &named.pod });
        set(&mut self.container, &named.container);
        set(&mut self.node, if named.node.is_empty() { &of_source.node } else { &named.node });
    }

    pub(crate) fn is_writer(&self, named: &Names) -> bool {
        self.container == named.container
            && (named.namespace.is_empty() || self.namespace == named.namespace)
            && (named.pod.is_empty() || self.pod == named.pod)
            && (named.node.is_empty() || self.node == named.node)
    }

    /// Takes the name of a Kubernetes object, where it is a kind that has a column.
    pub(crate) fn set_object(&mut self, kind: &str, namespace: &str, name: &str, field_path: &str) {
        set(&mut self.namespace, if kind == "Namespace" { name } else { namespace });
        match kind {
            "Node" => set(&mut self.node, name),
            "Pod" => {
                set(&mut self.pod, name);
                set(&mut self.container, field_path.split_once('{').map_or("", |(_, name)| name.trim_end_matches('}')));
            }
            _ => {}
        }
    }
}

/// Overwrites a text, keeping its buffer.
#[inline]
pub(crate) fn set(target: &mut String, text: &str) {
    target.clear();
    target.push_str(text);
}

/// How long a monitor record lasted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    Instant,
    Span(Micros),
    /// One of its ends is unknown.
    Open,
}

/// Its texts are buffers that serve record after record, so that reading one allocates nothing. Empty is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Record {
    pub(crate) format: Cow<'static, str>,
    pub(crate) stamp: Option<Stamp>,
    pub(crate) level: Option<Level>,
    pub(crate) pid: Option<i64>,
    pub(crate) duration_s: Option<f64>,
    pub(crate) caller: String,
    pub(crate) locator: String,
    pub(crate) reason: String,
    pub(crate) message: String,
    pub(crate) about: Names,
    /// The container or unit that the record gives as its writer.
    pub(crate) component: String,
    pub(crate) attrs: Attrs,
    /// Set in monitor records.
    pub(crate) extent: Option<Extent>,
    /// A monitor record's times were cut to whole seconds.
    pub(crate) has_whole_seconds: bool,
    pub(crate) limit: Option<Limit>,
}

impl Record {
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.format = Cow::Borrowed("text");
        self.has_whole_seconds = false;
        self.stamp = None;
        self.level = None;
        self.pid = None;
        self.duration_s = None;
        self.extent = None;
        self.limit = None;
        self.caller.clear();
        self.component.clear();
        self.clear_body();
    }

    #[inline]
    pub(crate) fn clear_body(&mut self) {
        self.locator.clear();
        self.reason.clear();
        self.message.clear();
        self.about.clear();
        self.attrs.clear();
    }

    /// The message without its fields.
    #[inline]
    pub(crate) fn bare_message(&self) -> &str {
        self.attrs.get("msg").unwrap_or(&self.message)
    }

    #[inline]
    pub(crate) fn event<'a>(&'a self, placed: &Placed, writer: &'a Names) -> Event<'a> {
        let mut written_by = writer.subject();
        written_by.container = written_by.container.or_else(|| known(&self.component));
        let mut subject = self.about.subject();
        // A unit of the journal is a component, but no container.
        if subject.is_unknown() && !writer.pod.is_empty() {
            subject = writer.subject();
        }
        Event {
            position: placed.position,
            ts: placed.ts,
            ts_inferred: placed.ts_inferred,
            level: self.level,
            format: Cow::Borrowed(&self.format),
            writer: written_by,
            caller: known(&self.caller),
            pid: self.pid,
            subject,
            node: known(&self.about.node).or_else(|| known(&writer.node)),
            locator: known(&self.locator),
            reason: known(&self.reason),
            duration_s: self.duration_s,
            message: known(&self.message),
        }
    }
}

/// A record's place in its source and in time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Placed {
    pub(crate) position: Position,
    pub(crate) ts: Option<Micros>,
    pub(crate) ts_inferred: bool,
}
