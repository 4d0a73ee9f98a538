//! The video encoder's descriptors, which work so that wrapper libraries do. No channel can be created.
//!
//! Header: acl/ops/acl_dvpp.h

use self::aclvencChannelDescParamType::*;
use super::picture::{acldvppPicDesc, acldvppPixelFormat};
use super::record::{Records, create, destroy, get, set};
use super::video::{acldvppStreamDesc, acldvppStreamFormat, read_parameter, refuse, write_parameter};
use crate::ffi::prelude::*;
use crate::runtime::table::Table;

pub struct aclvencChannelDesc;
pub struct aclvencFrameConfig;

pub type aclvencCallback =
    Option<extern "C" fn(input: *mut acldvppPicDesc, output: *mut acldvppStreamDesc, userData: *mut c_void)>;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclvencChannelDescParamType {
    ACL_VENC_THREAD_ID_UINT64 = 0,
    ACL_VENC_CALLBACK_PTR = 1,
    ACL_VENC_PIXEL_FORMAT_UINT32 = 2,
    ACL_VENC_ENCODE_TYPE_UINT32 = 3,
    ACL_VENC_PIC_WIDTH_UINT32 = 4,
    ACL_VENC_PIC_HEIGHT_UINT32 = 5,
    ACL_VENC_KEY_FRAME_INTERVAL_UINT32 = 6,
    ACL_VENC_BUF_ADDR_PTR = 7,
    ACL_VENC_BUF_SIZE_UINT32 = 8,
    ACL_VENC_RC_MODE_UINT32 = 9,
    ACL_VENC_SRC_RATE_UINT32 = 10,
    ACL_VENC_MAX_BITRATE_UINT32 = 11,
    ACL_VENC_MAX_IP_PROP_UINT32 = 12,
}

const WIDE: &[aclvencChannelDescParamType] = &[ACL_VENC_THREAD_ID_UINT64, ACL_VENC_CALLBACK_PTR, ACL_VENC_BUF_ADDR_PTR];

/// Indexed by `aclvencChannelDescParamType`.
type Parameters = [u64; ACL_VENC_MAX_IP_PROP_UINT32 as usize + 1];

static CHANNELS: Records<Parameters> = Table::new("channelDesc", ACL_ERROR_INVALID_PARAM);
static FRAMES: Records<Frame> = Table::new("frameConfig", ACL_ERROR_INVALID_PARAM);

