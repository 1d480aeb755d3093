//! The engine's folders form no circle.

use std::fs;
use std::path::Path;

const FOLDERS: [&str; 5] = ["session", "content", "judge", "ops", "analysis"];

fn source_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source_under(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn each_folder_uses_only_those_before_it() {
    for (place, folder) in FOLDERS.iter().enumerate() {
        let source = source_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder));
        for path in source.split("crate::").skip(1) {
            let is_earlier = FOLDERS[..=place].iter().any(|earlier| path.starts_with(earlier));
            assert!(is_earlier, "{folder} uses crate::{}", path.lines().next().unwrap());
        }
    }
}
