//! Splits text into words, strings and punctuation.

/// Why text is not a shader.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, ParseError>;

const MAX_NESTING: usize = 256;

pub struct Tokens<'a> {
    text: &'a str,
    rest: &'a str,
    nesting: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        let mut tokens = Tokens { text, rest: text, nesting: 0 };
        tokens.skip(0);
        tokens
    }

    fn skip(&mut self, length: usize) {
        self.rest = self.rest[length..].trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest).trim_start();
        }
    }

    /// The next token, which is empty at the end.
    pub fn peek(&self) -> &'a str {
        let in_word = |c: char| c.is_ascii_alphanumeric() || "_%.-".contains(c);
        let length = match self.rest.chars().next() {
            None => 0,
            Some('"') => self.rest[1..].find('"').map_or(1, |end| end + 2),
            Some(c) if in_word(c) => self.rest.find(|c| !in_word(c)).unwrap_or(self.rest.len()),
            Some(c) => c.len_utf8(),
        };
        &self.rest[..length]
    }

    pub fn advance(&mut self) -> &'a str {
        let token = self.peek();
        self.skip(token.len());
        token
    }

    /// Whether the next token stands first in its line.
    pub fn starts_line(&self) -> bool {
        self.rest.is_empty() || self.consumed().trim_end_matches([' ', '\t']).ends_with('\n')
    }

    fn consumed(&self) -> &'a str {
        &self.text[..self.text.len() - self.rest.len()]
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Takes the next token if `convert` accepts it.
    pub fn take<T>(&mut self, what: &str, convert: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let value = convert(self.peek()).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(value)
    }

    pub fn expected(&self, what: &str) -> ParseError {
        self.error(format!("expected {what}, found `{}`", self.peek()))
    }

    pub fn error(&self, message: String) -> ParseError {
        ParseError { line: self.consumed().matches('\n').count() + 1, message }
    }

    /// Takes an opening bracket.
    pub fn open(&mut self, bracket: &str) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(self.error(format!("brackets nest deeper than {MAX_NESTING}")));
        }
        self.expect(bracket)
    }

    pub fn close(&mut self, bracket: &str) -> Result<()> {
        self.nesting -= 1;
        self.expect(bracket)
    }

    /// Items between brackets, with commas between them.
    pub fn list<T>(&mut self, brackets: [&str; 2], mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.open(brackets[0])?;
        let mut items = Vec::new();
        while self.peek() != brackets[1] && (items.is_empty() || self.eat(",")) {
            items.push(item(self)?);
        }
        self.close(brackets[1])?;
        Ok(items)
    }
}
