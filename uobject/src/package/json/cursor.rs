//! Stepping through JSON in one pass, without decoding or allocating.
//!
//! Each step gives `None` if the text is not as expected, and leaves it to the full reader to say why.

/// Anything that lies deeper is left to the full reader, so that the recursion stays small.
const MAX_DEPTH: u32 = 48;

pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    depth: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0 }
    }

    /// The first byte of the next token.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        loop {
            match *bytes.get(at)? {
                b' ' => at += 1,
                // Most of the layout is the indentation of a line.
                b'\n' => {
                    let spaces =
                        |&word| (u64::from_le_bytes(word) ^ u64::from_le_bytes([b' '; 8])).trailing_zeros() / 8;
                    at += 1 + bytes[at + 1..].first_chunk().map_or(0, spaces) as usize;
                }
                b'\r' | b'\t' => at += 1,
                byte => {
                    self.at = at;
                    return Some(byte);
                }
            }
        }
    }

    /// Steps over the next token if it is `mark`.
    #[inline(always)]
    pub fn eat(&mut self, mark: u8) -> bool {
        let is_next = self.peek() == Some(mark);
        self.at += usize::from(is_next);
        is_next
    }

    /// From the opening quote of a string to its closing one, or to its first escape.
    #[inline(always)]
    fn run(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes().get(self.at..)?;
        let length = rest.iter().position(|&byte| byte == b'"' || byte == b'\\' || byte < b' ')?;
        self.at += length + 1;
        Some(rest[length])
    }

    /// A string that has no escapes.
    #[inline(always)]
    pub fn plain_text(&mut self) -> Option<&'a str> {
        let start = self.eat(b'"').then_some(self.at)?;
        (self.run()? == b'"').then(|| &self.text[start..self.at - 1])
    }

    fn skip_text(&mut self) -> Option<()> {
        self.eat(b'"').then_some(())?;
        loop {
            match self.run()? {
                b'"' => return Some(()),
                b'\\' => self.at += 1,
                _ => return None,
            }
        }
    }

    /// A number, a bool or `null`.
    #[inline]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        let first = self.peek()?;
        let rest = &self.text.as_bytes()[self.at..];
        let length = match first {
            b'-' | b'0'..=b'9' => {
                rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'e' | b'E'))?
            }
            _ => ["null", "true", "false"].iter().find(|word| rest.starts_with(word.as_bytes()))?.len(),
        };
        self.at += length;
        Some(&rest[..length])
    }

    pub fn number(&mut self) -> Option<u32> {
        str::from_utf8(self.word()?).ok()?.parse().ok()
    }

    #[inline(always)]
    fn between(&mut self, [open, close]: [u8; 2], mut each: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (self.eat(open) && self.depth < MAX_DEPTH).then(|| self.depth += 1)?;
        if !self.eat(close) {
            each(self)?;
            while self.eat(b',') {
                each(self)?;
            }
            self.eat(close).then_some(())?;
        }
        self.depth -= 1;
        Some(())
    }

    /// `each` must step over one item of a list.
    #[inline(always)]
    pub fn items(&mut self, each: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.between(*b"[]", each)
    }

    /// A key without escapes, and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Option<&'a str> {
        self.plain_text().filter(|_| self.eat(b':'))
    }

    /// `each` gets a key of an object, and must step over its value.
    #[inline(always)]
    pub fn pairs(&mut self, mut each: impl FnMut(&mut Self, &'a str) -> Option<()>) -> Option<()> {
        self.between(*b"{}", |this| this.key().and_then(|key| each(this, key)))
    }

    /// The same, for keys of any text.
    pub fn values(&mut self, mut each: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.between(*b"{}", |this| this.skip_text().filter(|()| this.eat(b':')).and_then(|()| each(this)))
    }

    pub fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => self.skip_text(),
            b'[' => self.items(Self::skip),
            b'{' => self.values(Self::skip),
            _ => self.word().map(drop),
        }
    }
}
