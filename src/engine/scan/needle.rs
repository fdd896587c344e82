//! What a text must hold for a condition to tell it from a blank one.
//!
//! `message ~ 'dial tcp \S+ (refused|timeout)'` needs `dial tcp `, and one of ` refused` and ` timeout`. A frame whose
//! grams rule that out stays closed, and its texts read as blank. The condition itself still decides every row, so a
//! needle may say too little, but never too much.

use arrow::datatypes::DataType;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, CastExpr, Column, LikeExpr, Literal};
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use memchr::memmem::Finder;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::store::{GramFilter, Grams, ODD_LETTERS};

/// How much of the text before a choice each alternative repeats.
const SHARED_BYTES: usize = 16;
/// Looking for more texts than this is no faster than the condition itself.
const MAX_PIECES: usize = 12;

#[derive(Debug)]
pub(super) enum Needle {
    /// The finder has it in lower case.
    Text(Grams, Box<Finder<'static>>),
    All(Vec<Needle>),
    Any(Vec<Needle>),
}

impl Needle {
    /// `None` unless `condition` uses the column at `place`, and only to search in it.
    pub(super) fn of(condition: &PhysicalExprRef, place: usize) -> Option<Needle> {
        let (mut needles, mut unseen) = (Vec::new(), vec![condition]);
        while let Some(expr) = unseen.pop() {
            match search(expr, place) {
                Some(needle) => needles.push(needle),
                None if is_column(expr, place) => return None,
                None => unseen.extend(expr.children()),
            }
        }
        (!needles.is_empty()).then_some(Needle::Any(needles))
    }

    pub(super) fn may_be_in(&self, frame: &GramFilter) -> bool {
        match self {
            Needle::Text(grams, _) => frame.may_hold(grams),
            Needle::All(needles) => needles.iter().all(|needle| needle.may_be_in(frame)),
            Needle::Any(needles) => needles.iter().any(|needle| needle.may_be_in(frame)),
        }
    }

    /// A few texts, of which every match has one.
    pub(super) fn pieces(&self) -> Option<Vec<&Finder<'static>>> {
        let shortest = |pieces: &Vec<&Finder<'_>>| pieces.iter().map(|piece| piece.needle().len()).min();
        match self {
            Needle::Text(_, finder) => Some(vec![finder]),
            Needle::All(needles) => needles.iter().filter_map(Needle::pieces).max_by_key(shortest),
            Needle::Any(needles) => {
                let pieces = needles.iter().map(Needle::pieces).collect::<Option<Vec<_>>>()?.concat();
                (pieces.len() <= MAX_PIECES).then_some(pieces)
            }
        }
    }
}

fn is_column(expr: &PhysicalExprRef, place: usize) -> bool {
    expr.downcast_ref::<Column>().is_some_and(|column| column.index() == place)
}

fn literal(expr: &PhysicalExprRef) -> Option<&str> {
    expr.downcast_ref::<Literal>()?.value().try_as_str()?
}

/// The needle of an expression that searches the column for a constant pattern.
fn search(expr: &PhysicalExprRef, place: usize) -> Option<Needle> {
    if let Some(like) = expr.downcast_ref::<LikeExpr>() {
        let mut pieces = Pieces::in_subject(like.expr(), place)?;
        pieces.only_ascii |= like.case_insensitive();
        return pieces.of_like(literal(like.pattern())?);
    }
    if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
        let (pieces, pattern) = (Pieces::in_subject(binary.left(), place)?, literal(binary.right())?);
        return match binary.op() {
            Operator::Eq | Operator::NotEq => pieces.of_text(pattern),
            Operator::RegexMatch | Operator::RegexNotMatch => pieces.of_regex(pattern),
            Operator::RegexIMatch | Operator::RegexNotIMatch => pieces.of_regex(&format!("(?i){pattern}")),
            _ => None,
        };
    }
    let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
    let [subject, pattern, rest @ ..] = call.args() else { return None };
    let (pieces, pattern) = (Pieces::in_subject(subject, place)?, literal(pattern)?);
    match (call.name(), rest) {
        ("contains" | "starts_with" | "ends_with" | "strpos", []) => pieces.of_text(pattern),
        ("regexp_like" | "regexp_full_match" | "regexp_extract", []) => pieces.of_regex(pattern),
        ("regexp_like", [flags]) => pieces.of_regex(&format!("(?{}){pattern}", literal(flags)?)),
        ("regexp_extract", [group]) if group.is::<Literal>() => pieces.of_regex(pattern),
        _ => None,
    }
}

/// The stretches of a pattern that every match has, as they are found.
#[derive(Default)]
struct Pieces {
    /// Whether other letters may stand in the column in another case, which the grams do not allow for.
    only_ascii: bool,
    open: Vec<u8>,
    found: Vec<Needle>,
}

