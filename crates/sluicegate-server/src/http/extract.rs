//! Typed bodies, queries and paths, whose refusals name the field and never quote a value.

use std::str::FromStr;
use std::time::Duration;

use axum::body::{BodyDataStream, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use futures::StreamExt;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use sluicegate_api::json::MAX_VALUES;

use crate::http::problem::Problem;
use crate::limits::memory::{self, Share};
use crate::limits::{Size, own_thread};

const MAX_BODY_BYTES: usize = 16 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// A JSON body, whatever its `Content-Type`. An empty one is `{}`.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let HeldBytes { bytes, _share } = read_bytes(request).await?;
        let size = Size::of(&bytes);
        if size.values > MAX_VALUES {
            return Err(too_large(&format!("{MAX_VALUES} JSON values and keys")));
        }
        memory::add_input(size).await?;
        Ok(Self(parse(&bytes)?))
    }
}

/// A body, which counts against the memory for bodies until it is dropped.
pub(crate) struct HeldBytes {
    bytes: Vec<u8>,
    _share: Share,
}

impl AsRef<[u8]> for HeldBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub(crate) async fn read_bytes(request: Request) -> Result<HeldBytes, Problem> {
    let mut share = memory::for_body();
    let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 30 seconds");
    let bytes = tokio::time::timeout(BODY_TIMEOUT, read(request, &mut share)).await.map_err(late)??;
    own_thread::take_for(bytes.len()).await;
    Ok(HeldBytes { bytes, _share: share })
}

/// Memory is taken as the bytes arrive, so a client that announces much and sends little holds little.
async fn read(request: Request, share: &mut Share) -> Result<Vec<u8>, Problem> {
    if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 {
        discard(request);
        return Err(too_large("16 MiB"));
    }
    let (mut stream, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
    while let Some(chunk) = stream.next().await {
        let chunk = chunk.map_err(|_| Problem::malformed("the body was cut off"))?;
        let length = bytes.len() + chunk.len();
        if let Err(refusal) = if length > MAX_BODY_BYTES { Err(too_large("16 MiB")) } else { share.grow_to(length) } {
            drain(stream);
            return Err(refusal);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn too_large(limit: &str) -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {limit}"))
}

/// Disposes of a request that is refused unread.
pub(crate) fn discard(request: Request) {
    if !request.headers().contains_key(header::EXPECT) {
        drain(request.into_body().into_data_stream());
    }
}

/// A client that is still sending would otherwise see a reset, not the refusal.
fn drain(mut rest: BodyDataStream) {
    tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, async move { while let Some(Ok(_)) = rest.next().await {} }));
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let bytes = match bytes.trim_ascii_start() {
        [] => b"{}",
        [b'{', ..] => bytes,
        _ => return Err(Problem::malformed("the body must be a JSON object, in UTF-8")),
    };
    serde_json::from_slice(bytes).map_err(|error| {
        let cause = error.to_string();
        // The path to a value that is too deep would quote the keys of content.
        if !error.is_data() || cause.starts_with(sluicegate_api::json::TOO_DEEP) {
            return Problem::malformed(format!("the body is not usable JSON: {cause}"));
        }
        // Tracking the path costs time, so only a body that failed is read that way.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(bytes));
        tracked.err().map_or_else(|| Problem::invalid("the body is not valid"), |error| refusal(&error))
    })
}

fn refusal(error: &serde_path_to_error::Error<impl std::fmt::Display>) -> Problem {
    let mut field = String::new();
    for segment in error.path() {
        match segment {
            Segment::Seq { index } => field.push_str(&format!("[{index}]")),
            Segment::Map { key } if is_field_name(key) => field.push_str(&format!(".{key}")),
            _ => field.push_str(".(a key)"),
        }
    }
    let message = error.inner().to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    // These are the messages in which serde quotes what it found.
    let quoting = ["invalid type", "invalid value", "unknown variant", "unknown field"];
    let cause = match quoting.into_iter().find(|kind| message.starts_with(kind)) {
        Some(kind) => {
            let expected = message.rsplit_once(", expected ").filter(|_| !message.ends_with("there are no fields"));
            let kind = kind.replace("variant", "value");
            expected.map_or_else(|| kind.clone(), |(_, expected)| format!("{kind}, expected {expected}"))
        }
        None => message.to_owned(),
    };
    Problem::invalid(if field.is_empty() { cause } else { format!("{}: {cause}", field.trim_start_matches('.')) })
}

/// Whether an unknown key is plainly a mistyped name, rather than content in the wrong place.
fn is_field_name(key: &str) -> bool {
    key.len() <= 24
        && key.starts_with(|first: char| first.is_ascii_lowercase())
        && key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}

/// A query string, in which an empty value is no value.
pub struct Params<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let has_value = |pair: &&str| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty());
        let query = parts.uri.query().unwrap_or_default().split('&').filter(has_value).collect::<Vec<_>>().join("&");
        let pairs = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(pairs).map(Self).map_err(|error| refusal(&error))
    }
}

/// The one id in a path.
pub struct Id<T>(pub T);

impl<S: Send + Sync, T: FromStr> FromRequestParts<S> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let id = Path::<String>::from_request_parts(parts, state).await.ok().and_then(|Path(id)| id.parse().ok());
        id.map(Self).ok_or_else(|| Problem::not_found("the id in the path is not a valid one"))
    }
}

/// The size of a page: `default` unless asked otherwise, and at most 1000.
pub(crate) fn page_size(limit: Option<usize>, default: usize) -> Result<usize, Problem> {
    Some(limit.unwrap_or(default))
        .filter(|limit| (1..=1000).contains(limit))
        .ok_or_else(|| Problem::invalid("limit: must be 1 to 1000"))
}
