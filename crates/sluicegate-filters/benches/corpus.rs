//! Looks for secrets in real text: `cargo bench -p sluicegate-filters --bench corpus -- [--plant] DIRECTORY...`.
//!
//! Prints each finding with what stands before it, for judging false positives, then the throughput. With `--plant`,
//! it puts a random secret in each setting that mentions one, and prints those that it then misses.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use rand::distr::{Alphanumeric, SampleString};
use rand::{SeedableRng, rngs::StdRng};
use regex::Regex;
use sluicegate_filters::SecretScanner;

const CONFIGURATION: &str =
    r"\.(?:env|ya?ml|json|toml|ini|cfg|cnf|conf|config|properties|tf|tfvars|xml|npmrc)(?:\.[a-z]+)?$|/Dockerfile$";
/// Wider than the scanner's own idea of a secret's name, so that what it misses can be judged.
const SETTING: &str = r#"(?im)\b[\w.-]{0,60}(?:passw|_pass\b|pwd|secret|token|api.?key|access.?key|private.?key)[\w.-]{0,60}["']?[ \t]*[:=][ \t]*["']?(?<value>[^\s"'\[{|>][^\r\n"']*)"#;

fn main() -> io::Result<()> {
    let (flags, roots): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let (mut pending, mut files): (Vec<_>, Vec<_>) = (roots.into_iter().map(PathBuf::from).collect(), Vec::new());
    while let Some(path) = pending.pop() {
        let kind = path.symlink_metadata()?.file_type();
        if kind.is_dir() {
            pending.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
        } else if kind.is_file() {
            files.push(path);
        }
    }
    files.sort();
    if flags.iter().any(|flag| flag == "--plant") {
        plant(&files);
    } else {
        scan(&files);
    }
    Ok(())
}

fn texts<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> impl Iterator<Item = (&'a Path, String)> {
    files.into_iter().filter_map(|path| Some((path.as_path(), fs::read_to_string(path).ok()?)))
}

fn scan(paths: &[PathBuf]) {
    let scanner = SecretScanner::default();
    let (mut files, mut bytes, mut findings, mut spent) = (0, 0, 0, Duration::ZERO);
    for (path, text) in texts(paths) {
        let start = Instant::now();
        let secrets = scanner.find(&text);
        spent += start.elapsed();
        (files, bytes, findings) = (files + 1, bytes + text.len(), findings + secrets.len());
        for secret in secrets {
            let start = secret.credential.start;
            let lead = text[text.floor_char_boundary(start.saturating_sub(32))..start].rsplit('\n').next();
            let hint: String = text[secret.credential].chars().take(32).collect();
            println!("{}:{start}\t{:?}\t{hint:?}", path.display(), lead.unwrap_or_default().trim_start());
        }
    }
    let megabytes = bytes as f64 / 1e6;
    println!("{findings} findings in {files} files, {megabytes:.0} MB, at {:.0} MB/s", megabytes / spent.as_secs_f64());
}

/// Each setting counts once, however many files have it.
fn plant(paths: &[PathBuf]) {
    let [configuration, setting] = [CONFIGURATION, SETTING].map(|source| Regex::new(source).expect("a valid pattern"));
    let (scanner, mut random) = (SecretScanner::default(), StdRng::seed_from_u64(1));
    let (mut seen, mut missed) = (HashSet::new(), 0);
    for (path, text) in texts(paths.iter().filter(|path| configuration.is_match(&path.to_string_lossy()))) {
        for parts in setting.captures_iter(&text) {
            let Some(value) = parts.name("value") else { continue };
            let lead = &text[parts.get_match().start()..value.start()];
            if !seen.insert(lead.to_owned()) {
                continue;
            }
            let secret = Alphanumeric.sample_string(&mut random, 24);
            let before = &text[text.floor_char_boundary(value.start().saturating_sub(1024))..value.start()];
            let planted = [before, &secret, &text[value.end()..text.floor_char_boundary(value.end() + 1024)]].concat();
            if !scanner.find(&planted).into_iter().any(|found| planted[found.span].contains(&secret)) {
                missed += 1;
                println!("{}:{}\t{lead:?}", path.display(), value.start());
            }
        }
    }
    println!("{missed} of {} planted secrets were missed", seen.len());
}
