//! Times word diffs, and checks that each rebuilds both texts.
//!
//! It takes a JSON file of `[old, new]` pairs, and prints the seconds that the fastest of five passes took.

use std::{env, error::Error, fs, hint::black_box, time::Instant};

use tooltrail_definitions::{Side, word_diff};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: word_diffs PAIRS.json")?;
    let pairs: Vec<(String, String)> = serde_json::from_str(&fs::read_to_string(path)?)?;
    for (old, new) in &pairs {
        let spans = word_diff(old, new);
        let without =
            |other| spans.iter().filter(|(side, _)| *side != other).map(|(_, text)| *text).collect::<String>();
        assert!(without(Side::New) == *old && without(Side::Old) == *new, "{old:?} and {new:?} do not rebuild");
    }
    let passes = (0..5).map(|_| {
        let start = Instant::now();
        pairs.iter().for_each(|(old, new)| drop(black_box(word_diff(old, new))));
        start.elapsed()
    });
    println!("{}", passes.min().unwrap_or_default().as_secs_f64());
    Ok(())
}
