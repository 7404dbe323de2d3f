use proptest::prelude::*;
use tooltrail_definitions::{Side, word_diff};

use crate::{any_text, seeded};

fn marked(old: &str, new: &str) -> String {
    let mark = |(side, text)| match side {
        Side::Both => str::to_owned(text),
        Side::Old => format!("[-{text}-]"),
        Side::New => format!("{{+{text}+}}"),
    };
    word_diff(old, new).into_iter().map(mark).collect()
}

pub fn rebuilt(spans: &[(Side, &str)]) -> [String; 2] {
    [Side::New, Side::Old].map(|other| spans.iter().filter(|(side, _)| *side != other).map(|(_, text)| *text).collect())
}

#[test]
fn a_number_an_address_and_a_contraction_are_each_one_word() {
    assert_eq!(marked("Costs 0.84 credits.", "Costs 0.81 credits."), "Costs [-0.84-]{+0.81+} credits.");
    assert_eq!(marked("See a.io/v1, now", "See a.io/v2, now"), "See [-a.io/v1-]{+a.io/v2+}, now");
    assert_eq!(marked("Do ask", "Don’t ask"), "[-Do-]{+Don’t+} ask");
}

#[test]
fn chinese_and_japanese_go_by_character() {
    assert_eq!(marked("查询北京的天气。", "查询上海的天气。"), "查询[-北京-]{+上海+}的天气。");
    assert_eq!(
        marked("必ず確認してから公開します", "必ず確認せずに公開します"),
        "必ず確認[-してから-]{+せずに+}公開します"
    );
}

#[test]
fn an_accent_or_an_emoji_is_never_cut() {
    assert_eq!(marked("a cafe here", "a cafe\u{301} here"), "a [-cafe-]{+cafe\u{301}+} here");
    assert_eq!(marked("by 👩‍👩‍👧", "by 👩‍👩‍👦"), "by [-👩‍👩‍👧-]{+👩‍👩‍👦+}");
}

#[test]
fn a_new_sentence_is_marked_whole() {
    assert_eq!(marked("Reads it. Logs it.", "Reads it. Deletes it. Logs it."), "Reads it.{+ Deletes it.+} Logs it.");
}

#[test]
fn a_rewritten_sentence_is_not_cut_at_small_words() {
    assert_eq!(
        marked("Fetches records of customers.", "Removes backups of production."),
        "[-Fetches records of customers-]{+Removes backups of production+}."
    );
}

#[test]
fn replaced_lines_keep_their_ends_on_their_own_lines() {
    assert_eq!(
        marked("- size\n- stars\nPick one", "- size in bytes\n* trust\n* age\nChoose one"),
        "- size{+ in bytes+}\n[-- stars\n-]{+* trust\n* age\n+}[-Pick-]{+Choose+} one"
    );
}

#[test]
fn white_space_alone_is_an_edit() {
    assert_eq!(marked("a b", "a  b"), "a {+ +}b");
    assert_eq!(marked("", ""), "");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, ..seeded() })]

    #[test]
    fn both_texts_rebuild(head in any_text(), old in any_text(), new in any_text(), tail in any_text()) {
        let [old, new] = [old, new].map(|middle| format!("{head}{middle}{tail}"));
        let spans = word_diff(&old, &new);
        prop_assert!(spans.iter().all(|(_, text)| !text.is_empty()));
        prop_assert_eq!(spans.iter().all(|(side, _)| *side == Side::Both), old == new);
        prop_assert_eq!(rebuilt(&spans), [old.as_str(), &new]);
    }
}