#[derive(Default)]
struct Frame {
    force_key_frame: u8,
    eos: u8,
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencCreateChannelDesc() -> *mut aclvencChannelDesc {
    create("aclvencCreateChannelDesc", &CHANNELS, Parameters::default())
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencDestroyChannelDesc(channelDesc: *mut aclvencChannelDesc) -> aclError {
    destroy("aclvencDestroyChannelDesc", &CHANNELS, channelDesc)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescThreadId(channelDesc: *mut aclvencChannelDesc, threadId: u64) -> aclError {
    set("aclvencSetChannelDescThreadId", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_THREAD_ID_UINT64 as usize] = threadId
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescThreadId(channelDesc: *const aclvencChannelDesc) -> u64 {
    get("aclvencGetChannelDescThreadId", &CHANNELS, channelDesc, |all| all[ACL_VENC_THREAD_ID_UINT64 as usize])
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescEnType(
    channelDesc: *mut aclvencChannelDesc,
    enType: Enum<acldvppStreamFormat>,
) -> aclError {
    set("aclvencSetChannelDescEnType", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_ENCODE_TYPE_UINT32 as usize] = enType.raw() as u64
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescEnType(channelDesc: *const aclvencChannelDesc) -> Enum<acldvppStreamFormat> {
    Enum::from_raw(get("aclvencGetChannelDescEnType", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_ENCODE_TYPE_UINT32 as usize] as i32
    }))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescPicFormat(
    channelDesc: *mut aclvencChannelDesc,
    picFormat: Enum<acldvppPixelFormat>,
) -> aclError {
    set("aclvencSetChannelDescPicFormat", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_PIXEL_FORMAT_UINT32 as usize] = picFormat.raw() as u64
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescPicFormat(channelDesc: *const aclvencChannelDesc) -> Enum<acldvppPixelFormat> {
    Enum::from_raw(get("aclvencGetChannelDescPicFormat", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_PIXEL_FORMAT_UINT32 as usize] as i32
    }))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescPicWidth(channelDesc: *mut aclvencChannelDesc, picWidth: u32) -> aclError {
    set("aclvencSetChannelDescPicWidth", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_PIC_WIDTH_UINT32 as usize] = picWidth.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescPicWidth(channelDesc: *const aclvencChannelDesc) -> u32 {
    get("aclvencGetChannelDescPicWidth", &CHANNELS, channelDesc, |all| all[ACL_VENC_PIC_WIDTH_UINT32 as usize] as u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescPicHeight(channelDesc: *mut aclvencChannelDesc, picHeight: u32) -> aclError {
    set("aclvencSetChannelDescPicHeight", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_PIC_HEIGHT_UINT32 as usize] = picHeight.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescPicHeight(channelDesc: *const aclvencChannelDesc) -> u32 {
    get("aclvencGetChannelDescPicHeight", &CHANNELS, channelDesc, |all| all[ACL_VENC_PIC_HEIGHT_UINT32 as usize] as u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescKeyFrameInterval(
    channelDesc: *mut aclvencChannelDesc,
    keyFrameInterval: u32,
) -> aclError {
    set("aclvencSetChannelDescKeyFrameInterval", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_KEY_FRAME_INTERVAL_UINT32 as usize] = keyFrameInterval.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescKeyFrameInterval(channelDesc: *const aclvencChannelDesc) -> u32 {
    get("aclvencGetChannelDescKeyFrameInterval", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_KEY_FRAME_INTERVAL_UINT32 as usize] as u32
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescBufAddr(channelDesc: *mut aclvencChannelDesc, bufAddr: *mut c_void) -> aclError {
    set("aclvencSetChannelDescBufAddr", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_BUF_ADDR_PTR as usize] = bufAddr as usize as u64
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescBufAddr(channelDesc: *const aclvencChannelDesc) -> *mut c_void {
    get("aclvencGetChannelDescBufAddr", &CHANNELS, channelDesc, |all| all[ACL_VENC_BUF_ADDR_PTR as usize] as usize)
        as *mut c_void
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescBufSize(channelDesc: *mut aclvencChannelDesc, bufSize: u32) -> aclError {
    set("aclvencSetChannelDescBufSize", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_BUF_SIZE_UINT32 as usize] = bufSize.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescBufSize(channelDesc: *const aclvencChannelDesc) -> u32 {
    get("aclvencGetChannelDescBufSize", &CHANNELS, channelDesc, |all| all[ACL_VENC_BUF_SIZE_UINT32 as usize] as u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescRcMode(channelDesc: *mut aclvencChannelDesc, rcMode: u32) -> aclError {
    set("aclvencSetChannelDescRcMode", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_RC_MODE_UINT32 as usize] = rcMode.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescRcMode(channelDesc: *const aclvencChannelDesc) -> u32 {
    get("aclvencGetChannelDescRcMode", &CHANNELS, channelDesc, |all| all[ACL_VENC_RC_MODE_UINT32 as usize] as u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescSrcRate(channelDesc: *mut aclvencChannelDesc, srcRate: u32) -> aclError {
    set("aclvencSetChannelDescSrcRate", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_SRC_RATE_UINT32 as usize] = srcRate.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescSrcRate(channelDesc: *const aclvencChannelDesc) -> u32 {
    get("aclvencGetChannelDescSrcRate", &CHANNELS, channelDesc, |all| all[ACL_VENC_SRC_RATE_UINT32 as usize] as u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescMaxBitRate(channelDesc: *mut aclvencChannelDesc, maxBitRate: u32) -> aclError {
    set("aclvencSetChannelDescMaxBitRate", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_MAX_BITRATE_UINT32 as usize] = maxBitRate.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescMaxBitRate(channelDesc: *const aclvencChannelDesc) -> u32 {
    get("aclvencGetChannelDescMaxBitRate", &CHANNELS, channelDesc, |all| {
        all[ACL_VENC_MAX_BITRATE_UINT32 as usize] as u32
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescCallback(
    channelDesc: *mut aclvencChannelDesc,
    callback: aclvencCallback,
) -> aclError {
    let address = callback.map_or(0, |function| function as usize as u64);
    set("aclvencSetChannelDescCallback", &CHANNELS, channelDesc, |all| all[ACL_VENC_CALLBACK_PTR as usize] = address)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescCallback(channelDesc: *const aclvencChannelDesc) -> aclvencCallback {
    let address =
        get("aclvencGetChannelDescCallback", &CHANNELS, channelDesc, |all| all[ACL_VENC_CALLBACK_PTR as usize]);
    // SAFETY: it is null, or what the program set as a callback.
    unsafe { std::mem::transmute::<usize, aclvencCallback>(address as usize) }
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetChannelDescParam(
    channelDesc: *mut aclvencChannelDesc,
    paramType: Enum<aclvencChannelDescParamType>,
    length: usize,
    param: In<c_void>,
) -> aclError {
    boundary("aclvencSetChannelDescParam", || {
        let which = paramType.get("paramType")?;
        CHANNELS.get(channelDesc)?.lock()[which as usize] = read_parameter(WIDE.contains(&which), length, param)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescParam(
    channelDesc: *const aclvencChannelDesc,
    paramType: Enum<aclvencChannelDescParamType>,
    length: usize,
    paramRetSize: Out<usize>,
    param: Out<c_void>,
) -> aclError {
    boundary("aclvencGetChannelDescParam", || {
        let which = paramType.get("paramType")?;
        let value = CHANNELS.get(channelDesc)?.lock()[which as usize];
        write_parameter(value, WIDE.contains(&which), length, paramRetSize, param)
    })
}

/// Inferred: always 0, since only creating the channel would give it an id.
#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetChannelDescChannelId(channelDesc: *const aclvencChannelDesc) -> u32 {
    get("aclvencGetChannelDescChannelId", &CHANNELS, channelDesc, |_| 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencCreateFrameConfig() -> *mut aclvencFrameConfig {
    create("aclvencCreateFrameConfig", &FRAMES, Frame::default())
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencDestroyFrameConfig(config: *mut aclvencFrameConfig) -> aclError {
    destroy("aclvencDestroyFrameConfig", &FRAMES, config)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetFrameConfigForceIFrame(config: *mut aclvencFrameConfig, forceIFrame: u8) -> aclError {
    set("aclvencSetFrameConfigForceIFrame", &FRAMES, config, |frame| frame.force_key_frame = forceIFrame)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetFrameConfigForceIFrame(config: *const aclvencFrameConfig) -> u8 {
    get("aclvencGetFrameConfigForceIFrame", &FRAMES, config, |frame| frame.force_key_frame)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencSetFrameConfigEos(config: *mut aclvencFrameConfig, eos: u8) -> aclError {
    set("aclvencSetFrameConfigEos", &FRAMES, config, |frame| frame.eos = eos)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvencGetFrameConfigEos(config: *const aclvencFrameConfig) -> u8 {
    get("aclvencGetFrameConfigEos", &FRAMES, config, |frame| frame.eos)
}

/// Refuses: there are no video codecs.
#[unsafe(no_mangle)]
pub extern "C" fn aclvencCreateChannel(_channelDesc: *mut aclvencChannelDesc) -> aclError {
    refuse("aclvencCreateChannel")
}

/// Refuses: there are no video codecs.
#[unsafe(no_mangle)]
pub extern "C" fn aclvencDestroyChannel(_channelDesc: *mut aclvencChannelDesc) -> aclError {
    refuse("aclvencDestroyChannel")
}

/// Refuses: there are no video codecs.
#[unsafe(no_mangle)]
pub extern "C" fn aclvencSendFrame(
    _channelDesc: *mut aclvencChannelDesc,
    _input: *mut acldvppPicDesc,
    _reserve: *mut c_void,
    _config: *mut aclvencFrameConfig,
    _userdata: *mut c_void,
) -> aclError {
    refuse("aclvencSendFrame")
}
