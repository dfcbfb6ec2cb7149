//! Each module of the crate uses only those that `lib.rs` declares before it.

use std::fs;
use std::path::{Path, PathBuf};

fn files_of(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_of(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

#[test]
fn modules_use_only_earlier_ones() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let declared = root.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    let layers: Vec<&str> = declared.filter(|&name| name != "tests").collect();
    assert!(layers.len() > 10);
    for (index, layer) in layers.iter().enumerate() {
        for file in files_of(&source.join(layer)) {
            for path in fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
                let used = path.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                let is_barred = used == "syntax" || *layer == "logits";
                let is_allowed = used == *layer || layers[..index].contains(&used) && !is_barred;
                assert!(is_allowed, "{} uses crate::{used}", file.display());
            }
        }
    }
}
