//! JSON, as far as schemas need it.

use fletch_sdk::{Error, Result};
use std::fmt::{self, Write};

/// Each of the 64 levels of a schema takes up to four: record, fields, field and union.
const MAX_DEPTH: usize = 300;

#[derive(Debug, PartialEq)]
pub enum Json {
    /// A number, `true`, `false` or `null`, as it is spelled.
    Word(String),
    Text(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser { text, at: 0 };
        let value = parser.value(0)?;
        match parser.peek() {
            None => Ok(value),
            Some(_) => Err(parser.expected("the end")),
        }
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn number(number: usize) -> Self {
        Self::Word(number.to_string())
    }

    /// Adds a member to an object. A type's bare name first becomes `{"type": name}`.
    #[inline(never)]
    pub fn with(self, key: &str, value: Self) -> Self {
        let mut members = match self {
            Self::Object(members) => members,
            name => vec![("type".into(), name)],
        };
        members.push((key.into(), value));
        Self::Object(members)
    }

    #[inline(never)]
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().rfind(|member| member.0 == key).map(|member| &member.1)
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn text_at(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_text()
    }

    pub fn array_at(&self, key: &str) -> Option<&[Self]> {
        if let Self::Array(items) = self.get(key)? { Some(items) } else { None }
    }

    /// A whole number that is not negative. Some writers put it in quotes.
    pub fn count_at(&self, key: &str) -> Option<u32> {
        match self.get(key)? {
            Self::Word(digits) | Self::Text(digits) => digits.parse().ok(),
            _ => None,
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |i| if i == 0 { "" } else { "," };
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Text(text) => quote(f, text),
            Self::Array(items) => {
                f.write_char('[')?;
                for (i, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(i))?;
                }
                f.write_char(']')
            }
            Self::Object(members) => {
                f.write_char('{')?;
                for (i, (key, value)) in members.iter().enumerate() {
                    f.write_str(comma(i))?;
                    quote(f, key)?;
                    write!(f, ":{value}")?;
                }
                f.write_char('}')
            }
        }
    }
}

fn quote(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(f, "\\{c}")?,
            ..' ' => write!(f, "\\u{:04x}", c as u32)?,
            _ => f.write_char(c)?,
        }
    }
    f.write_char('"')
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Result<Json> {
        if depth > MAX_DEPTH {
            return Err(Error::unsupported(format_args!("JSON nested over {MAX_DEPTH} deep")));
        }
        if self.eat(b'[') {
            let mut items = Vec::new();
            while self.more(items.is_empty(), b']')? {
                items.push(self.value(depth + 1)?);
            }
            return Ok(Json::Array(items));
        }
        if self.eat(b'{') {
            let mut members = Vec::new();
            while self.more(members.is_empty(), b'}')? {
                let key = self.string()?;
                if !self.eat(b':') {
                    return Err(self.expected("a colon"));
                }
                members.push((key, self.value(depth + 1)?));
            }
            return Ok(Json::Object(members));
        }
        if self.peek() == Some(b'"') { self.string().map(Json::Text) } else { self.word() }
    }

    /// Whether another element follows in an array or object.
    fn more(&mut self, first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if first || self.eat(b',') { Ok(true) } else { Err(self.expected("a comma")) }
    }

    /// Any bare word passes, because writers put `NaN` and `Infinity` in defaults.
    fn word(&mut self) -> Result<Json> {
        let rest = &self.text[self.at..];
        let len = rest.bytes().take_while(|b| b.is_ascii_alphanumeric() || b"+-.".contains(b));
        let word = &rest[..len.count()];
        self.at += word.len();
        if word.is_empty() { Err(self.expected("a value")) } else { Ok(Json::Word(word.into())) }
    }

    fn string(&mut self) -> Result<String> {
        if !self.eat(b'"') {
            return Err(self.expected("a string"));
        }
        let mut text = String::new();
        loop {
            let rest = &self.text[self.at..];
            let plain = rest.bytes().position(|byte| byte == b'"' || byte == b'\\');
            let plain = plain.ok_or_else(|| self.expected("a closing quote"))?;
            text.push_str(&rest[..plain]);
            self.at += plain + 1;
            if rest.as_bytes()[plain] == b'"' {
                return Ok(text);
            }
            text.push(self.escape().ok_or_else(|| self.expected("a valid escape"))?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let letter = *self.text.as_bytes().get(self.at)?;
        self.at += 1;
        if letter != b'u' {
            let index = b"\"\\/bfnrt".iter().position(|&known| known == letter)?;
            return Some(b"\"\\/\x08\x0c\n\r\t"[index].into());
        }
        let mut units = [self.code_unit()?, 0];
        if (0xd800..0xdc00).contains(&units[0]) && self.text[self.at..].starts_with("\\u") {
            self.at += 2;
            units[1] = self.code_unit()?;
        }
        char::decode_utf16(units).next()?.ok()
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self.text.get(self.at..self.at + 4)?;
        self.at += 4;
        digits.chars().try_fold(0, |unit, digit| Some(unit << 4 | digit.to_digit(16)? as u16))
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.first().copied()
    }

    #[inline(never)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Error {
        Error::bad_data(format_args!("invalid JSON: expected {what} at its byte {}", self.at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_read_and_written() {
        let json = Json::parse(r#" {"a\n": ["\u00e9\ud83d\ude00\/\"\\", -1.5e3, NaN, {}]} "#);
        assert_eq!(json.unwrap().to_string(), r#"{"a\u000a":["é😀/\"\\",-1.5e3,NaN,{}]}"#);
    }

    #[test]
    fn broken_text_is_refused() {
        let cases =
            ["", "[1,]", "[1 2]", "{1:2}", r#"{"a" 1}"#, "\"a", r#""\ud83d""#, r#""\é""#, "1 1"];
        for text in cases {
            assert!(Json::parse(text).unwrap_err().to_string().contains("invalid JSON"), "{text}");
        }
        assert!(Json::parse(&"[".repeat(100_000)).unwrap_err().to_string().contains("nested"));
    }
}
