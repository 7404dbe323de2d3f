//! Text files as editors save them.

use std::{fs::File, io, path::Path};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The file's text, from UTF-8 or, after a byte-order mark, UTF-16.
pub fn read(path: &Path) -> io::Result<String> {
    decode(File::open(path)?)
}

/// Like [`read`], for a pipe.
pub fn decode(bytes: impl io::Read) -> io::Result<String> {
    io::read_to_string(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes))
}
