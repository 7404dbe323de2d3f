//! Hashes what decides how pages look, so that a site which other code wrote is written again in full.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
};

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                fs::read(entry.path())?.hash(&mut hasher);
            }
        }
    }
    println!("cargo::rustc-env=SITE_SOURCES={:x}", hasher.finish());
    Ok(())
}
