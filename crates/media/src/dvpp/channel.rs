//! Channels: the settings that operations share, and the device that they run on.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::colour::Matrix;
use super::rules::Rules;
use error::require;
use error::{Error, Result};
use runtime::device::Device;

/// A hardware unit, as its bit in a channel's mode.
#[derive(Clone, Copy, Debug)]
pub enum Unit {
    Vpc = 1,
    JpegDecoder = 2,
    JpegEncoder = 4,
    PngDecoder = 8,
}

const ALL_UNITS: u32 = 15;

#[derive(Clone, Copy)]
pub struct Channel {
    /// `None` until the channel is created, and after it is destroyed.
    device: Option<&'static Device>,
    pub id: u64,
    mode: u32,
    pub matrix: Matrix,
    /// The JPEG decoder's rounding of an odd side: 1 is up, 0 and 2 are down.
    pub rounding: u32,
    /// The program's estimate of its largest picture. A card sizes buffers by it.
    pub width: u32,
    pub height: u32,
}

impl Default for Channel {
    fn default() -> Self {
        Self { device: None, id: 0, mode: ALL_UNITS, matrix: Matrix::default(), rounding: 0, width: 0, height: 0 }
    }
}

impl Channel {
    pub fn mode(&self) -> u32 {
        self.mode
    }

    pub fn set_mode(&mut self, mode: u32) -> Result<()> {
        Rules::current()?.require_after_first("channel modes")?;
        require!((1..=ALL_UNITS).contains(&mode), ACL_ERROR_INVALID_PARAM, "mode {mode} is no sum of 1, 2, 4 and 8");
        self.mode = mode;
        Ok(())
    }

    pub fn rounds_up(&self) -> bool {
        self.rounding == 1
    }

    pub fn open(&mut self, device: &'static Device) -> Result<()> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        Rules::current()?;
        require!(self.device.is_none(), ACL_ERROR_INVALID_PARAM, "this descriptor has a channel already");
        (self.device, self.id) = (Some(device), OPENED.fetch_add(1, Relaxed));
        Ok(())
    }

    pub fn close(&mut self) -> Result<()> {
        self.device()?;
        self.device = None;
        Ok(())
    }

    pub fn check_use(&self, unit: Unit, stream_device: &Device) -> Result<()> {
        let device = self.device()?;
        require!(
            device == stream_device,
            ACL_ERROR_INVALID_PARAM,
            "the channel is on device {}, but the stream is on device {}",
            device.id,
            stream_device.id
        );
        let (mode, bit) = (self.mode, unit as u32);
        require!(mode & bit != 0, ACL_ERROR_INVALID_PARAM, "the channel's mode {mode} lacks {bit}, the {unit:?} unit");
        Ok(())
    }

    fn device(&self) -> Result<&'static Device> {
        self.device.ok_or_else(|| {
            Error::invalid_param("the descriptor's channel has not been created, or has been destroyed")
                .with_solution("Call acldvppCreateChannel on the descriptor first.")
        })
    }
}
