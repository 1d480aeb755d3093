//! A loopback relay that stands in for a network: `delay PORT SERVER_PORT MICROSECONDS`.
//!
//! It holds back what it reads for that long in each direction. For each line on its input it prints how many round
//! trips it has carried, and it ends with its input.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

static ROUND_TRIPS: AtomicU64 = AtomicU64::new(0);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let numbers = std::env::args().skip(1).map(|word| word.parse()).collect::<Result<Vec<u16>, _>>()?;
    let &[port, server_port, microseconds] = numbers.as_slice() else {
        return Err("usage: delay PORT SERVER_PORT MICROSECONDS".into());
    };
    let (listener, delay) =
        (TcpListener::bind((Ipv4Addr::LOCALHOST, port))?, Duration::from_micros(microseconds.into()));
    thread::spawn(move || listener.incoming().try_for_each(|client| connect(client?, server_port, delay)));
    for _ in io::stdin().lines() {
        println!("{}", ROUND_TRIPS.load(SeqCst));
    }
    Ok(())
}

fn connect(client: TcpStream, server_port: u16, delay: Duration) -> io::Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?;
    let is_waiting = Arc::new(AtomicBool::new(false));
    for (from, to, is_question) in [(client.try_clone()?, server.try_clone()?, true), (server, client, false)] {
        let is_waiting = Arc::clone(&is_waiting);
        to.set_nodelay(true)?;
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = (&from).read(&mut buffer) {
                if is_waiting.swap(is_question, SeqCst) && !is_question {
                    ROUND_TRIPS.fetch_add(1, SeqCst);
                }
                thread::sleep(delay);
                if (&to).write_all(buffer.split_at(length).0).is_err() {
                    break;
                }
            }
            to.shutdown(Shutdown::Both)
        });
    }
    Ok(())
}
