//! Walks a message, copying what is constant and masking the rest.

#[cfg(test)]
mod tests;
mod words;

use words::Mask;

/// The fields of a printed Go value that say what went wrong.
const TELLING_FIELDS: [&str; 8] = ["s", "msg", "Msg", "message", "Message", "Reason", "Desc", "ErrMessage"];
/// Go values inside the fields of Go values are followed no deeper.
const MAX_DEPTH: usize = 4;

const WORD: u8 = 1;
/// A word with none of these bytes is constant.
const SUSPECT: u8 = 2;
/// Needs a look, though it is not part of a word.
const SPECIAL: u8 = 4;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' | b'-' | b'/' => WORD | SUSPECT,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b':' | b'@' | b'%' | b'+' | b'~' | 0x80.. => WORD,
            b'{' | b'[' | b'*' | b'"' | b'\n' | b'\t' | b'\r' => SPECIAL,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// The text with its numbers, times, addresses, ids and generated names masked.
pub(crate) fn pattern(text: &str) -> String {
    let mut pattern = String::new();
    mask(text, &mut pattern);
    pattern
}

/// Appends the pattern of `text` to `out`.
pub(crate) fn mask(text: &str, out: &mut String) {
    Masker { text: text.trim_ascii(), out, copied: 0, last: None, depth: 0 }.run();
}

struct Masker<'a> {
    text: &'a str,
    out: &'a mut String,
    /// The text before this has been dealt with.
    copied: usize,
    /// The mask that `out` ends with.
    last: Option<Mask>,
    depth: usize,
}

