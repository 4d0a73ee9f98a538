//! The support table. A function works unless its documentation has a paragraph that starts with `Inferred:`,
//! `No effect:` or `Refuses:`, which gives the reason.

use std::collections::BTreeMap;

use crate::source::{Source, doc_lines};

const PHASE_ONE: &str = "GetWorkspaceSize";

const INTRODUCTION: &str = "\
# Supported functions

This page lists every function that `libascendcl.so` exports. `make generate` writes it from their documentation.

| Status | Meaning |
|---|---|
| works | The function follows the documented behaviour, apart from the [known differences](differences.md). |
| inferred | The function works. Its behaviour is not fully documented, so it was inferred from its name and types. |
| no effect | The function checks its arguments and succeeds, but it changes no result. |
| refuses | The function exists so that programs link. It returns an error that names it. |
";

const OPERATORS: &str = "
## Eager operators

Each [eager operator](../guide/eager-operators.md) has two functions, `NAMEGetWorkspaceSize` and `NAME`. Its header is in
`aclnnop/`.

| Operator | Header | Meaning |
|---|---|---|
";

pub fn page(sources: &[Source]) -> String {
    let mut headers: BTreeMap<&str, BTreeMap<String, String>> = BTreeMap::new();
    for source in sources {
        for function in source.exports() {
            let documentation = doc_lines(&function.attrs).join("\n");
            headers.entry(&source.header).or_default().insert(function.sig.ident.to_string(), documentation);
        }
    }
    let mut page = INTRODUCTION.to_owned();
    let mut operators = BTreeMap::new();
    for (header, mut functions) in headers {
        let names: Vec<_> =
            functions.keys().filter_map(|name| name.strip_suffix(PHASE_ONE)).map(String::from).collect();
        for name in names.into_iter().filter(|_| header.starts_with("aclnnop/")) {
            functions.remove(&name);
            let meaning = functions.remove(&format!("{name}{PHASE_ONE}")).unwrap_or_default();
            let meaning = meaning.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|");
            let row = format!("| `{name}` | `{}` | {meaning} |\n", header.trim_start_matches("aclnnop/"));
            operators.insert(name, row);
        }
        if functions.is_empty() {
            continue;
        }
        page += &format!("\n## {header}\n\n| Function | Status | Why |\n|---|---|---|\n");
        for (name, documentation) in functions {
            let (status, why) = status(&documentation);
            page += &format!("| `{name}` | {status} | {} |\n", why.replace('|', "\\|"));
        }
    }
    page + OPERATORS + &operators.into_values().collect::<String>()
}

fn status(documentation: &str) -> (&'static str, String) {
    for (marker, status) in [("Refuses:", "refuses"), ("No effect:", "no effect"), ("Inferred:", "inferred")] {
        if let Some((_, rest)) = documentation.split_once(marker) {
            let paragraph = rest.split("\n\n").next().unwrap_or(rest);
            return (status, paragraph.trim().replace('\n', " "));
        }
    }
    ("works", String::new())
}
