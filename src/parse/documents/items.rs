//! What becomes of each item of a JSON or YAML document: a record, an object, or a line in the source's note.

use serde_json::value::RawValue;

use super::Verdict;
use super::sniff::is_job_metadata;
use super::untyped::Untyped;
use crate::model::limits::MAX_NESTING;
use crate::model::{Limit, Position, SourceStatus};
use crate::parse::emit::Emitter;
use crate::parse::formats::json::{self, Fields, fields};
use crate::parse::objects::{self, ObjectType, Stored, secrets};
use crate::parse::record::{Placed, Record};
use crate::parse::steps::read_graph_step;

/// How many damaged items a note names.
const NAMED: usize = 5;

/// Where an item stands.
#[derive(Clone, Copy)]
pub(super) enum Within<'a> {
    Nothing,
    List(&'a ObjectType),
    /// A list whose kind comes after its items, if at all.
    UntypedList,
}

/// Whether text that broke off an item may be stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Secrecy {
    Public,
    MayBeSecret,
}

pub(super) struct Items<'a, 'b> {
    emitter: &'a mut Emitter<'b>,
    /// The source's path in its run.
    path: &'a str,
    /// The document is one of Kubernetes objects, so any piece of it may be a Secret's.
    pub(super) are_objects: bool,
    record: Record,
    untyped: Untyped,
    /// How many lists within lists are being read.
    depth: usize,
    read: u64,
    left_out: u64,
    secrets: u64,
    /// Why the document was not read whole: the first few causes, and the number of all.
    damage: Vec<String>,
    damage_count: usize,
}

impl<'a, 'b> Items<'a, 'b> {
    pub(super) fn new(path: &'a str, are_objects: bool, emitter: &'a mut Emitter<'b>) -> Items<'a, 'b> {
        Items {
            emitter,
            path,
            are_objects,
            record: Record::default(),
            untyped: Untyped::default(),
            depth: 0,
            read: 0,
            left_out: 0,
            secrets: 0,
            damage: Vec::new(),
            damage_count: 0,
        }
    }

