//! How far a long job has got, on standard error.

use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

/// Silent for a short job. On a terminal it rewrites one line, and elsewhere it writes a line now and then.
pub struct Progress {
    what: &'static str,
    done: u64,
    reported: Instant,
    on_screen: bool,
}

impl Progress {
    /// `what` follows the count, as in "events checked".
    pub fn new(what: &'static str) -> Self {
        Self { what, done: 0, reported: Instant::now(), on_screen: false }
    }

    pub fn advance(&mut self, count: u64, at_most: Option<u64>) {
        self.done += count;
        let is_terminal = stderr().is_terminal();
        if self.reported.elapsed() < Duration::from_secs(if is_terminal { 1 } else { 10 }) {
            return;
        }
        self.clear();
        let total = at_most.map(|total| format!(", of at most {total}")).unwrap_or_default();
        eprint!("{} {}{total}{}", self.done, self.what, if is_terminal { "" } else { "\n" });
        (self.reported, self.on_screen) = (Instant::now(), is_terminal);
    }

    /// Makes room for other output.
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.on_screen) {
            eprint!("\r\x1b[K");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
