//! Decoding of input text. Names need not be UTF-8, and a byte that is not reads as `\xNN`.

use std::borrow::Cow;
use std::fmt::Write;

/// A name as a user or a program gives it: by its own bytes, or as [`decode_name`] spells it.
pub fn escape_invalid(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02X}"));
    }
    text.into()
}

/// A name in a model. Different bytes give different text, since a backslash that looks like an escape is escaped too.
pub fn decode_name(bytes: &[u8]) -> String {
    let mut protected = Vec::with_capacity(bytes.len());
    for (position, byte) in bytes.iter().enumerate() {
        protected.push(*byte);
        if escaped_byte(&bytes[position..]).is_some() {
            protected.extend(b"x5C");
        }
    }
    String::from_utf8(protected).unwrap_or_else(|invalid| escape_invalid(invalid.as_bytes()).into_owned())
}

/// The inverse of [`decode_name`].
pub fn encode_name(name: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), name.as_bytes());
    while let Some(&first) = rest.first() {
        let (byte, len) = escaped_byte(rest).map_or((first, 1), |byte| (byte, br"\xNN".len()));
        bytes.push(byte);
        rest = &rest[len..];
    }
    bytes
}

/// The byte that an escape at the start of `text` stands for.
fn escaped_byte(text: &[u8]) -> Option<u8> {
    let digits = text.strip_prefix(br"\x")?.get(..2).filter(|digits| !digits.iter().any(u8::is_ascii_lowercase))?;
    u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().filter(|&byte| !byte.is_ascii() || byte == b'\\')
}

/// A text file, in UTF-8 or, after a byte order mark, in UTF-16.
pub fn decode_file(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decoded_name_gives_its_bytes_back() {
        let parts: [&[u8]; 8] = [br"\", br"\x", b"BE", b"be", b"5C", b"\xbe", b"\xc3", "名".as_bytes()];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let name: Vec<u8> = (0..rng.usize(..6)).flat_map(|_| parts[rng.usize(..parts.len())]).copied().collect();
            assert_eq!(encode_name(&decode_name(&name)), name);
        }
        assert_eq!(decode_name(b"a\\b/\xbe"), r"a\b/\xBE");
    }
}
