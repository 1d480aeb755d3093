//! Looks for secrets in real text: `cargo bench -p sluicegate-filters --bench corpus -- DIRECTORY`.
//!
//! Prints where each finding is and how it starts, for judging false positives, then the throughput.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use sluicegate_filters::SecretScanner;

fn main() -> io::Result<()> {
    let mut pending: Vec<_> = std::env::args().skip(1).filter(|path| path != "--bench").map(PathBuf::from).collect();
    let scanner = SecretScanner::default();
    let (mut files, mut bytes, mut findings, mut spent) = (0, 0, 0, Duration::ZERO);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            for entry in fs::read_dir(&path)? {
                pending.push(entry?.path());
            }
        } else if let Ok(text) = String::from_utf8(fs::read(&path)?) {
            let start = Instant::now();
            let secrets = scanner.find(&text);
            spent += start.elapsed();
            (files, bytes, findings) = (files + 1, bytes + text.len(), findings + secrets.len());
            for secret in secrets {
                let lead = &text[secret.span.start..secret.credential.start];
                let hint: String = text[secret.credential].chars().take(8).collect();
                println!("{}:{}\t{:?}", path.display(), secret.span.start, format!("{lead}{hint}"));
            }
        }
    }
    let megabytes = bytes as f64 / 1e6;
    println!("{findings} findings in {files} files, {megabytes:.0} MB, at {:.0} MB/s", megabytes / spent.as_secs_f64());
    Ok(())
}
