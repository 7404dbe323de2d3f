//! Two lines, as texts and as tool lists: a diff rebuilds both, finds every difference, and is safe to show.

#![no_main]

use tooltrail_definitions::{Detail, Diff, Review, Side, Toolset, unseen, word_diff};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((old, new)) = text.split_once('\n') else { return };
    let spans = word_diff(old, new);
    for (text, other_side) in [(old, Side::New), (new, Side::Old)] {
        assert_eq!(String::from_iter(spans.iter().filter(|(side, _)| *side != other_side).map(|span| span.1)), text);
    }
    let read = |text: &str| Toolset::parse(text, None).unwrap_or_else(|_| Toolset::new(Vec::new(), Some(text.into())));
    let (old, new) = (read(old), read(new));
    let diff = Diff::between(&old, &new).unwrap();
    assert_eq!(diff.edits().next().is_none(), old == new);
    diff.edit_id();
    for detail in [Detail::Brief, Detail::Full] {
        let review = Review::new(&diff, detail);
        serde_json::to_string(&review).unwrap();
        for shown in [anstream::adapter::strip_str(&review.to_string()).to_string(), review.to_markdown()] {
            assert!(unseen(&shown).next().is_none() && !shown.contains('\r'), "{shown:?}");
        }
    }
});
