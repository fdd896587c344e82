//! An index of spans that finds those which overlap a given one, in time that goes with how many do.
//!
//! ```text
//! span     a      b     c     d     e
//! time     0-90   1-5   2-4   3-3   50-60
//! parent   none   a     b     c     a
//! ```
//!
//! To find what overlaps 10-20: `a` to `d` start by 20, so the walk begins at `d`. That ends before 10, and so do its
//! ancestors `c` and `b`, which the walk jumps over. `a` is the only match.

/// Spans in the order of their starts. Those that start early enough are a prefix; it is walked from its end,
/// and at a span that ends too early the walk skips to the nearest earlier one that ends late enough.
#[derive(Debug)]
pub(super) struct SpanIndex {
    starts: Vec<i128>,
    /// One more than `starts`: the first never ends, and stops every walk.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    end: i128,
    row: u32,
    /// The nearest earlier node that ends later.
    parent: u32,
    /// A further ancestor, so spaced that any ancestor is reached in logarithmic time (a skew-binary jump).
    jump: u32,
    depth: u32,
}

pub(super) struct Span {
    pub(super) start: i128,
    pub(super) end: i128,
    pub(super) row: u32,
}

impl SpanIndex {
    pub(super) const BYTES_A_SPAN: usize = size_of::<Span>() + size_of::<Node>() + size_of::<i128>();

    pub(super) fn new(mut spans: Vec<Span>) -> SpanIndex {
        spans.sort_by_key(|span| span.start);
        let mut nodes = Vec::with_capacity(spans.len() + 1);
        nodes.push(Node { end: i128::MAX, row: 0, parent: 0, jump: 0, depth: 0 });
        for &Span { end, row, .. } in &spans {
            let parent = first_ending_from(&nodes, nodes.len() - 1, end + 1);
            let above = nodes[parent];
            let landing = nodes[above.jump as usize];
            let is_even = above.depth - landing.depth == landing.depth - nodes[landing.jump as usize].depth;
            let jump = if is_even { landing.jump } else { parent as u32 };
            nodes.push(Node { end, row, parent: parent as u32, jump, depth: above.depth + 1 });
        }
        SpanIndex { starts: spans.iter().map(|span| span.start).collect(), nodes }
    }

    /// The rows of the spans that start by `latest_start` and end no earlier than `earliest_end`, the latest first.
    pub(super) fn find(&self, latest_start: i128, earliest_end: i128) -> impl Iterator<Item = u32> {
        let mut at = self.starts.partition_point(|&start| start <= latest_start);
        std::iter::from_fn(move || {
            at = first_ending_from(&self.nodes, at, earliest_end);
            let row = self.nodes[at].row;
            at = at.checked_sub(1)?;
            Some(row)
        })
    }
}

/// The last node, up to `at`, that ends no earlier than `end`.
fn first_ending_from(nodes: &[Node], mut at: usize, end: i128) -> usize {
    while nodes[at].end < end {
        let Node { parent, jump, .. } = nodes[at];
        at = if nodes[jump as usize].end < end { jump } else { parent } as usize;
    }
    at
}
