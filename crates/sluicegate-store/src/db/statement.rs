//! SQL, values and rows that suit both databases.

use std::{borrow::Cow, sync::Arc};

use sqlx::{
    AssertSqlSafe, Database, Decode, Encode, Postgres, Row as _, Sqlite, Type, postgres::PgRow, query::Query,
    sqlite::SqliteRow,
};

use crate::Result;

pub(crate) enum Value {
    Int(i64),
    Text(Option<Cow<'static, str>>),
    Shared(Arc<str>),
    Bytes(Option<Vec<u8>>),
    /// For [`Db::in_list`](super::Db::in_list).
    List(Vec<String>),
}

impl Value {
    pub fn word(word: Option<&'static str>) -> Self {
        Self::Text(word.map(Cow::Borrowed))
    }

    pub fn int(&self) -> Option<i64> {
        if let Self::Int(int) = self { Some(*int) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => text.as_deref(),
            Self::Shared(text) => Some(text),
            _ => None,
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { bytes.as_deref() } else { None }
    }

    pub fn size(&self) -> usize {
        self.text().map(str::len).or(self.bytes().map(<[u8]>::len)).unwrap_or(8)
    }

    pub fn bind_to<'q, DB>(&self, query: Query<'q, DB, DB::Arguments>) -> Query<'q, DB, DB::Arguments>
    where
        DB: Database,
        for<'a> i64: Encode<'a, DB> + Type<DB>,
        for<'a> Option<&'a str>: Encode<'a, DB> + Type<DB>,
        for<'a> Option<&'a [u8]>: Encode<'a, DB> + Type<DB>,
    {
        match self {
            Self::Int(int) => query.bind(*int),
            Self::Text(_) | Self::Shared(_) => query.bind(self.text()),
            Self::Bytes(_) => query.bind(self.bytes()),
            Self::List(items) => {
                let items: Vec<_> = items.iter().filter(|item| !item.contains('\0')).map(String::as_str).collect();
                query.bind(Some(serde_json::Value::from(items).to_string().as_str()))
            }
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $convert:expr;)*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

value_from! {
    i64 => Value::Int;
    usize => |size| Value::Int(i64::try_from(size).unwrap_or(i64::MAX));
    &str => |text: &str| Value::from(text.to_owned());
    String => |text| Value::from(Some(text));
    Option<String> => |text: Option<String>| Value::Text(text.map(Cow::Owned));
    Arc<str> => Value::Shared;
    Vec<u8> => |bytes| Value::Bytes(Some(bytes));
    Option<Vec<u8>> => Value::Bytes;
}

/// SQL with its parameters, `$1` on. The text is made only of this crate's literals.
pub(crate) struct Statement {
    text: String,
    values: Vec<Value>,
}

pub(crate) fn sql(text: impl Into<String>) -> Statement {
    Statement { text: text.into(), values: Vec::new() }
}

impl Statement {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    /// Adds a condition if there is a value for its `?`.
    pub fn and(mut self, condition: &str, value: Option<impl Into<Value>>) -> Self {
        let Some(value) = value else { return self };
        self.text.push_str(" AND ");
        self.text.push_str(&condition.replace('?', &format!("${}", self.values.len() + 1)));
        self.bind(value)
    }

    /// Asks for one row more than `limit`, which tells whether there is another page.
    pub fn page(mut self, order: &str, limit: usize) -> Self {
        self.text.push_str(&format!(" ORDER BY {order} LIMIT ${}", self.values.len() + 1));
        self.bind(limit.saturating_add(1))
    }

    pub(super) fn has_nul(&self) -> bool {
        self.values.iter().filter_map(Value::text).any(|text| text.contains('\0'))
    }

    pub(super) fn query<DB>(&self) -> Query<'static, DB, DB::Arguments>
    where
        DB: Database,
        for<'a> i64: Encode<'a, DB> + Type<DB>,
        for<'a> Option<&'a str>: Encode<'a, DB> + Type<DB>,
        for<'a> Option<&'a [u8]>: Encode<'a, DB> + Type<DB>,
    {
        self.values.iter().fold(sqlx::query(AssertSqlSafe(self.text.as_str())), |query, value| value.bind_to(query))
    }
}

pub(crate) enum Row {
    Postgres(PgRow),
    Sqlite(SqliteRow),
}

impl Row {
    pub fn get<'r, T>(&'r self, column: &str) -> Result<T>
    where
        T: Decode<'r, Postgres> + Type<Postgres> + Decode<'r, Sqlite> + Type<Sqlite>,
    {
        Ok(match self {
            Self::Postgres(row) => row.try_get(column)?,
            Self::Sqlite(row) => row.try_get(column)?,
        })
    }
}
