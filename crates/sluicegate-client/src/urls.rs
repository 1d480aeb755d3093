//! Reading and writing URLs.

use url::{Url, form_urlencoded};

/// An http or https URL.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// A [`web_url`] that can be shown, and that a path can follow: it has no user, password, query or fragment.
pub fn base_url(text: &str) -> Option<Url> {
    web_url(text).filter(|url| !url.authority().contains('@') && url.query().is_none() && url.fragment().is_none())
}

/// Percent-encodes `text` as one path segment.
pub fn segment(text: &str) -> String {
    // Only in a query does `+` stand for a space.
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// A query string of the parameters that have a value.
pub fn query<'a>(parameters: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> String {
    let given = parameters.into_iter().filter_map(|(name, value)| Some((name, value?)));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_cannot_leave_its_place() {
        assert_eq!(segment("a/b?c#d e+%é"), "a%2Fb%3Fc%23d%20e%2B%25%C3%A9");
    }
}
