//! The JSON file that `aclInit` takes. Unknown keys are ignored.

mod dump;

use std::fs;
use std::path::Path;

pub use dump::{Dump, DumpedModel, Statistic};
use serde_json::{Map, Value};

use error::require;
use error::*;

const MAX_BYTES: u64 = 10 << 20;
const MAX_NESTING: usize = 10;

#[derive(Debug)]
pub struct Config {
    pub default_device: Option<u32>,
    /// Whether `aclGetRecentErrMsg` sees the errors of all threads.
    pub shares_messages: bool,
    pub dump: Option<Dump>,
    /// The profiler's options, if it is switched on.
    pub profiler: Option<Map<String, Value>>,
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let name = path.display();
    let unreadable = |error| Error::new(ACL_ERROR_INVALID_FILE, format!("cannot read {name}: {error}"));
    let metadata = fs::metadata(path).map_err(unreadable)?;
    require!(metadata.is_file(), ACL_ERROR_INVALID_FILE, "{name} is not a regular file");
    require!(metadata.len() <= MAX_BYTES, ACL_ERROR_INVALID_FILE, "{name} is larger than {MAX_BYTES} bytes");
    fs::read(path).map_err(unreadable)
}

/// Whether two files say the same, however they are spaced.
pub fn is_same(first: &[u8], second: &[u8]) -> bool {
    parse_json(first).ok() == parse_json(second).ok()
}

/// A blank file is an empty object.
pub fn parse_json(text: &[u8]) -> Result<Value> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    if text.trim_ascii().is_empty() {
        return Ok(Value::Object(Map::new()));
    }
    let json =
        serde_json::from_slice(text).map_err(|error| Error::new(ACL_ERROR_PARSE_FILE, format!("bad JSON: {error}")))?;
    let nesting = nesting(&json, Value::is_object).max(nesting(&json, Value::is_array));
    require!(nesting <= MAX_NESTING, ACL_ERROR_PARSE_FILE, "brackets are nested more than {MAX_NESTING} deep");
    Ok(json)
}

/// The parser bounds the recursion.
fn nesting(value: &Value, counts: fn(&Value) -> bool) -> usize {
    let members = value.as_object().into_iter().flat_map(Map::values);
    let children = members.chain(value.as_array().into_iter().flatten());
    usize::from(counts(value)) + children.map(|child| nesting(child, counts)).max().unwrap_or(0)
}

impl Config {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let json = parse_json(text)?;
        let count = |value: &Value| value.as_u64().filter(|&count| count > 0);
        for key in ["/simd_printf_fifo_size_per_core", "/simt_printf_fifo_size"] {
            setting(&json, key, ACL_ERROR_FAILURE, "a positive integer", count)?;
        }
        for key in ["aicore_stack_size", "simt_stack_size", "simt_divergence_stack_size"] {
            setting(&json, &format!("/StackSize/{key}"), ACL_ERROR_FAILURE, "a number", Value::as_f64)?;
        }
        let switch = |key| {
            let parse = |value: &Value| decimal(value).filter(|&value| value <= 1);
            setting(&json, key, ACL_ERROR_INVALID_PARAM, "\"0\" or \"1\"", parse).map(|value| value == Some(1))
        };
        switch("/acl_graph/event_mode")?;
        let digits = "a string of decimal digits";
        let device = |value: &Value| decimal(value).map(|id| id.try_into().unwrap_or(u32::MAX));
        let cached = |value: &Value| decimal(value).filter(|&count| count > 0);
        setting(&json, "/max_opqueue_num", ACL_ERROR_INVALID_MAX_OPQUEUE_NUM_CONFIG, digits, cached)?;
        Ok(Self {
            default_device: setting(&json, "/defaultDevice/default_device", ACL_ERROR_FAILURE, digits, device)?,
            shares_messages: switch("/err_msg_mode")?,
            dump: json.get("dump").map(Dump::parse).transpose()?.flatten(),
            profiler: profiler(&json)?,
        })
    }
}

fn setting<T>(
    json: &Value,
    key: &str,
    code: i32,
    expected: &str,
    parse: impl Fn(&Value) -> Option<T>,
) -> Result<Option<T>> {
    let refusal =
        |value| Error::new(code, format!("{} is {value}, and must be {expected}", key[1..].replace('/', ".")));
    json.pointer(key).map(|value| parse(value).ok_or_else(|| refusal(value))).transpose()
}

/// A string of digits with no sign or leading zero.
fn decimal(value: &Value) -> Option<u64> {
    let text = value.as_str()?;
    text.parse::<u64>().ok().filter(|number| number.to_string() == text)
}

fn profiler(json: &Value) -> Result<Option<Map<String, Value>>> {
    let code = ACL_ERROR_INVALID_PARAM;
    let options = setting(json, "/profiler", code, "an object", |value| value.as_object().cloned())?;
    setting(json, "/profiler/output", code, "a string", |value| value.as_str().map(drop))?;
    let switch = |value: &Value| (value == "on" || value == "off").then(|| value == "on");
    let is_on = setting(json, "/profiler/switch", code, "\"on\" or \"off\"", switch)?;
    Ok(options.filter(|_| is_on == Some(true)))
}
