//! HTTP by hand, for clients that stop half way.

use std::time::Duration;

use serde_json::Value;
use sluicegate_testkit::server::{Server, token};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

/// Longer than any of the server's timeouts.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Connection(BufReader<TcpStream>);

/// The head of an agent's request.
pub fn head(method_and_path: &str, body_bytes: usize) -> String {
    let authorization = format!("Authorization: Bearer {}", token("agent"));
    format!("{method_and_path} HTTP/1.1\r\nHost: test\r\n{authorization}\r\nContent-Length: {body_bytes}\r\n\r\n")
}

impl Connection {
    pub async fn try_open(server: &Server) -> std::io::Result<Self> {
        let stream = TcpStream::connect(server.url.trim_start_matches("http://")).await?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Connects and sends `text`.
    pub async fn open(server: &Server, text: &str) -> Self {
        let mut connection = Self::try_open(server).await.unwrap();
        connection.send(text).await;
        connection
    }

    pub async fn get(server: &Server, path: &str) -> Self {
        Self::open(server, &head(&format!("GET {path}"), 0)).await
    }

    pub async fn post(server: &Server, path: &str, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::open(server, &(head(&format!("POST {path}"), body.len()) + &body)).await
    }

    pub async fn send(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).await.unwrap();
    }

    /// The status and the headers, in lower case, leaving the body unread.
    pub async fn reply_head(&mut self) -> (u16, String) {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            let read = timeout(PATIENCE, self.0.read_line(&mut head)).await.unwrap().unwrap();
            assert!(read > 0, "the connection ended without a reply");
        }
        (head[9..12].parse().unwrap(), head.to_lowercase())
    }

    pub async fn reply(&mut self) -> (u16, String) {
        let (status, head) = self.reply_head().await;
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        timeout(PATIENCE, self.0.read_exact(&mut body)).await.unwrap().unwrap();
        (status, String::from_utf8(body).unwrap())
    }

    pub async fn json(&mut self) -> Value {
        let (status, body) = self.reply().await;
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// Waits for the server to close the connection, and gives what it sent first.
    pub async fn rest(mut self) -> String {
        let mut rest = Vec::new();
        // A reset ends it too.
        let _ = timeout(PATIENCE, self.0.read_to_end(&mut rest)).await.expect("the server closes the connection");
        String::from_utf8(rest).unwrap()
    }
}
