//! Tells which words of a message vary from one time to the next, and what they are.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mask {
    Number,
    Duration,
    Time,
    Address,
    Id,
    Name,
    Path,
    Url,
    Type,
}

impl Mask {
    pub(super) fn text(self) -> &'static str {
        match self {
            Mask::Number => "<n>",
            Mask::Duration => "<duration>",
            Mask::Time => "<time>",
            Mask::Address => "<addr>",
            Mask::Id => "<id>",
            Mask::Name => "<name>",
            Mask::Path => "<path>",
            Mask::Url => "<url>",
            Mask::Type => "<type>",
        }
    }
}

/// Kubernetes makes up the ends of names from these: no vowels, so that they spell nothing.
const GENERATED_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

/// Calls `found` for each variable stretch of `word`, in order.
pub(super) fn each_variable(word: &str, found: &mut impl FnMut(Range<usize>, Mask)) {
    let word = word.trim_end_matches(['.', ':']);
    if word.as_bytes().contains(&b':') {
        if is_time(word) {
            return found(0..word.len(), Mask::Time);
        }
        if is_ipv6(word) {
            return found(0..word.len(), Mask::Address);
        }
    }
    let mut start = 0;
    while start < word.len() {
        let piece = until(&word[start..], b':');
        let mut end = start + piece.len();
        let rest = word.get(end + 1..).unwrap_or_default();
        let port = rest.bytes().take_while(u8::is_ascii_digit).count();
        let has_port = port > 0 && until(rest, b':').trim_end_matches('-').len() == port;
        let mask = classify(piece).or((start > 0 && piece.len() > 1 && piece.starts_with('/')).then_some(Mask::Path));
        if has_port && (matches!(mask, Some(Mask::Address | Mask::Name)) || piece == "localhost") {
            end += 1 + port;
            found(start..end, Mask::Address);
        } else if let Some((length, mask)) = mask.and_then(|_| keyed_amount(piece)) {
            found(end - length..end, mask);
        } else if let Some(mask) = mask {
            found(start..end, mask);
        } else if let Some(time) = word.get(end + 1..).filter(|rest| is_time(rest)) {
            return found(end + 1..end + 1 + time.len(), Mask::Time);
        }
        start = end + 1;
    }
}

/// The length and mask of the value in a monitor's `code/137`.
fn keyed_amount(piece: &str) -> Option<(usize, Mask)> {
    let key = piece.bytes().take_while(u8::is_ascii_alphabetic).count();
    let value =
        piece[key..].strip_prefix('/').filter(|value| key > 0 && value.starts_with(|c: char| c.is_ascii_digit()))?;
    Some((value.len(), numeric(value)?))
}

fn until(text: &str, stop: u8) -> &str {
    &text[..text.bytes().position(|byte| byte == stop).unwrap_or(text.len())]
}

fn classify(piece: &str) -> Option<Mask> {
    let bytes = piece.as_bytes();
    let unsigned = piece.strip_prefix(['-', '+']).unwrap_or(piece);
    if unsigned.starts_with(|c: char| c.is_ascii_digit())
        && let Some(mask) = numeric(unsigned)
    {
        return Some(mask);
    }
    if bytes.contains(&b'/') {
        return slashed(piece);
    }
    is_generated(piece).then(|| if is_id(piece) { Mask::Id } else { Mask::Name })
}

/// A word that starts with a digit.
fn numeric(word: &str) -> Option<Mask> {
    let length = word.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'.').count();
    let (number, unit) = word.split_at(length);
    let dots = number.bytes().filter(|byte| *byte == b'.').count();
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match unit {
        _ if dots == 3 && (unit.is_empty() || unit.strip_prefix('/').is_some_and(is_digits)) => Some(Mask::Address),
        "" | "%" | "k" | "K" | "M" | "G" | "B" | "Ki" | "Mi" | "Gi" | "Ti" | "x" | "st" | "nd" | "rd" | "th" => {
            Some(Mask::Number)
        }
        "kB" | "KB" | "MB" | "GB" | "TB" | "KiB" | "MiB" | "GiB" | "TiB" => Some(Mask::Number),
        _ if is_date(word) => Some(Mask::Time),
        _ if unit.strip_prefix(['/', '-', 'e']).is_some_and(|rest| is_digits(rest.trim_start_matches(['+', '-']))) => {
            Some(Mask::Number)
        }
        _ if is_duration(word) => Some(Mask::Duration),
        _ => None,
    }
}

fn is_duration(word: &str) -> bool {
    let mut units = word.split(|c: char| c.is_ascii_digit() || c == '.').filter(|unit| !unit.is_empty());
    !word.ends_with(|c: char| c.is_ascii_digit())
        && units.all(|unit| matches!(unit, "ns" | "us" | "µs" | "μs" | "ms" | "s" | "m" | "h" | "d"))
}

fn is_date(word: &str) -> bool {
    matches!(
        word.as_bytes(),
        [
            b'0'..=b'2',
            b'0'..=b'9',
            b'0'..=b'9',
            b'0'..=b'9',
            b'-' | b'/',
            b'0'..=b'1',
            b'0'..=b'9',
            b'-' | b'/',
            b'0'..=b'3',
            b'0'..=b'9',
            ..
        ]
    )
}

