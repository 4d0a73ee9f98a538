//! The Rust files that declare a part of the C interface. Each names its header in a `//! Header: PATH` line.

use std::fs;
use std::path::Path;

use crate::Result;

pub struct Source {
    pub header: String,
    pub text: String,
}

pub fn collect(folder: &Path, sources: &mut Vec<Source>) -> Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            collect(&path, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path)?;
            if let Some(header) = text.lines().find_map(|line| line.strip_prefix("//! Header: ")) {
                sources.push(Source { header: header.trim().to_owned(), text });
            }
        }
    }
    Ok(())
}

impl Source {
    /// What cbindgen cannot say: the lines of the fenced `c` blocks in the file's own documentation.
    pub fn handwritten(&self) -> Vec<&str> {
        let mut inside = false;
        let mut lines = Vec::new();
        for line in self.text.lines().filter_map(|line| line.strip_prefix("//!")) {
            let line = line.strip_prefix(' ').unwrap_or(line);
            if line.starts_with("```") {
                inside = line == "```c";
            } else if inside {
                lines.push(line);
            }
        }
        lines
    }

    /// The C types that the file defines, which belong in its header even if only other headers use them.
    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        let keywords = ["pub enum ", "pub struct ", "pub union ", "pub type "];
        self.text
            .lines()
            .filter_map(move |line| keywords.iter().find_map(|keyword| line.strip_prefix(keyword)))
            .map(identifier)
            .filter(|name| name.starts_with("acl") || name.starts_with("softacl"))
    }

    /// The items, with each argument wrapper replaced by the C type that it stands for.
    pub fn declarations(&self) -> String {
        let is_item = |line: &&str| !(line.starts_with("//!") || line.starts_with("#![") || is_submodule(line));
        let items = self.text.lines().filter(is_item).collect::<Vec<_>>().join("\n");
        // For `repr(i32)` cbindgen would write an integer typedef, and programs need a true C enum.
        let items = items.replace("#[repr(i32)]", "#[repr(C)]");
        let wrappers = [("Out<", "*mut "), ("In<", "*const "), ("Enum<", "")];
        wrappers.iter().fold(items, |text, (wrapper, plain)| unwrap_type(&text, wrapper, plain))
    }
}

/// The identifier at the start of `text`.
pub fn identifier(text: &str) -> &str {
    text.split(|letter| !is_word(letter)).next().unwrap_or(text)
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_submodule(line: &str) -> bool {
    line.ends_with(';') && line.split(' ').take(2).any(|word| word == "mod")
}

/// Rewrites `Wrapper<T>` as `<plain>T`. It works from the back, so that inner wrappers go first.
fn unwrap_type(text: &str, wrapper: &str, plain: &str) -> String {
    let mut result = text.to_owned();
    for (start, _) in text.rmatch_indices(wrapper).filter(|(start, _)| !text[..*start].ends_with(is_word)) {
        let inside = start + wrapper.len();
        let mut depth = 1;
        let length = result[inside..].find(|letter| {
            depth += i32::from(letter == '<') - i32::from(letter == '>');
            depth == 0
        });
        if let Some(length) = length.filter(|_| !text[..start].ends_with("::")) {
            result.remove(inside + length);
            result.replace_range(start..inside, plain);
        }
    }
    result
}
