// npm's `diff`, installed under FOLDER, for word_diffs.py.
//
//   node word_diffs_peer.mjs FOLDER PAIRS.json         the seconds of each function's fastest pass over the pairs
//   node word_diffs_peer.mjs FOLDER OLD.json NEW.json  the word diffs of two lists' descriptions
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const PASSES = 5;

const [folder, ...files] = process.argv.slice(2);
/** @type {Record<string, (old: string, next: string) => unknown>} */
const diff = createRequire(join(folder, "peer.js"))("diff");
const inputs = files.map((file) => JSON.parse(readFileSync(file, "utf8")));

/**
 * @param {string} name
 * @param {[string, string][]} pairs
 */
function fastest(name, pairs) {
  const passes = Array.from({ length: PASSES }, () => {
    const start = performance.now();
    for (const [old, next] of pairs) diff[name](old, next);
    return (performance.now() - start) / 1000;
  });
  return Math.min(...passes);
}

if (inputs.length === 1) {
  const names = ["diffWords", "diffWordsWithSpace"];
  console.log(JSON.stringify(Object.fromEntries(names.map((name) => [name, fastest(name, inputs[0])]))));
} else {
  /** @type {{description: string}[][]} */
  const [old, next] = inputs;
  console.log(JSON.stringify(old.map((tool, index) => diff.diffWords(tool.description, next[index].description))));
}
