//! The API's lists, which all page by `after` and `next`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Client, Error, query};

/// A walk over a list that holds one page at a time.
pub struct Pages<'a, Entry = Value> {
    client: &'a Client,
    path: &'a str,
    field: &'a str,
    parameters: BTreeMap<&'a str, String>,
    finished: bool,
    read_entry: fn(&Client, Value) -> Result<Entry, Error>,
}

impl Client {
    /// Pages through `path`, whose replies hold their items in `field`. A filter with no value is left out.
    pub fn pages<'a>(
        &'a self,
        path: &'a str,
        field: &'a str,
        filters: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
    ) -> Pages<'a> {
        let mut parameters = BTreeMap::from([("limit", "1000".to_owned())]);
        parameters.extend(filters.into_iter().filter_map(|(name, value)| Some((name, value?.to_owned()))));
        Pages { client: self, path, field, parameters, finished: false, read_entry: |_, entry| Ok(entry) }
    }

    /// Every audit event under `filters`, such as `[("type", "check")]`, oldest first.
    pub async fn audit(&self, filters: &[(&str, &str)]) -> Result<Vec<Value>, Error> {
        self.pages("/audit", "events", filters.iter().map(|(name, value)| (*name, Some(*value)))).all().await
    }
}

impl<'a> Pages<'a> {
    /// The same walk, with each entry read as an `Entry`.
    pub fn typed<Entry: DeserializeOwned>(self) -> Pages<'a, Entry> {
        let Self { client, path, field, parameters, finished, .. } = self;
        Pages {
            client,
            path,
            field,
            parameters,
            finished,
            read_entry: |client, entry| client.read(entry.to_string().as_bytes()),
        }
    }
}

impl<Entry> Pages<'_, Entry> {
    /// The next page's items, or `None` after the last page.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Entry>>, Error> {
        if self.finished {
            return Ok(None);
        }
        let query = query(self.parameters.iter().map(|(name, value)| (*name, Some(value.as_str()))));
        let mut page = self.client.get(&format!("{}?{query}", self.path)).await?;
        let Some(Value::Array(items)) = page.get_mut(self.field).map(Value::take) else {
            return Err(self.client.malformed("its reply is not a page of the list"));
        };
        match page.get("next").and_then(Value::as_str) {
            Some(next) => self.parameters.extend([("after", next.to_owned())]),
            None => self.finished = true,
        }
        items.into_iter().map(|item| (self.read_entry)(self.client, item)).collect::<Result<_, _>>().map(Some)
    }

    /// The items of every page that is left.
    pub async fn all(mut self) -> Result<Vec<Entry>, Error> {
        let mut items = Vec::new();
        while let Some(page) = self.next_page().await? {
            items.extend(page);
        }
        Ok(items)
    }
}