impl Masker<'_> {
    fn run(mut self) {
        let bytes = self.text.as_bytes();
        let mut at = 0;
        // Most bytes are letters and spaces, which are passed over without finding where words begin.
        while let Some(found) = bytes[at..].iter().position(|&byte| CLASSES[byte as usize] > WORD) {
            at += found;
            at = match bytes[at] {
                b'{' => self.brace(at),
                b'[' => self.bracket(at),
                b'*' => self.pointer(at),
                b'"' => self.quote(at),
                b'\n' | b'\t' | b'\r' => self.blank(at),
                _ => self.word(at),
            };
        }
        self.out.push_str(&self.text[self.copied..]);
    }

    fn word_start(&self, at: usize) -> usize {
        let bytes = &self.text.as_bytes()[self.copied..at];
        at - bytes.iter().rev().take_while(|&&byte| CLASSES[byte as usize] & WORD != 0).count()
    }

    fn word_end(&self, at: usize) -> usize {
        at + self.text.as_bytes()[at..].iter().take_while(|&&byte| CLASSES[byte as usize] & WORD != 0).count()
    }

    /// Deals with the word around `at`, and gives its end. So do the methods below, for what starts at `at`.
    fn word(&mut self, at: usize) -> usize {
        let (mut start, mut end) = (self.word_start(at), self.word_end(at));
        if start < at && self.text[..start].ends_with('\\') && matches!(self.text.as_bytes()[start], b'n' | b't') {
            start += 1;
        }
        let word = &self.text[start..end];
        let is_url = self.text[at..].starts_with("//") && self.text[start..at].ends_with(':');
        if is_url || word.starts_with('/') && self.text[end..].starts_with('?') {
            end += self.text.as_bytes()[end..].iter().take_while(|byte| !b" \t\n\"'\\<>),".contains(byte)).count();
            let length = self.text[start..end].trim_end_matches([':', '.', ';', ']', '}']).len();
            let scheme = self.text[start..at.max(start + 1) - 1].rfind(':').map_or(0, |colon| colon + 1);
            self.put(start + scheme, start + length, if is_url { Mask::Url } else { Mask::Path });
            return end;
        }
        if let Some(kind) = self.text[end..].strip_prefix(", SqlType=").filter(|_| word.contains("/v")) {
            end = self.text.len() - kind.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).len();
            self.put(start, end, Mask::Type);
            return end;
        }
        words::each_variable(word, &mut |range, mask| self.put(start + range.start, start + range.end, mask));
        end
    }

    /// Replaces a stretch of the text. A list of like things, or a date in several words, gets one mask.
    fn put(&mut self, mut start: usize, end: usize, mut mask: Mask) {
        if matches!(mask, Mask::Number | Mask::Time) {
            let named = words::date_names(&self.text[self.copied..start]);
            if named > 0 {
                (start, mask) = (start - named, Mask::Time);
            }
        }
        let between = &self.text[self.copied..start];
        let goes_on =
            self.last == Some(mask) || self.last == Some(Mask::Time) && mask == Mask::Number && between == " ";
        if !(goes_on && matches!(between, "" | " " | "," | ", " | "\",\"" | "\", \"" | "\" \"")) {
            self.out.push_str(between);
            self.out.push_str(mask.text());
            self.last = Some(mask);
        }
        self.copied = end;
    }

    fn replace(&mut self, start: usize, end: usize, with: &str) -> usize {
        self.out.push_str(&self.text[self.copied..start]);
        self.out.push_str(with);
        (self.copied, self.last) = (end, None);
        end
    }

    /// Line breaks become spaces, and a Go stack is left out.
    fn blank(&mut self, at: usize) -> usize {
        let rest = self.text[at..].trim_ascii_start();
        let start = self.copied + self.text[self.copied..at].trim_ascii_end().len();
        if rest.strip_prefix("goroutine ").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            return self.replace(start, self.text.len(), " <stack>");
        }
        self.replace(start, self.text.len() - rest.len(), " ")
    }

    /// An IPv6 address with its port.
    fn bracket(&mut self, at: usize) -> usize {
        let close = self.word_end(at + 1);
        if !self.text[close..].starts_with("]:") || !words::is_ipv6(&self.text[at + 1..close]) {
            return at + 1;
        }
        let digits = self.text[close + 2..].bytes().take_while(u8::is_ascii_digit).count();
        let end = if digits > 0 { close + 2 + digits } else { close + 1 };
        self.put(at, end, Mask::Address);
        end
    }

    /// A Go type such as `*v1.Pod`. One outage is logged once for each type that is watched.
    fn pointer(&mut self, at: usize) -> usize {
        let name = self.text[at + 1..self.word_end(at + 1)].trim_end_matches(['.', ':']);
        let end = at + 1 + name.len();
        let is_type = name.split_once('.').is_some_and(|(package, name)| {
            package.starts_with(|c: char| c.is_ascii_lowercase()) && name.starts_with(|c: char| c.is_ascii_uppercase())
        });
        if !is_type || self.text[end..].starts_with('{') {
            return at + 1;
        }
        self.put(at, end, Mask::Type);
        end
    }

    /// The quoted name of an object, as in `pods "web" not found`.
    fn quote(&mut self, at: usize) -> usize {
        let end = self.word_end(at + 1);
        let is_closed = self.text[end..].trim_start_matches('\\').starts_with('"');
        if is_closed && words::is_object_name(&self.text[at + 1..end], self.text[..at].trim_end_matches('\\')) {
            self.put(at + 1, end, Mask::Name);
            return end;
        }
        at + 1
    }

    /// A printed Go value, such as `&v1.Pod{...}`, keeps its type and its telling fields.
    fn brace(&mut self, at: usize) -> usize {
        let name = &self.text[self.word_start(at)..at];
        let is_type = name.ends_with(|c: char| c.is_ascii_alphanumeric())
            && (name.contains('.') || self.text[..at - name.len()].ends_with('&'));
        if !is_type || self.depth == MAX_DEPTH {
            return at + 1;
        }
        self.replace(at, at, "{");
        let bytes = self.text.as_bytes();
        let (mut end, mut open) = (at + 1, 1);
        while open > 0 && end < bytes.len() {
            end += bytes[end..].iter().position(|byte| matches!(byte, b'{' | b'}' | b'"')).unwrap_or(bytes.len() - end);
            match bytes.get(end) {
                Some(b'{') => open += 1,
                Some(b'}') => open -= 1,
                Some(_) => end = self.quoted_field(end),
                None => {}
            }
            end = bytes.len().min(end + 1);
        }
        self.out.push_str("...}");
        self.copied = end;
        end
    }

    /// Keeps the string that opens at `at` if it is that of a telling field, and gives the place of its last quote.
    fn quoted_field(&mut self, at: usize) -> usize {
        let bytes = self.text.as_bytes();
        let escapes = |quote: usize| bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count();
        // In a value that is itself quoted, every quote has backslashes, and those of inner strings have more.
        let level = escapes(at);
        let closes = |quote: &usize| bytes[*quote] == b'"' && escapes(*quote) % (2 * level + 2) == level;
        let close = (at + 1..bytes.len()).find(closes).unwrap_or(bytes.len());
        let field = self.text[..at - level].strip_suffix(':').and_then(|before| before.rsplit([' ', '{', ',']).next());
        let value = self.text.get(at + 1..close).unwrap_or_default().trim_end_matches('\\');
        // A resource's quantity is in a field `s` too.
        let is_amount = value.starts_with(|c: char| c.is_ascii_digit()) && !value.contains(' ');
        if let Some(field) = field.filter(|field| TELLING_FIELDS.contains(field) && !value.is_empty() && !is_amount) {
            self.out.extend([field, ":\""]);
            Masker { text: value, out: self.out, copied: 0, last: None, depth: self.depth + 1 }.run();
            self.out.push_str("\" ");
        }
        close
    }
}
