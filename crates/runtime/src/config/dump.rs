//! The `dump` object of a configuration.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;

use error::require;
use error::{ACL_ERROR_INVALID_DUMP_CONFIG, Error, Result};

const EXCEPTION_SCENES: [&str; 4] =
    ["aic_err_brief_dump", "lite_exception", "aic_err_norm_dump", "aic_err_detail_dump"];

/// Validated. An empty string is a key that was left out.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Dump {
    pub dump_path: String,
    pub dump_list: Vec<DumpedModel>,
    pub dump_mode: String,
    pub dump_op_switch: String,
    pub dump_data: String,
    dump_stats: Vec<Statistic>,
    pub dump_step: Steps,
    pub dump_level: String,
    pub dump_debug: String,
    pub dump_scene: String,
    pub dump_kernel_data: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct DumpedModel {
    pub model_name: String,
    pub layer: Vec<String>,
    pub watcher_nodes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Statistic {
    Max,
    Min,
    Avg,
    Nan,
    #[serde(rename = "Negative Inf")]
    NegativeInf,
    #[serde(rename = "Positive Inf")]
    PositiveInf,
    L2norm,
}

/// Indexes of runs, written as `0|3-5`. None at all stands for every run.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub struct Steps(Vec<RangeInclusive<u64>>);

impl Steps {
    pub fn contains(&self, index: u64) -> bool {
        self.0.is_empty() || self.0.iter().any(|range| range.contains(&index))
    }
}

impl TryFrom<String> for Steps {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
        };
        let ranges = text.trim().split_terminator('|').map(range).collect::<Option<_>>();
        ranges.map(Self).ok_or_else(|| format!("dump_step is {text:?}, and must be like \"0|3-5\""))
    }
}

impl Dump {
    pub fn is_on_exception(&self) -> bool {
        EXCEPTION_SCENES.contains(&self.dump_scene.as_str())
    }

    pub fn is_on_overflow(&self) -> bool {
        self.dump_debug == "on"
    }

    pub fn statistics(&self) -> &[Statistic] {
        use Statistic::*;
        if self.dump_stats.is_empty() {
            &[Max, Min, Avg, Nan, NegativeInf, PositiveInf, L2norm]
        } else {
            &self.dump_stats
        }
    }

    /// `None` if the object asks for nothing.
    pub fn parse(object: &Value) -> Result<Option<Self>> {
        let dump = Self::deserialize(object)
            .map_err(|error| Error::new(ACL_ERROR_INVALID_DUMP_CONFIG, format!("dump: {error}")))?;
        if dump == Self::default() {
            return Ok(None);
        }
        dump.check_values()?;
        dump.check_combination()?;
        Ok(Some(dump))
    }

    fn check_values(&self) -> Result<()> {
        one_of("dump_mode", &self.dump_mode, &["input", "output", "all"])?;
        one_of("dump_op_switch", &self.dump_op_switch, &["on", "off"])?;
        one_of("dump_data", &self.dump_data, &["tensor", "stats"])?;
        one_of("dump_level", &self.dump_level, &["op", "kernel", "all"])?;
        one_of("dump_debug", &self.dump_debug, &["on", "off"])?;
        one_of("dump_scene", &self.dump_scene, &[&EXCEPTION_SCENES[..], &["watcher"]].concat())?;
        let kinds = ["all", "printf", "tensor", "assert", "timestamp"];
        self.dump_kernel_data.split(',').try_for_each(|kind| one_of("dump_kernel_data", kind.trim(), &kinds))
    }

    fn check_combination(&self) -> Result<()> {
        let on_exception = self.is_on_exception();
        let (debugs, dumps_operators) = (self.is_on_overflow(), self.dump_op_switch == "on");
        require!(on_exception || !self.dump_path.is_empty(), ACL_ERROR_INVALID_DUMP_CONFIG, "dump_path is missing");
        require!(
            !((on_exception || debugs) && (dumps_operators || !self.dump_list.is_empty())),
            ACL_ERROR_INVALID_DUMP_CONFIG,
            "an exception scene or dump_debug excludes dump_list and dump_op_switch"
        );
        require!(
            !(self.dump_scene == "watcher" && (debugs || dumps_operators)),
            ACL_ERROR_INVALID_DUMP_CONFIG,
            "the watcher scene excludes dump_debug and dump_op_switch"
        );
        Ok(())
    }
}

fn one_of(key: &str, value: &str, allowed: &[&str]) -> Result<()> {
    let is_allowed = value.is_empty() || allowed.contains(&value);
    require!(is_allowed, ACL_ERROR_INVALID_DUMP_CONFIG, "{key} is {value:?}, and must be one of {allowed:?}");
    Ok(())
}