    /// Takes one JSON value; `None` if it does not parse.
    pub(super) fn take(&mut self, json: &str, within: Within<'_>, position: Position) -> Option<Secrecy> {
        let Some(fields) = fields(json) else {
            let is_value = !json.starts_with('{') && serde_json::from_str::<&RawValue>(json).is_ok();
            self.left_out += u64::from(is_value);
            return is_value.then_some(Secrecy::MayBeSecret);
        };
        if objects::is_event(&fields) {
            self.take_event(&fields, position);
        } else if objects::is_object(&fields, !matches!(within, Within::Nothing)) && !is_job_metadata(self.path) {
            return Some(self.take_object(json, &fields, within, position));
        } else if fields.has("items") && (fields.text("kind").ends_with("List") || fields.has("apiVersion")) {
            return Some(self.take_list(&fields, position));
        } else if fields.has("object") && fields.has("type") && self.depth == 0 {
            // A change that `kubectl get --watch --output-watch-events` saw.
            return self.nested(|items| items.take(fields.raw("object")?, within, position));
        } else if self.are_objects && (fields.has("data") || fields.has("stringData")) && fields.has("apiVersion") {
            self.damaged(json, position, "it is cut off, or has no name");
            return Some(Secrecy::MayBeSecret);
        } else if fields.is_record() {
            let placed = self.read_record(&fields, position);
            self.emitter.emit(&mut self.record, &placed, None);
        } else if fields.has("started_at")
            && serde_json::from_str(json).is_ok_and(|step| read_graph_step(&step, position, self.emitter.sink))
        {
            self.read += 1;
        } else {
            self.left_out += 1;
            let may_be_secret = self.are_objects && (fields.raw("kind").is_none() || secrets::shows_in(json));
            return Some(if may_be_secret { Secrecy::MayBeSecret } else { Secrecy::Public });
        }
        Some(Secrecy::Public)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn read_record(&mut self, fields: &Fields<'_>, position: Position) -> Placed {
        self.read += 1;
        self.record.clear();
        json::read(fields, &mut self.record);
        (json::FORMAT.complete)(&mut self.record);
        let ts = self.record.stamp.and_then(|stamp| self.emitter.clock.resolve(stamp, None));
        Placed { position, ts, ts_inferred: false }
    }

    fn take_event(&mut self, fields: &Fields<'_>, position: Position) {
        let placed = self.read_record(fields, position);
        self.emitter.sink.kube_event(&self.record.event(&placed, &self.emitter.writer), &self.record.attrs);
    }

    fn take_object(&mut self, json: &str, fields: &Fields<'_>, within: Within<'_>, position: Position) -> Secrecy {
        self.are_objects = true;
        let of_path;
        let of_list = match within {
            Within::List(of_list) if of_list.kind.is_some() => of_list,
            _ if fields.raw("kind").is_some() => &ObjectType::default(),
            Within::UntypedList if self.untyped.hold(json, position) => return Secrecy::MayBeSecret,
            // A file's name is too weak a witness that `data` is harmless.
            _ if fields.has("data") || fields.has("stringData") => &ObjectType::default(),
            _ => {
                of_path = ObjectType::of_path(self.path);
                &of_path
            }
        };
        match objects::read(json, fields, of_list, position) {
            Ok(Stored { object, is_secret }) => {
                self.read += 1;
                self.secrets += u64::from(is_secret);
                self.emitter.sink.object(object);
                if is_secret { Secrecy::MayBeSecret } else { Secrecy::Public }
            }
            Err(why) => self.damaged(json, position, why),
        }
    }

    /// A list that came in one piece: in YAML's flow style, or inside another list.
    fn take_list(&mut self, list: &Fields<'_>, position: Position) -> Secrecy {
        if self.depth == MAX_NESTING {
            self.limit(Limit::Nesting, position);
            return Secrecy::MayBeSecret;
        }
        let of_list = ObjectType::of_list(&list.text("kind"), &list.text("apiVersion"));
        let items: Vec<&RawValue> =
            list.raw("items").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let mut secrecy = Secrecy::Public;
        for item in items {
            if self.nested(|items| items.take(item.get(), Within::List(&of_list), position)) != Some(Secrecy::Public) {
                secrecy = Secrecy::MayBeSecret;
            }
        }
        secrecy
    }

    /// Reads the items that waited for the kind of their list.
    pub(super) fn end_list(&mut self, of_list: &ObjectType) {
        for (json, position) in std::mem::take(&mut self.untyped).into_items() {
            self.take(&json, Within::List(of_list), position);
        }
    }

    /// An item that cannot be read is named in the note, and kept as text unless it may be a Secret.
    pub(super) fn damaged(&mut self, text: &str, position: Position, why: &str) -> Secrecy {
        let may_be_secret = if self.are_objects { secrets::may_be_in(text) } else { secrets::shows_in(text) };
        let what = objects::name_in(text).map_or("the item".to_owned(), |name| format!("the object {name}"));
        let fate = if may_be_secret { "withheld, since it may hold a Secret" } else { "kept as text" };
        self.complain(format!("{what} in line {} was {fate}: {why}", position.line));
        if may_be_secret {
            return Secrecy::MayBeSecret;
        }
        self.keep_as_text(text.trim_end(), position);
        Secrecy::Public
    }

    pub(super) fn limit(&mut self, limit: Limit, position: Position) {
        self.emitter.sink.limit(limit);
        self.complain(format!("the item in line {} was left out", position.line));
    }

    /// Makes the source `partial`.
    pub(super) fn complain(&mut self, damage: String) {
        self.damage_count += 1;
        if self.damage.len() < NAMED {
            self.damage.push(damage);
        }
    }

    pub(super) fn is_damaged(&self) -> bool {
        self.damage_count > 0
    }

    pub(super) fn leave_out(&mut self) {
        self.left_out += 1;
    }

    pub(super) fn keep_as_text(&mut self, text: &str, position: Position) {
        self.record.clear();
        self.record.message.push_str(text);
        self.emitter.emit(&mut self.record, &Placed { position, ..Placed::default() }, None);
    }

    pub(super) fn verdict(self, language: &str) -> Verdict {
        if self.read == 0 && self.damage.is_empty() {
            let note = format!("a {language} document that holds no log records and no Kubernetes objects");
            return Verdict::new(SourceStatus::Skipped, note);
        }
        let status = if self.damage.is_empty() { SourceStatus::Ok } else { SourceStatus::Partial };
        let mut notes = self.damage;
        if self.damage_count > NAMED {
            notes.push(format!("it is damaged in {} places in all", self.damage_count));
        }
        match self.secrets {
            0 => {}
            1 => notes.push("the values of 1 Secret were withheld".to_owned()),
            count => notes.push(format!("the values of {count} Secrets were withheld")),
        }
        if self.left_out > 0 && self.read > 0 {
            notes.push(format!("{} of its items are no log records and no objects", self.left_out));
        }
        Verdict { status, note: (!notes.is_empty()).then(|| notes.join("; ")) }
    }
}
