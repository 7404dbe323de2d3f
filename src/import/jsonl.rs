//! JSON Lines, plain or gzip, streamed. Inflating, parsing and the caller's own work go on at once.

use std::{
    io::{self, BufRead, BufReader, Read},
    iter,
    sync::mpsc::sync_channel,
    thread,
};

use anyhow::{Context as _, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;

const LONGEST_LINE: usize = 64 << 20;
const BLOCK_BYTES: usize = 2 << 20;
/// Enough to keep every core at work while the caller waits for the disk.
const BLOCKS_AHEAD: usize = 4;
const BUFFER_BYTES: usize = 64 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Hands over what `parse` makes of each line that is not blank, given its number: in order, a block at a time.
pub fn read<T: Send>(
    file: impl Read + Send,
    parse: impl Fn(usize, &str) -> Result<T> + Sync,
    mut take: impl FnMut(Vec<T>) -> Result<()>,
) -> Result<()> {
    let mut text = text_of(file)?;
    let parse = &parse;
    thread::scope(|scope| {
        let (inflated, blocks) = sync_channel(BLOCKS_AHEAD);
        let (parsed, rows) = sync_channel(BLOCKS_AHEAD);
        scope.spawn(move || iter::from_fn(|| block(&mut text).transpose()).try_for_each(|block| inflated.send(block)));
        scope.spawn(move || {
            let mut lines_read = 0;
            blocks.into_iter().try_for_each(|block| {
                let block = block.with_context(|| format!("the file cannot be read past line {lines_read}"));
                parsed.send(block.and_then(|block| parse_block(&block, &mut lines_read, parse)))
            })
        });
        rows.into_iter().try_for_each(|rows| take(rows?))
    })
}

fn text_of<'a>(file: impl Read + Send + 'a) -> io::Result<impl BufRead + Send + 'a> {
    let mut file = BufReader::with_capacity(BUFFER_BYTES, file);
    let bytes: Box<dyn Read + Send> =
        if file.fill_buf()?.starts_with(&GZIP_MAGIC) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(BUFFER_BYTES, text))
}

/// The next whole lines. The last is cut short only if it is too long.
fn block(text: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut block = Vec::with_capacity(BLOCK_BYTES + BLOCK_BYTES / 4);
    text.take(BLOCK_BYTES as u64).read_to_end(&mut block)?;
    text.take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut block)?;
    Ok(Some(block).filter(|block| !block.is_empty()))
}

fn parse_block<T: Send>(
    block: &[u8],
    lines_read: &mut usize,
    parse: &(impl Fn(usize, &str) -> Result<T> + Sync),
) -> Result<Vec<T>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for end in memchr::memchr_iter(b'\n', block).chain((!block.ends_with(b"\n")).then_some(block.len())) {
        *lines_read += 1;
        lines.push((*lines_read, &block[start..end]));
        start = end + 1;
    }
    let parse_line = |number, line: &[u8]| {
        ensure!(line.len() <= LONGEST_LINE, "longer than the limit of {} MiB", LONGEST_LINE >> 20);
        let line = simdutf8::basic::from_utf8(line).map_err(|_| anyhow!("not UTF-8; save the file as UTF-8"))?;
        // Files that were joined with `cat` have their byte-order marks in the middle.
        let line = line.trim_start_matches('\u{feff}').trim();
        (!line.is_empty()).then(|| parse(number, line)).transpose()
    };
    let numbered = |(number, line)| parse_line(number, line).with_context(|| format!("line {number}")).transpose();
    // Collected first, so that the error is the first bad line's, whichever core met one first.
    lines.into_par_iter().filter_map(numbered).collect::<Vec<_>>().into_iter().collect()
}
