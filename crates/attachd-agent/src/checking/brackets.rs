//! Where a reply's citations may stand, and what of it is code.

use std::ops::Range;

const MAX_CITATION_BYTES: usize = 600;
const PAIRS: [(char, char); 4] = [('[', ']'), ('【', '】'), ('(', ')'), ('（', '）')];

/// What stands in brackets.
pub(super) struct Bracketed<'a> {
    /// With the brackets.
    pub(super) bytes: Range<usize>,
    pub(super) inside: &'a str,
    /// Round ones hold much else.
    pub(super) is_round: bool,
}

/// The blocks of code, and the code within lines.
pub(super) fn code(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // The length of the fence that is open.
    let mut fence = None;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let ticks = line.trim_start().bytes().take_while(|&byte| byte == b'`').count();
        if fence.is_some() || ticks >= 3 {
            found.push(start..start + line.len());
            fence = fence.map_or(Some(ticks), |open| (ticks < open).then_some(open));
        } else {
            let ticks: Vec<usize> = line.match_indices('`').map(|(at, _)| start + at).collect();
            found.extend(ticks.chunks_exact(2).map(|pair| pair[0]..pair[1] + 1));
        }
        start += line.len();
    }
    found
}

/// `ranges` are in order, and apart.
pub(super) fn is_within(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|it| it.end <= at)).is_some_and(|it| it.start <= at)
}

/// Outside code, and within one line. A name may have brackets of its own, so only the outermost of a kind count.
pub(super) fn all<'a>(text: &'a str, code: &[Range<usize>]) -> Vec<Bracketed<'a>> {
    let mut found: Vec<Bracketed<'a>> = Vec::new();
    for (opening, closing) in PAIRS {
        let (mut open, first) = (Vec::new(), found.len());
        for (at, mark) in text.match_indices([opening, closing, '\n']).filter(|(at, _)| !is_within(code, *at)) {
            if mark == "\n" {
                open.clear();
            } else if mark.starts_with(opening) {
                open.push(at);
            } else if let Some(start) = open.pop().filter(|start| at - start <= MAX_CITATION_BYTES) {
                found.truncate(first + found[first..].partition_point(|inner| inner.bytes.start < start));
                let inside = &text[start + opening.len_utf8()..at];
                found.push(Bracketed { bytes: start..at + mark.len(), inside, is_round: "(（".contains(opening) });
            }
        }
    }
    found.sort_by_key(|it| it.bytes.start);
    found
}
