//! A TCP relay in front of a test's own Postgres, which fails when it sees a given text go by.

use std::io::Result;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Url;

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The first message to Postgres that holds this text sets it off.
    pub at: &'static str,
    /// Whether Postgres still gets that message, and answers it. The answer is lost.
    pub is_delivered: bool,
    /// Connections go silent for ever, rather than being closed.
    pub stalls: bool,
}

#[derive(Default)]
struct State {
    armed: Option<Fault>,
    /// Until it is mended, no new connection works.
    is_broken: bool,
    stalls: bool,
    /// No connection outlives the fault that follows it.
    faults: usize,
    /// Connections that stalled while in use, and that their client has not closed.
    awaited: usize,
}

/// It stops when dropped.
pub struct Relay {
    pub url: String,
    state: Arc<Mutex<State>>,
    _accepting: JoinSet<()>,
}

impl Relay {
    pub async fn to(database_url: &str) -> Self {
        let mut url = Url::parse(database_url).unwrap();
        let database = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        url.query_pairs_mut().append_pair("sslmode", "disable");
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let accepting = async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(carry(client, database.clone(), Arc::clone(&shared)));
            }
        };
        Self { url: url.into(), state, _accepting: [accepting].into_iter().collect() }
    }

    pub fn arm(&self, fault: Fault) {
        self.state.lock().unwrap().armed = Some(fault);
    }

    pub fn is_broken(&self) -> bool {
        self.state.lock().unwrap().is_broken
    }

    pub fn still_awaited(&self) -> usize {
        self.state.lock().unwrap().awaited
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().is_broken = false;
    }
}

impl State {
    fn set_off_by(&mut self, message: &[u8]) -> Option<Fault> {
        let fault = self.armed.take_if(|fault| memchr::memmem::find(message, fault.at.as_bytes()).is_some())?;
        (self.is_broken, self.stalls, self.faults) = (true, fault.stalls, self.faults + 1);
        Some(fault)
    }
}

async fn carry(mut client: TcpStream, database: String, state: Arc<Mutex<State>>) -> Result<()> {
    let faults = state.lock().unwrap().faults;
    let works = || state.lock().is_ok_and(|state| !state.is_broken && state.faults == faults);
    let mut database = TcpStream::connect(database).await?;
    client.set_nodelay(true)?;
    database.set_nodelay(true)?;
    let (mut asked, mut answered) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let (length, is_question) = tokio::select! {
            read = client.read(&mut asked) => (read?, true),
            read = database.read(&mut answered) => (read?, false),
        };
        if length == 0 || !works() {
            break;
        }
        if !is_question {
            client.write_all(&answered[..length]).await?;
            continue;
        }
        let fault = state.lock().unwrap().set_off_by(&asked[..length]);
        if fault.is_none_or(|fault| fault.is_delivered) {
            database.write_all(&asked[..length]).await?;
        }
        if let Some(fault) = fault {
            if fault.is_delivered {
                database.read_u8().await?;
            }
            break;
        }
    }
    if !works() && state.lock().unwrap().stalls {
        state.lock().unwrap().awaited += 1;
        let _ = tokio::io::copy(&mut client, &mut tokio::io::sink()).await;
        state.lock().unwrap().awaited -= 1;
        // Postgres does not learn that its client has given up.
        std::future::pending::<()>().await;
    }
    Ok(())
}
