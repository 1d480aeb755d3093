//! URLs that appear only once a renderer, or the host that is asked, has undone some escapes.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};

use super::{html, names};
use crate::pattern;

/// `text` without the escapes of Markdown, HTML, JSON and YAML.
pub(super) fn unescape(text: &str) -> String {
    static CODE_POINT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})"));
    let character = |escape: &Captures<'_>| {
        let code = u32::from_str_radix(&escape.get_match().as_str()[2..], 16).ok();
        code.and_then(char::from_u32).map(String::from).unwrap_or_default()
    };
    CODE_POINT.replace_all(&html::decode_entities(&text.replace('<', " ")), character).replace('\\', "")
}

/// Whether what follows a URL's host names another URL, to which a proxy or a redirect there could pass the request on.
pub fn wraps_another_url(rest: &str) -> bool {
    // With `http` in hex and in Base64, as image proxies take it.
    static URL_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u:https?:|www\.|[/\\]{2})|68747470|aHR0c"));
    const MAX_LAYERS: usize = 4;
    let mut rest = rest.to_owned();
    for _ in 0..MAX_LAYERS {
        if URL_START.is_match(&rest) || names_a_host(&rest) {
            return true;
        }
        let decoded = percent_decode_str(&unescape(&rest)).decode_utf8_lossy().replace(char::is_control, "");
        if decoded == rest {
            return false;
        }
        rest = decoded;
    }
    true
}

/// A page's own name, such as `System.IO` or `jquery.min.map`, is no host, and a fragment is not sent.
fn names_a_host(rest: &str) -> bool {
    let sent = rest.split('#').next().unwrap_or_default();
    let (path, query) = sent.split_once('?').unwrap_or((sent, ""));
    let (folders, page) = path.rsplit_once('/').unwrap_or(("", path));
    let hosts = |text| {
        str::split(text, |c: char| c.is_ascii_punctuation() && !"._-".contains(c)).filter(|word| names::is_host(word))
    };
    let parameters = query.split('&').filter(|pair| !pair.starts_with("utm_source=") || pair.contains(['/', '%']));
    hosts(folders).next().is_some()
        || hosts(page).any(|host| host.matches(names::DOTS).count() > 1 && !names::ends_like_a_file(host))
        || parameters
            .into_iter()
            .any(|pair| hosts(pair).any(|host| !names::ends_like_a_file(host) || !pair.ends_with(host)))
}
