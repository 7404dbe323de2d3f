//! How often each rule fires on tool lists, given as JSON Lines of `{tools, instructions?}` on standard input.
//!
//! The table goes to standard output, and each finding to standard error.

use std::{collections::BTreeMap, error::Error, io};

use itertools::Itertools;
use strum::VariantArray;
use tooltrail_definitions::Toolset;
use tooltrail_guard::findings::{self, Rule};

fn main() -> Result<(), Box<dyn Error>> {
    let (mut lists, mut tools, mut fired) = (0, 0, BTreeMap::<Rule, (usize, usize)>::new());
    for line in io::stdin().lines() {
        let toolset = Toolset::from_saved(&line?)?;
        (lists, tools) = (lists + 1, tools + toolset.tools().len());
        let found = findings::examine(&toolset);
        found.iter().for_each(|finding| eprintln!("line {lists}: {finding}"));
        for (rule, count) in found.iter().counts_by(|finding| finding.rule) {
            let (in_lists, in_tools) = fired.entry(rule).or_default();
            (*in_lists, *in_tools) = (*in_lists + 1, *in_tools + count);
        }
    }
    println!(
        "| Rule | Severity | Fires when a definition… | Of {lists} lists | Of {tools} tools |\n|---|---|---|---|---|"
    );
    for rule in Rule::VARIANTS {
        let (in_lists, in_tools) = fired.get(rule).copied().unwrap_or_default();
        println!("| `{rule}` | {} | {} | {in_lists} | {in_tools} |", rule.severity(), rule.statement());
    }
    Ok(())
}
