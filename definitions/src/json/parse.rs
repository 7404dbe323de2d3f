//! The grammar of RFC 8259.

use super::{Error, MAX_DEPTH, Number, Text, Value, text::escaped_unit};

pub(super) fn document(text: &str) -> Result<Value<'_>, Error> {
    let mut parser = Parser { text, offset: 0 };
    let value = parser.value(0)?;
    match parser.next_token() {
        None => Ok(value),
        Some(_) => Err(parser.expected("the end")),
    }
}

/// The members of an object in canonical form, each as its escaped key and its value's text. Values are skipped
/// rather than read, which is several times faster. Text that is no such object gives nothing of use.
pub fn members(canonical: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = canonical.strip_prefix('{').unwrap_or_default();
    std::iter::from_fn(move || {
        let (key, after) = rest.split_at_checked(canonical_length(rest))?;
        let value = after.strip_prefix(':')?;
        let (value, after) = value.split_at_checked(canonical_length(value))?;
        rest = after.strip_prefix(',').unwrap_or_default();
        Some((key.strip_prefix('"')?.strip_suffix('"')?, value))
    })
}

/// The strings that are these members of an object in canonical form.
pub fn texts<const N: usize>(canonical: &str, keys: [&str; N]) -> [Option<String>; N] {
    let mut texts = [const { None }; N];
    let wanted = members(canonical).filter_map(|(key, value)| Some((keys.iter().position(|it| *it == key)?, value)));
    for (index, value) in wanted.take(N) {
        texts[index] = document(value).ok().and_then(|value| Some(value.as_text()?.decoded().into_owned()));
    }
    texts
}

/// The length of the key or value at the start of canonical text.
fn canonical_length(text: &str) -> usize {
    let (bytes, mut offset, mut depth) = (text.as_bytes(), 0, 0_usize);
    while let Some(byte) = bytes.get(offset) {
        match byte {
            b',' | b':' | b'}' | b']' if depth == 0 => break,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b'"' => loop {
                offset += 1;
                offset += plain_length(bytes.get(offset..).unwrap_or_default());
                if bytes.get(offset) != Some(&b'\\') {
                    break;
                }
                offset += 1;
            },
            _ => {}
        }
        offset += 1;
    }
    offset
}

struct Parser<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<Value<'a>, Error> {
        match self.next_token() {
            Some(b'"') => self.string().map(Value::String),
            Some(b'[' | b'{') if depth == MAX_DEPTH => Err(Error::TooDeep),
            Some(b'[') => self.list(b']', |parser| parser.value(depth + 1)).map(Value::Array),
            Some(b'{') => self.object(depth + 1),
            Some(b'-' | b'0'..=b'9') => self.number().map(Value::Number),
            _ => self.keyword(),
        }
    }

    fn keyword(&mut self) -> Result<Value<'a>, Error> {
        let (word, value) = [("null", Value::Null), ("true", Value::Bool(true)), ("false", Value::Bool(false))]
            .into_iter()
            .find(|(word, _)| self.text[self.offset..].starts_with(word))
            .ok_or_else(|| self.expected("a value"))?;
        self.offset += word.len();
        Ok(value)
    }

    fn object(&mut self, depth: usize) -> Result<Value<'a>, Error> {
        let mut members = self.list(b'}', |parser| Ok((parser.key()?, parser.value(depth)?)))?;
        // The first bytes nearly always decide, and comparing them takes no call.
        let order = |first: &(Text<'_>, _), second: &(Text<'_>, _)| {
            let [first, second] = [first.0.escaped().as_bytes(), second.0.escaped().as_bytes()];
            first.first().cmp(&second.first()).then_with(|| first.cmp(second))
        };
        if !members.is_sorted_by(|first, second| order(first, second).is_lt()) {
            // Reversed and then sorted stably, the last of a repeated key comes first and is the one kept.
            members.reverse();
            members.sort_by(order);
            members.dedup_by(|second, first| first.0 == second.0);
        }
        Ok(Value::Object(members))
    }

    fn key(&mut self) -> Result<Text<'a>, Error> {
        if self.next_token() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.string()?;
        self.next_token();
        if self.eat(b":") { Ok(key) } else { Err(self.expected("a colon")) }
    }

    fn list<T>(&mut self, close: u8, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        self.offset += 1;
        while self.next_token() != Some(close) {
            if !items.is_empty() && !self.eat(b",") {
                return Err(self.expected("a comma or a closing bracket"));
            }
            items.push(item(self)?);
        }
        self.offset += 1;
        Ok(items)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Text<'a>, Error> {
        self.offset += 1;
        let (start, mut canonical) = (self.offset, true);
        loop {
            self.offset += plain_length(&self.text.as_bytes()[self.offset..]);
            self.offset += match self.text.as_bytes()[self.offset..] {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'n' | b'r' | b't' | b'b' | b'f', ..] => 2,
                [b'\\', letter, ..] if letter == b'/' || escaped_unit(&self.text[self.offset..]).is_some() => {
                    canonical = false;
                    2
                }
                [b'\\', ..] => return Err(self.expected("a valid escape")),
                _ => return Err(self.expected("a closing quote")),
            };
        }
        let escaped = &self.text[start..self.offset];
        self.offset += 1;
        Ok(if canonical { Text::canonical(escaped) } else { Text::respelled(escaped) })
    }

    fn number(&mut self) -> Result<Number<'a>, Error> {
        let start = self.offset;
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        Number::new(&self.text[start..self.offset]).ok_or_else(|| self.expected("an exponent that fits in 64 bits"))
    }

    fn digits(&mut self) -> Result<(), Error> {
        let count = self.text[self.offset..].bytes().take_while(u8::is_ascii_digit).count();
        self.offset += count;
        if count > 0 { Ok(()) } else { Err(self.expected("a digit")) }
    }

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.text.as_bytes().get(self.offset).is_some_and(|byte| any_of.contains(byte));
        self.offset += usize::from(found);
        found
    }

    /// Skips white space and looks at the byte after it.
    fn next_token(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.offset)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.offset += 1,
                byte => return Some(byte),
            }
        }
    }

    fn expected(&self, expected: &'static str) -> Error {
        Error::Syntax { expected, offset: self.offset }
    }
}

/// The number of bytes before the first quote, backslash or control character. Most of a definition is prose,
/// so this looks at eight bytes at a time.
#[inline]
pub(crate) fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}
