//! The emulated machine, as the environment describes it at first use.

use std::env;

use once_cell::sync::Lazy;

use super::chip::{CHIPS, Chip};
use super::device::Device;
use crate::error::{ACL_ERROR_RT_NO_DEVICE, ACL_ERROR_RT_SOC_VERSION, Error, Result};
use crate::sys;

const DEFAULT_DEVICES: u32 = 2;
const MAX_DEVICES: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// A plug-in card.
    Host,
    /// A board, whose CPU shares the device's memory.
    Device,
}

pub struct Machine {
    pub chip: &'static Chip,
    /// Whether `SOFTACL_SOC` names the chip. Only then is a model for another chip refused.
    pub chip_is_chosen: bool,
    pub run_mode: RunMode,
    /// The visible ones, by user id.
    pub devices: Vec<Device>,
}

/// Fails if a `SOFTACL_` variable has a value that makes no sense.
pub fn machine() -> Result<&'static Machine> {
    static MACHINE: Lazy<Result<Machine>> = Lazy::new(Machine::from_environment);
    MACHINE.as_ref().map_err(Error::clone)
}

impl Machine {
    fn from_environment() -> Result<Self> {
        let names = CHIPS.iter().map(|chip| chip.name).collect::<Vec<_>>().join(", ");
        let chosen = variable("SOFTACL_SOC", &format!("one of {names}"), Chip::named)
            .map_err(|error| error.with_code(ACL_ERROR_RT_SOC_VERSION))?;
        let chip = chosen.unwrap_or(&CHIPS[0]);
        let run_mode = variable("SOFTACL_RUN_MODE", "host or device", |text| match &*text.to_ascii_lowercase() {
            "host" => Some(RunMode::Host),
            "device" => Some(RunMode::Device),
            _ => None,
        })?;
        let count = variable("SOFTACL_DEVICES", &format!("a number from 0 to {MAX_DEVICES}"), |text| {
            text.parse().ok().filter(|&count| count <= MAX_DEVICES)
        })?;
        let count = count.unwrap_or(DEFAULT_DEVICES);
        let visible = match env::var_os("ASCEND_RT_VISIBLE_DEVICES") {
            Some(list) => visible_devices(&list.to_string_lossy(), count),
            None => (0..count).collect(),
        };
        let devices = (0..).zip(visible).map(|(id, logical_id)| Device::new(id, logical_id, chip)).collect();
        Ok(Self { chip, chip_is_chosen: chosen.is_some(), run_mode: run_mode.unwrap_or(RunMode::Host), devices })
    }

    pub fn device_count(&self) -> Result<u32> {
        if self.devices.is_empty() {
            return Err(Error::new(ACL_ERROR_RT_NO_DEVICE, "no device is visible")
                .with_solution("ASCEND_RT_VISIBLE_DEVICES must list rising ids below SOFTACL_DEVICES."));
        }
        Ok(self.devices.len() as u32)
    }
}

/// An empty variable counts as unset.
fn variable<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
    match sys::env::text(name).as_str() {
        "" => Ok(None),
        text => {
            parse(text).map(Some).ok_or_else(|| Error::value(format!("{name} is {text:?}, and must be {expected}")))
        }
    }
}

/// The list ends at its first bad item, and is void unless it rises.
fn visible_devices(list: &str, count: u32) -> Vec<u32> {
    let id = |item: &str| {
        let is_digits = item.bytes().all(|byte| byte.is_ascii_digit());
        item.parse().ok().filter(|&id| is_digits && id < count)
    };
    let ids: Vec<u32> = list.split(',').map_while(id).collect();
    if ids.is_sorted_by(|before, after| before < after) { ids } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::visible_devices;

    #[test]
    fn a_visibility_list_ends_at_its_first_bad_item_and_must_rise() {
        let cases: [(&str, &[u32]); 8] = [
            ("1,2,3", &[1, 2, 3]),
            ("1,3,8", &[1, 3]),
            ("1, 2,3", &[1]),
            ("1,+2", &[1]),
            ("3,1", &[]),
            ("1,1", &[]),
            ("9", &[]),
            ("", &[]),
        ];
        for (list, expected) in cases {
            assert_eq!(visible_devices(list, 8), expected, "{list:?}");
        }
    }
}
