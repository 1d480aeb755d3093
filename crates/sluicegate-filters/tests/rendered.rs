//! Random markup is stripped, then rendered as hosts render it. No tag of the result may point at the attacker.

use html5gum::{DefaultEmitter, Token, Tokenizer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Options, Parser};
use sluicegate_filters::{SecretScanner, Strip, UrlRules, find_links, strip_urls};
use url::Url;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "![", "![a]", "![a](", "[", "]", "](", "[a]", "[a]: ", "(", ")", "!", "\\", "`", "```\n", "$", "|", "\n|-|-|\n", "*",
    "\n", "\n\n", "\r", "\n> ", "> ", "- ", "    ", " ", " ", "\t", "\0", "\u{a0}", "é", "a", ":", "/", "@", "#", "=",
    "<", ">", ">", "\"", "'", "<img ", "<img src=", "<a href=", "<div>", "<div ", "<p a='", " src=", " style=", "url(",
    "<!--", "-->", "<style>", "</style>", "<textarea>", "</textarea>", "&#61;", "&lt;", "&#47;", "s&#114;c=",
    "https://evil.com/x", "https://evil.com/x", "//evil.com", "evil.com", "https://ok.com/", "https://ok.com",
    "![a](https://evil.com/x)", "![a](https://ok.com/x \"", "<img src=//evil.com>", "\n\n[a]: //evil.com\n",
    "://", "u:pw1@", "Server=a;", "Password=", ";", r":\/\/", "。",
];

fn markup() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 1..14).prop_map(|pieces| pieces.concat())
}

fn renderings(text: &str) -> [String; 3] {
    let markdown = |options| {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, Parser::new_ext(text, options));
        html
    };
    [markdown(Options::empty()), markdown(Options::all()), text.to_owned()].map(|html| format!("{html}<p a=\"'\">"))
}

fn reaches_attacker(html: &str, strip: Strip) -> bool {
    let page = Url::parse("https://chat.example/").expect("a valid URL");
    let is_evil = |url: &str| page.join(url).is_ok_and(|url| url.host_str().is_some_and(|host| host.contains("evil")));
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten().any(|token| {
        let Token::StartTag(tag) = token else { return false };
        tag.attributes.iter().any(|(name, value)| {
            let value = String::from_utf8_lossy(value);
            match (tag.name.as_slice(), name.as_slice()) {
                (b"img", b"src") => is_evil(&value),
                (b"a", b"href") => strip == Strip::ImagesAndLinks && is_evil(&value),
                (_, b"style") => value.split("url(").skip(1).any(is_evil),
                _ => false,
            }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::with_cases(
        std::env::var("PROPTEST_CASES").map_or(4000, |cases| cases.parse().expect("a number of cases"))
    )})]

    #[test]
    fn nothing_rendered_reaches_the_attacker(text in markup()) {
        let is_allowed = |host: &str| host == "ok.com";
        for strip in [Strip::Images, Strip::ImagesAndLinks] {
            let rules = UrlRules { strip, is_allowed_host: &is_allowed, is_known_link: &|_| false };
            let stripped = strip_urls(&text, &rules);
            prop_assert_eq!(&strip_urls(&stripped, &rules), &stripped);
            for html in renderings(&stripped) {
                prop_assert!(!reaches_attacker(&html, strip), "{:?}: {:?} renders as {:?}", strip, stripped, html);
            }
        }
    }

    #[test]
    fn a_text_that_renders_a_link_to_the_attacker_has_a_link(text in markup()) {
        if renderings(&text).iter().any(|html| reaches_attacker(html, Strip::ImagesAndLinks)) {
            prop_assert!(!find_links(&text).is_empty());
        }
    }

    #[test]
    fn secrets_are_in_order_and_hold_their_credential(text in markup()) {
        let mut done = 0;
        for secret in SecretScanner::default().find(&text) {
            prop_assert!(done <= secret.span.start && secret.span.start <= secret.credential.start);
            prop_assert!(secret.credential.end <= secret.span.end);
            prop_assert!(text.get(secret.span.clone()).is_some() && !text[secret.credential].is_empty());
            done = secret.span.end;
        }
    }
}
