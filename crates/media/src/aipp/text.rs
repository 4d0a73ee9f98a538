//! The syntax of a configuration file: protobuf text, as far as `aipp_op` blocks need it.

use std::iter::Peekable;

/// A mistake in a configuration file.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ConfigError {
    pub line: usize,
    pub message: String,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub line: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn error(self, message: impl Into<String>) -> ConfigError {
        ConfigError { line: self.line, message: message.into() }
    }
}

pub struct Entry<'a> {
    pub key: Token<'a>,
    pub value: &'a str,
}

pub struct Block<'a> {
    pub line: usize,
    pub entries: Vec<Entry<'a>>,
}

const MARKS: [char; 7] = ['{', '}', '<', '>', ':', ',', ';'];

/// Marks, words and quoted strings, up to a comment.
fn split_line(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.chars().next().filter(|&first| first != '#')? {
            quote @ ('"' | '\'') => rest[1..].find(quote).map_or(rest.len(), |inside| inside + 2),
            first if MARKS.contains(&first) => 1,
            _ => rest
                .find(|next: char| next.is_whitespace() || next == '#' || MARKS.contains(&next))
                .unwrap_or(rest.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

pub fn parse(text: &str) -> Result<Vec<Block<'_>>, ConfigError> {
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let tokens = lines.zip(1..).flat_map(|(text, line)| split_line(text).map(move |text| Token { line, text }));
    let mut tokens = tokens.peekable();
    let mut blocks = Vec::new();
    while let Some(head) = tokens.next() {
        if head.text.contains('\0') {
            return Err(head.error("this is not UTF-8 text; save the file as UTF-8"));
        }
        if head.text != "aipp_op" {
            return Err(head.error(format!("expected 'aipp_op {{', not {:?}", shortened(head.text))));
        }
        skip(&mut tokens, &[":"]);
        let closer = match tokens.next().map(|token| token.text) {
            Some("{") => "}",
            Some("<") => ">",
            _ => return Err(head.error("aipp_op: expected '{' after it")),
        };
        blocks.push(Block { line: head.line, entries: entries(&mut tokens, head, closer)? });
        skip(&mut tokens, &[",", ";"]);
    }
    Ok(blocks)
}

fn entries<'a>(
    tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>,
    head: Token<'a>,
    closer: &str,
) -> Result<Vec<Entry<'a>>, ConfigError> {
    let mut entries = Vec::new();
    loop {
        let key = tokens.next().ok_or_else(|| head.error(format!("aipp_op: its closing '{closer}' is missing")))?;
        if key.text == closer {
            return Ok(entries);
        }
        let has_colon = skip(tokens, &[":"]);
        let value = tokens.next().filter(|value| has_colon && !value.text.starts_with(MARKS));
        let value = value.ok_or_else(|| key.error(format!("{}: expected ':' and a value", shortened(key.text))))?;
        entries.push(Entry { key, value: value.text });
        skip(tokens, &[",", ";"]);
    }
}

fn skip<'a>(tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>, marks: &[&str]) -> bool {
    tokens.next_if(|token| marks.contains(&token.text)).is_some()
}

/// The start of a long word, for an error message.
pub fn shortened(word: &str) -> &str {
    &word[..word.floor_char_boundary(60)]
}

pub fn integer(word: &str) -> Option<i64> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', _, ..] => (8, digits),
        _ => (10, digits),
    };
    u32::from_str_radix(digits, radix).ok().map(|magnitude| sign * i64::from(magnitude))
}

pub fn float(word: &str) -> Option<f32> {
    word.strip_suffix(['f', 'F']).unwrap_or(word).parse().ok()
}

pub fn switch(word: &str) -> Option<bool> {
    match word {
        "true" | "True" | "t" | "1" => Some(true),
        "false" | "False" | "f" | "0" => Some(false),
        _ => None,
    }
}

pub fn string(word: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote))
}
