//! Finds the scenario files among the paths on a command line.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use sluicegate_policy::yaml::{Document, FileError, did_you_mean};

use crate::file::{ScenarioFile, read_text, unreadable};

/// What a search found.
#[derive(Default)]
pub struct Found {
    pub files: Vec<ScenarioFile>,
    /// YAML and JSON files in a directory that hold no scenarios, such as policies.
    pub skipped: Vec<PathBuf>,
}

/// Loads each named file, and the scenario files at any depth under each named directory, in name order.
pub fn discover(paths: &[PathBuf]) -> Result<Found, FileError> {
    let mut search = Search::default();
    for path in paths.iter().map(PathBuf::as_path) {
        if path.is_dir() {
            search.directory(path)?;
        } else if search.is_new(path)? {
            search.found.files.push(ScenarioFile::load(path)?);
        }
    }
    Ok(search.found)
}

#[derive(Default)]
struct Search {
    found: Found,
    seen: HashSet<PathBuf>,
}

impl Search {
    fn directory(&mut self, directory: &Path) -> Result<(), FileError> {
        if !self.is_new(directory)? {
            return Ok(());
        }
        let listing = fs::read_dir(directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listing.map_err(|error| unreadable(directory, &error))?;
        paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
        paths.sort();
        for path in paths {
            if path.is_dir() {
                self.directory(&path)?;
            } else if is_yaml(&path) && self.is_new(&path)? {
                let document = Document::parse(&read_text(&path)?, &path.display().to_string())?;
                if is_meant_as_scenarios(&document) {
                    self.found.files.push(ScenarioFile::read(&document, &path)?);
                } else {
                    self.found.skipped.push(path);
                }
            }
        }
        Ok(())
    }

    /// Keeps a link from running a file twice, or the search in a circle.
    fn is_new(&mut self, path: &Path) -> Result<bool, FileError> {
        Ok(self.seen.insert(path.canonicalize().map_err(|error| unreadable(path, &error))?))
    }
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Generous, so that a file with a mistyped or misplaced key is refused rather than skipped.
fn is_meant_as_scenarios(document: &Document) -> bool {
    document.contains(&["0", "steps"])
        || document.keys(&[]).into_iter().any(|key| did_you_mean(key, ["scenarios", "policy", "steps"]).is_some())
}
