//! Storage for the strings and arrays that the interface hands out.

use std::any::Any;
use std::collections::HashMap;
use std::ffi::{CString, c_char};

use parking_lot::Mutex;

/// Owns the data that the caller has been given pointers to. It lasts as long as its handle.
#[derive(Default)]
pub struct Retained {
    texts: Mutex<HashMap<String, CString>>,
    others: Mutex<Vec<Box<dyn Any + Send>>>,
}

impl Retained {
    pub fn text(&self, text: &str) -> *const c_char {
        let c_text = || CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default();
        self.texts.lock().entry(text.to_owned()).or_insert_with(c_text).as_ptr()
    }

    pub fn list<T: Send + 'static>(&self, items: Vec<T>) -> *const T {
        let pointer = items.as_ptr();
        self.keep(items);
        pointer
    }

    pub fn keep(&self, owner: impl Any + Send) {
        self.others.lock().push(Box::new(owner));
    }
}
