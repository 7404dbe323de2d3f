//! A word diff in brief: without the marks of lines that were only wrapped anew, and without long unchanged text.

use super::{Detail, Entry, EntryKind, Piece, Role, Span, counted};
use crate::Side;

/// The bytes of unchanged text that are kept beside an edit.
const CONTEXT: usize = 120;

/// Unchanged text is left out only if that saves this many bytes.
const SHORTEST_GAP: usize = 160;

/// More white space than a line break and an indent could be there to push text out of sight.
const LONGEST_WRAP: usize = 40;

impl Entry {
    pub(super) fn words(&self) -> Vec<Piece<'_>> {
        if self.detail == Detail::Full {
            return self.spans.iter().map(|span| Piece::prose(span.role(), &*span.text)).collect();
        }
        let mut whole = Vec::<Piece<'_>>::new();
        for (span, is_rewrap) in self.spans.iter().zip(self.rewraps()) {
            let role = match span.side {
                Side::Old if is_rewrap => continue,
                _ if is_rewrap => Role::Kept,
                _ => span.role(),
            };
            match whole.last_mut() {
                Some(last) if last.role == role => last.text.to_mut().push_str(&span.text),
                _ => whole.push(Piece::prose(role, &*span.text)),
            }
        }
        let (count, context) = (whole.len(), |beside_edit| if beside_edit { CONTEXT } else { 0 });
        let pieces = whole.into_iter().enumerate().flat_map(|(index, piece)| match piece.role {
            Role::Kept => shortened(piece, context(index > 0), context(index + 1 < count)),
            _ => vec![piece],
        });
        pieces.filter(|piece| !piece.text.is_empty()).collect()
    }

    /// For each span, whether it is left unmarked because it only respaces words that stay apart, beside real edits.
    pub(super) fn rewraps(&self) -> Vec<bool> {
        let is_blank = |span: &Span| span.text.len() <= LONGEST_WRAP && span.text.trim_matches([' ', '\n']).is_empty();
        let runs: Vec<_> =
            self.spans.chunk_by(|first, second| first.side != Side::Both && second.side != Side::Both).collect();
        let has_words = self.spans.iter().any(|span| span.side != Side::Both && !span.text.trim().is_empty());
        let applies = has_words && self.kind == EntryKind::Words && self.detail == Detail::Brief;
        let is_rewrap = |index: usize, run: &[Span]| {
            let before = index.checked_sub(1).map(|index| &runs[index][0].text);
            let after = runs.get(index + 1).map(|run| &run[0].text);
            let stay_apart = run.iter().any(|span| span.side != run[0].side)
                || before.is_none_or(|text| text.ends_with(char::is_whitespace))
                || after.is_none_or(|text| text.starts_with(char::is_whitespace));
            applies && run[0].side != Side::Both && run.iter().all(is_blank) && stay_apart
        };
        runs.iter().enumerate().flat_map(|(index, run)| std::iter::repeat_n(is_rewrap(index, run), run.len())).collect()
    }
}

/// Unchanged text with about `head` bytes of its start and `tail` of its end, in whole words.
fn shortened(piece: Piece<'_>, head: usize, tail: usize) -> Vec<Piece<'_>> {
    let text = &*piece.text;
    if text.len() < head + SHORTEST_GAP + tail {
        return vec![piece];
    }
    let (head, tail) = (&text[..text.floor_char_boundary(head)], &text[text.floor_char_boundary(text.len() - tail)..]);
    let head = &head[..head.rfind([' ', '\n']).map_or(head.len(), |space| space + 1)];
    let tail = &tail[tail.find([' ', '\n']).unwrap_or(0)..];
    let left_out = counted(text[head.len()..text.len() - tail.len()].chars().count(), "unchanged character");
    let [head, tail] = [head, tail].map(|text| Piece::prose(Role::Kept, text.to_owned()));
    vec![head, Piece::note(format!("[… {left_out} …]")), tail]
}