impl Pieces {
    /// `None` unless `subject` is the column, as it is or in lower case.
    fn in_subject(subject: &PhysicalExprRef, place: usize) -> Option<Pieces> {
        if let Some(cast) = subject.downcast_ref::<CastExpr>() {
            let is_text = matches!(cast.cast_type(), DataType::Utf8 | DataType::Utf8View | DataType::LargeUtf8);
            return Pieces::in_subject(cast.expr(), place).filter(|_| is_text);
        }
        match subject.downcast_ref::<ScalarFunctionExpr>().map(|call| (call.name(), call.args())) {
            Some(("lower", [text])) => Some(Pieces { only_ascii: true, ..Pieces::in_subject(text, place)? }),
            _ => is_column(subject, place).then(Pieces::default),
        }
    }

    fn of_text(mut self, text: &str) -> Option<Needle> {
        self.extend(text.as_bytes());
        self.finish()
    }

    fn of_like(mut self, pattern: &str) -> Option<Needle> {
        let mut bytes = pattern.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'%' | b'_' => self.end_piece(),
                b'\\' => {
                    self.end_piece();
                    bytes.next();
                }
                _ => self.extend(&[byte]),
            }
        }
        self.finish()
    }

    fn of_regex(mut self, pattern: &str) -> Option<Needle> {
        self.walk(&regex_syntax::parse(pattern).ok()?);
        self.finish()
    }

    fn walk(&mut self, regex: &Hir) {
        match regex.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(text) => self.extend(&text.0),
            HirKind::Class(class) => match only_letter(class) {
                Some(letter) => self.extend(&[letter]),
                None => self.end_piece(),
            },
            HirKind::Capture(group) => self.walk(&group.sub),
            HirKind::Concat(items) => items.iter().for_each(|item| self.walk(item)),
            HirKind::Repetition(repetition) => {
                if repetition.min > 0 {
                    self.walk(&repetition.sub);
                }
                self.end_piece();
            }
            HirKind::Alternation(alternatives) => {
                let before = &self.open[self.open.len().saturating_sub(SHARED_BYTES)..];
                let needle = |alternative| {
                    let mut pieces = Pieces { only_ascii: self.only_ascii, open: before.to_vec(), found: Vec::new() };
                    pieces.walk(alternative);
                    pieces.finish()
                };
                let needles: Option<Vec<Needle>> = alternatives.iter().map(needle).collect();
                self.found.extend(needles.map(Needle::Any));
                self.end_piece();
            }
        }
    }

    fn extend(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.only_ascii && !byte.is_ascii() { self.end_piece() } else { self.open.push(byte) }
        }
    }

    fn end_piece(&mut self) {
        let finder = || Box::new(Finder::new(&self.open.to_ascii_lowercase()).into_owned());
        self.found.extend(Grams::of(&self.open).map(|grams| Needle::Text(grams, finder())));
        self.open.clear();
    }

    fn finish(mut self) -> Option<Needle> {
        self.end_piece();
        (!self.found.is_empty()).then_some(Needle::All(self.found))
    }
}

/// The ASCII letter that a class such as `[Oo]` stands for. A frame with an odd letter is opened anyway.
fn only_letter(class: &Class) -> Option<u8> {
    let Class::Unicode(class) = class else { return None };
    let is_odd = |letter: &char| ODD_LETTERS.iter().any(|odd| odd.starts_with(*letter));
    let mut letters = class.iter().flat_map(|range| range.start()..=range.end()).filter(|letter| !is_odd(letter));
    let first = letters.next().filter(char::is_ascii)?;
    letters.all(|letter| letter.eq_ignore_ascii_case(&first)).then_some(first as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(needle: &Needle) -> String {
        let joined = |needles: &[Needle], word| needles.iter().map(shown).collect::<Vec<_>>().join(word);
        match needle {
            Needle::Text(_, finder) => String::from_utf8_lossy(finder.needle()).into_owned(),
            Needle::All(needles) => joined(needles, "&"),
            Needle::Any(needles) => format!("({})", joined(needles, "|")),
        }
    }

    #[test]
    fn a_pattern_needs_the_stretches_that_every_match_has() {
        for (regex, expected) in [
            (r"(?s).*dial tcp [0-9.]+:\d+: Refused", Some("dial tcp &: refused")),
            (r"(?i)\bkubelet (is )?asleep+ly", Some("kubelet &asleep")),
            ("[Ww]as (lost|hot)", Some("(was lost|was hot)")),
            ("(?i)abcdefghijklmnopqrstuvwxyz", Some("abcdefghijklmnopqrstuvwxyz")),
            ("refused|x", None),
            ("(refused)*", None),
            ("(refused", None),
        ] {
            assert_eq!(Pieces::default().of_regex(regex).as_ref().map(shown).as_deref(), expected, "{regex}");
        }
        assert_eq!(shown(&Pieces::default().of_like(r"%leader_changed\%again%").unwrap()), "leader&changed&again");
    }
}
