//! Times word diffs for `benchmarks/word_diffs.py`.
//!
//! It takes a JSON file of `[old, new]` pairs, and prints the seconds that the fastest of five passes took.

use std::{env, error::Error, fs, hint::black_box, time::Instant};

use tooltrail_definitions::word_diff;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: word_diffs PAIRS.json")?;
    let pairs: Vec<(String, String)> = serde_json::from_str(&fs::read_to_string(path)?)?;
    let passes = (0..5).map(|_| {
        let start = Instant::now();
        pairs.iter().for_each(|(old, new)| drop(black_box(word_diff(old, new))));
        start.elapsed()
    });
    println!("{}", passes.min().unwrap_or_default().as_secs_f64());
    Ok(())
}
