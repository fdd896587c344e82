//! Collects the text of one object, less its `managedFields`.

use crate::model::Position;
use crate::model::limits::MAX_ITEM_BYTES;

/// The lines of one item, or of a document that is no list.
#[derive(Default)]
pub(super) struct Piece {
    pub(super) text: String,
    pub(super) start: Position,
    pub(super) is_item: bool,
    pub(super) strays: Vec<(String, Position)>,
    /// How many of the strays have lines of the piece after them.
    pub(super) inner_strays: usize,
    /// The indentation of the object's own keys, and of those of its metadata while that lasts.
    key_indent: usize,
    metadata: Metadata,
    /// Stray lines that were not kept: the first and the last.
    pub(super) withheld: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Metadata {
    #[default]
    Outside,
    Opened,
    Within {
        indent: usize,
        in_managed_fields: bool,
    },
}

impl Piece {
    pub(super) fn push(&mut self, line: &str, indent: usize, position: Position) {
        let text = &line[indent..];
        let is_blank = text.is_empty() || text.starts_with('#');
        if self.text.is_empty() {
            if is_blank {
                return;
            }
            self.start = position;
        }
        if !is_blank {
            self.inner_strays = self.strays.len();
            self.follow_metadata(text, indent);
        }
        // They are half of most objects, and are not stored.
        if !matches!(self.metadata, Metadata::Within { in_managed_fields: true, .. }) {
            self.push_text(line);
            self.push_text("\n");
        }
    }

    pub(super) fn push_text(&mut self, text: &str) {
        if self.text.len() < MAX_ITEM_BYTES {
            self.text.push_str(text);
        }
    }

    fn follow_metadata(&mut self, text: &str, indent: usize) {
        let (text, indent) = if self.text.is_empty() && self.is_item {
            let key = text[1..].trim_start();
            self.key_indent = indent + text.len() - key.len();
            (key, self.key_indent)
        } else {
            (text, indent)
        };
        let within = Metadata::Within { indent, in_managed_fields: text == "managedFields:" };
        self.metadata = match self.metadata {
            _ if indent <= self.key_indent && text == "metadata:" => Metadata::Opened,
            _ if indent <= self.key_indent => Metadata::Outside,
            Metadata::Opened => within,
            Metadata::Within { indent: keys, .. } if indent <= keys && !text.starts_with('-') => within,
            unchanged => unchanged,
        };
    }
}
