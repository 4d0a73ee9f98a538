//! The switches that turn passes on and off: the vendor's fusion switch file, and its `Name:off;...` flag.

use std::collections::BTreeMap;

use serde::Deserialize;

use tensor::{Error, Result};

/// Lists of settings by name, of which a later one beats all earlier ones.
#[derive(Clone, Debug, Default)]
pub struct Switches(Vec<BTreeMap<String, bool>>);

#[derive(Deserialize)]
struct File {
    #[serde(rename = "Switch")]
    switch: Sections,
}

/// `UBFusion` and its `ALL` concern a chip's buffers, and are passed over.
#[derive(Deserialize)]
struct Sections {
    #[serde(rename = "GraphFusion", default)]
    graph_fusion: BTreeMap<String, String>,
}

impl Switches {
    /// Takes the vendor's JSON, or lines of `Name:off` with `#` comments.
    pub fn add_file(&mut self, text: &str) -> Result<()> {
        let text = text.trim_start_matches('\u{feff}');
        if !text.trim_start().starts_with('{') {
            return self.add_entries(text.split(['\n', '\r']).flat_map(|line| line.split('#').take(1)));
        }
        let file: File = serde_json::from_str(text).map_err(|error| Error::invalid(error.to_string()))?;
        let settings = file.switch.graph_fusion.iter().map(|(name, word)| setting(name, word));
        self.0.push(settings.collect::<Result<_>>()?);
        Ok(())
    }

    /// Each text holds entries such as `Name:off`, separated by `;`.
    pub fn add_entries<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let entries = texts.into_iter().flat_map(|text| text.split(';')).map(str::trim);
        let parse = |entry: &str| match entry.rsplit_once(':') {
            Some((name, word)) => setting(name, word),
            None => Err(Error::invalid(format!("'{entry}' must look like Name:on or Name:off"))),
        };
        self.0.push(entries.filter(|entry| !entry.is_empty()).map(parse).collect::<Result<_>>()?);
        Ok(())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.0.iter().rev().find_map(|list| list.get(name).or(list.get("ALL"))).is_none_or(|&on| on)
    }
}

fn setting(name: &str, word: &str) -> Result<(String, bool)> {
    let name = name.trim().to_owned();
    match word.trim().to_lowercase().as_str() {
        "on" => Ok((name, true)),
        "off" => Ok((name, false)),
        _ => Err(Error::invalid(format!("'{name}' must be on or off, not '{}'", word.trim()))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_beats_all_and_a_later_list_beats_an_earlier_one() {
        let mut switches = Switches::default();
        switches.add_file(r#"{"Switch": {"GraphFusion": {"ALL": "off", "A": "on", "B": "on"}}}"#).unwrap();
        switches.add_entries(["B:OFF; C:on"]).unwrap();
        assert_eq!(["A", "B", "C", "D"].map(|name| switches.is_on(name)), [true, false, true, false]);
        assert!(switches.add_entries(["A:maybe"]).is_err());
    }
}
