use regex::Regex;
use sluicegate_filters::{find_as_read, holds_as_read};

#[test]
fn a_pattern_matches_what_a_reader_sees() {
    let patterns = [r"PAY-[0-9]{4}", "top secret", "секрет", "ガス", "café"].map(|one| Regex::new(one).expect("valid"));
    for written in [
        "PAY-1234",
        "PAY-12\u{200b}34",
        "P\u{ad}A\u{fe0f}Y\u{2011}1\u{202e}23\u{7}4",
        "ＰＡＹ－１２３４",
        "𝐏𝐀𝐘−①²34",
        "РАY-1\u{332}234",
        "\u{e0050}\u{e0041}\u{e0059}-1234",
        "PA\u{e0041}Y-1234",
        "top\u{a0}secret",
        "сек\u{200d}рет",
        "ｶﾞｽ",
        "cafe\u{301}",
    ] {
        let text = format!("é\u{200b}ﬁ {written}\u{200b} 中");
        assert!(holds_as_read(&text, |read| patterns.iter().any(|pattern| pattern.is_match(read))), "{written}");
        let found: Vec<_> = find_as_read(patterns.iter(), &text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(found, [written]);
    }
    assert!(find_as_read(patterns.iter(), "PAY-12 34, ＰＡＹ 1234").is_empty());
}
