//! Requests to one service under one token.

use std::fmt::Write as _;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use serde_json::Value;
use url::Url;

use crate::{Error, http_builder_for};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Outlasts the longest poll of an approval, which is 60 seconds.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);

/// Clones share one connection pool.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    authorization: HeaderValue,
    timeout: Duration,
}

impl Client {
    /// A client of the service at `url`, which may have a path prefix. Nothing is sent yet.
    pub fn new(url: &str, token: &str) -> Result<Self, Error> {
        let base = Url::parse(url.trim()).ok().filter(is_service_url).ok_or_else(|| {
            Error::Invalid(
                "the service's URL must look like http://127.0.0.1:8585, with no password, query or fragment".into(),
            )
        })?;
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| Error::Invalid("the token holds a control character".into()))?;
        authorization.set_sensitive(true);
        let http = http_builder_for(&base)
            .connect_timeout(CONNECT_TIMEOUT)
            .build()
            .map_err(|error| Error::Invalid(root_cause(&error)))?;
        Ok(Self { http, url: base.as_str().trim_end_matches('/').to_owned(), authorization, timeout: DEFAULT_TIMEOUT })
    }

    /// Sets the longest that one request may take.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The service's URL, without a final slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// `path` starts with a slash and may have a query. Pass ids in either through [`segment`].
    pub async fn get(&self, path: &str) -> Result<Value, Error> {
        Ok(self.request(Method::GET, path, None).await?.1)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value, Error> {
        Ok(self.request(Method::POST, path, Some(body)).await?.1)
    }

    pub async fn delete(&self, path: &str) -> Result<Value, Error> {
        Ok(self.request(Method::DELETE, path, None).await?.1)
    }

    /// The status and JSON of a 2xx reply. An empty body is `null`.
    pub async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<(u16, Value), Error> {
        // URL parsers resolve these, encoded or not, so the request would go to another endpoint.
        if path.split('?').take(1).flat_map(|path| path.split('/')).any(|part| matches!(part, "." | "..")) {
            return Err(Error::Invalid("the ids `.` and `..` cannot be written in a URL".into()));
        }
        let mut request = self
            .http
            .request(method, format!("{}{path}", self.url))
            .header(AUTHORIZATION, self.authorization.clone())
            .timeout(self.timeout);
        if let Some(body) = body {
            request = request.json(body);
        }
        let unreachable = |error| Error::Unreachable { url: self.url.clone(), cause: root_cause(&error) };
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let bytes = response.bytes().await.map_err(unreachable)?;
        let json = if bytes.is_empty() { Some(Value::Null) } else { sluicegate_engine::json::parse(&bytes).ok() };
        if status.is_success() {
            return Ok((status.as_u16(), json.ok_or_else(|| self.malformed("its reply is not JSON"))?));
        }
        let detail = json.as_ref().and_then(|problem| problem["detail"].as_str()).or(status.canonical_reason());
        Err(Error::Problem { status: status.as_u16(), detail: detail.unwrap_or("no reason given").to_owned() })
    }

    /// Pages through `GET /audit` under `filters`, such as `[("type", "check")]`.
    pub fn audit_pages(&self, filters: &[(&str, &str)]) -> AuditPages<'_> {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(filters.iter().filter(|(name, _)| *name != "after"));
        let given = |wanted| filters.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).to_owned());
        if given("limit").is_none() {
            query.append_pair("limit", "1000");
        }
        AuditPages { client: self, query: query.finish(), after: given("after"), finished: false }
    }

    /// Every audit event under `filters`, oldest first.
    pub async fn audit(&self, filters: &[(&str, &str)]) -> Result<Vec<Value>, Error> {
        let mut pages = self.audit_pages(filters);
        let mut events = Vec::new();
        while let Some(page) = pages.next_page().await? {
            events.extend(page);
        }
        Ok(events)
    }

    fn malformed(&self, cause: &'static str) -> Error {
        Error::Malformed { url: self.url.clone(), cause }
    }
}

/// A walk over the audit trail that holds one page at a time.
#[derive(Debug)]
pub struct AuditPages<'a> {
    client: &'a Client,
    query: String,
    after: Option<String>,
    finished: bool,
}

impl AuditPages<'_> {
    /// The next page's events, or `None` after the last page.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Value>>, Error> {
        if self.finished {
            return Ok(None);
        }
        let after = self.after.as_ref().map(|cursor| format!("&after={}", segment(cursor))).unwrap_or_default();
        let mut page = self.client.get(&format!("/audit?{}{after}", self.query)).await?;
        let Some(Value::Array(events)) = page.get_mut("events").map(Value::take) else {
            return Err(self.client.malformed("its audit page has no events"));
        };
        self.after = page.get("next").and_then(Value::as_str).map(str::to_owned);
        self.finished = self.after.is_none();
        Ok(Some(events))
    }
}

/// Percent-encodes `text` as one path segment or query value.
pub fn segment(text: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(char::from(byte));
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

fn is_service_url(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
        && url.query().is_none()
        && url.fragment().is_none()
}

/// The outer errors say only that a request failed; the innermost says why.
fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_cannot_leave_its_place() {
        assert_eq!(segment("a/b?c#d e+%é"), "a%2Fb%3Fc%23d%20e%2B%25%C3%A9");
    }

    #[test]
    fn a_url_that_is_not_a_service_is_refused_unquoted() {
        for url in ["localhost:8585", "127.0.0.1:8585", "ftp://localhost", "http://ann:hidden@localhost", ""] {
            let refusal = Client::new(url, "token").unwrap_err().to_string();
            assert!(refusal.contains("must look like") && !refusal.contains("hidden"), "{refusal}");
        }
    }

    #[test]
    fn debug_omits_the_token() {
        let client = Client::new("http://127.0.0.1:8585/gate/", "my-token\n").unwrap();
        assert_eq!(client.url(), "http://127.0.0.1:8585/gate");
        assert!(!format!("{client:?}").contains("my-token"));
    }
}
