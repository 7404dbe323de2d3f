//! Hashes that tell whether anything that a file is made from has changed.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

/// Names the code that is running. Nothing that other code left at a site is relied on.
pub const CODE: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("SITE_SOURCES"));

/// The same for equal values. It can differ between platforms and compilers, which costs one full build.
pub fn key_of(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}