fn is_time(word: &str) -> bool {
    let is_clock = matches!(
        word.as_bytes(),
        [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'6', b'0'..=b'9']
            | [
                b'0'..=b'2',
                b'0'..=b'9',
                b':',
                b'0'..=b'5',
                b'0'..=b'9',
                b':',
                b'0'..=b'6',
                b'0'..=b'9',
                b'.' | b'Z' | b'+' | b'-',
                ..
            ]
    );
    is_clock || is_date(word)
}

/// Hardware addresses count too.
pub(super) fn is_ipv6(word: &str) -> bool {
    let address = until(until(word, b'%'), b'/');
    address.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b':' || byte == b'.')
        && (address.contains("::") || address.bytes().filter(|byte| *byte == b':').count() >= 5)
}

/// How many bytes at the end of `text` name a month, and perhaps a weekday before it.
pub(super) fn date_names(text: &str) -> usize {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
    let mut rest = text;
    for names in [&MONTHS[..], &WEEKDAYS] {
        let trimmed = rest.trim_end_matches([' ', ',']);
        let Some((before, name)) = trimmed.len().checked_sub(3).and_then(|at| trimmed.split_at_checked(at)) else {
            break;
        };
        if name.starts_with(|c: char| c.is_ascii_uppercase()) && names.contains(&name) && trimmed.len() < rest.len() {
            rest = if before.ends_with(|c: char| c.is_alphanumeric()) { rest } else { before };
        }
    }
    text.len() - rest.len()
}

/// A path, or a namespace and a name.
fn slashed(piece: &str) -> Option<Mask> {
    let slashes = piece.bytes().filter(|byte| *byte == b'/').count();
    let is_rooted = piece.starts_with('/');
    let is_path = is_rooted && slashes > 1;
    let is_qualified = || {
        slashes == 1 && !is_rooted && piece.contains('-') && is_lower_case(piece) && !until(piece, b'/').contains('.')
    };
    let varies = is_path || is_qualified() || is_generated(piece);
    varies.then_some(if slashes == 1 && !is_rooted { Mask::Name } else { Mask::Path })
}

fn is_lower_case(name: &str) -> bool {
    name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'/'))
}

fn is_id(piece: &str) -> bool {
    piece.strip_prefix("0x").unwrap_or(piece).bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Whether any part of a name is a number, or was made up.
fn is_generated(name: &str) -> bool {
    let bytes = name.as_bytes();
    let mut start = 0;
    for part in bytes.split(|byte| !byte.is_ascii_alphanumeric()) {
        let follows_dash = start > 0 && bytes[start - 1] == b'-';
        let is_made_up =
            follows_dash && matches!(part.len(), 5 | 8..=10) && part.iter().all(|it| GENERATED_LETTERS.contains(it));
        if is_made_up && part != b"https" || part.iter().any(u8::is_ascii_digit) && !is_term(part) {
            return true;
        }
        start += part.len() + 1;
    }
    // What a name was to be generated from.
    name.ends_with('-') && name.len() > 2 && !name.starts_with('-')
}

/// A word that has digits and yet is always the same.
fn is_term(word: &[u8]) -> bool {
    let digits = word.iter().filter(|byte| byte.is_ascii_digit()).count();
    match word {
        [b'v' | b'V', b'0'..=b'9'] => true,
        [b'v', b'0'..=b'9', stage @ .., b'0'..=b'9'] if stage == b"alpha" || stage == b"beta" => true,
        b"k8s" | b"k3s" | b"e2e" | b"x509" | b"X509" | b"s3" | b"S3" | b"ec2" | b"EC2" | b"md5" | b"sha1"
        | b"sha256" => true,
        b"sha512" | b"http2" | b"HTTP2" | b"oauth2" | b"ipv4" | b"ipv6" | b"tcp4" | b"tcp6" | b"udp4" | b"udp6" => true,
        b"utf8" | b"base64" | b"amd64" | b"arm64" | b"int32" | b"int64" | b"uint32" | b"uint64" | b"float64" => true,
        b"ext4" | b"etcd3" | b"metav1" | b"corev1" | b"ip6tables" => true,
        // Such as FieldsV1 and IPv6Only.
        _ => {
            digits == 1
                && word[0].is_ascii_uppercase()
                && word[1..].iter().any(u8::is_ascii_uppercase)
                && word.iter().any(u8::is_ascii_lowercase)
                && word.len() < 20
        }
    }
}

/// Whether `name`, in quotes after the text `before`, is that of an object.
pub(super) fn is_object_name(name: &str, before: &str) -> bool {
    if name.is_empty() || !is_lower_case(name) || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        return false;
    }
    let Some(before) = before.strip_suffix([' ', '=']) else { return false };
    let noun = &before[before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '.').len()..];
    let kind = until(noun, b'.');
    let is_resource = kind.len() > 6 && kind.ends_with('s') && !kind.ends_with("ss") && is_lower_case(kind);
    let singular = kind.strip_suffix('s').unwrap_or(kind);
    is_resource || OBJECT_KINDS.iter().any(|known| singular.eq_ignore_ascii_case(known))
}

/// What comes before the name of something that workloads and tests create by the hundred.
const OBJECT_KINDS: [&str; 19] = [
    "pod",
    "podName",
    "node",
    "nodeName",
    "namespace",
    "name",
    "service",
    "endpoint",
    "secret",
    "configmap",
    "serviceaccount",
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "cronjob",
    "lease",
    "volume",
];
