//! The functions of `../tokenizer.h`. Each prints the cause of a failure on stderr.

// The contracts are in that header.
#![allow(clippy::missing_safety_doc)]

use std::ffi::{CStr, c_char, c_void};

use tokenizers::{Result, step_decode_stream};

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// What decoding a stream has to remember, since a character may span tokens.
    recent: Vec<u32>,
    prefix: String,
    prefix_index: usize,
}

type TokenSink = extern "C" fn(user: *mut c_void, tokens: *const u32, count: usize);
type TextSink = extern "C" fn(user: *mut c_void, text: *const u8, size: usize);

fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    work().inspect_err(|error| eprintln!("tokenizer: {error}")).ok()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenizer_open(path: *const c_char) -> Option<Box<Tokenizer>> {
    attempt(|| {
        // SAFETY: the caller passes a C string.
        let mut inner = tokenizers::Tokenizer::from_file(unsafe { CStr::from_ptr(path) }.to_str()?)?;
        inner.with_padding(None).with_truncation(None)?;
        Ok(Box::new(Tokenizer { inner, recent: Vec::new(), prefix: String::new(), prefix_index: 0 }))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenizer_encode(
    tokenizer: &Tokenizer,
    text: *const c_char,
    add_special_tokens: bool,
    sink: TokenSink,
    user: *mut c_void,
) -> bool {
    // SAFETY: the caller passes a C string.
    let text = unsafe { CStr::from_ptr(text) };
    let encoding = attempt(|| tokenizer.inner.encode(text.to_str()?, add_special_tokens));
    encoding.inspect(|encoding| sink(user, encoding.get_ids().as_ptr(), encoding.len())).is_some()
}

#[unsafe(no_mangle)]
pub extern "C" fn tokenizer_decode_next(
    tokenizer: &mut Tokenizer,
    token: u32,
    sink: TextSink,
    user: *mut c_void,
) -> bool {
    let Tokenizer { inner, recent, prefix, prefix_index } = tokenizer;
    let piece = attempt(|| step_decode_stream(inner, vec![token], true, recent, prefix, prefix_index));
    piece.iter().flatten().for_each(|text| sink(user, text.as_ptr(), text.len()));
    piece.is_some()
}

#[unsafe(no_mangle)]
pub extern "C" fn tokenizer_close(_tokenizer: Option<Box<Tokenizer>>) {}
