//! The video decoder's descriptors, which work so that wrapper libraries do. No channel can be created.
//!
//! Header: acl/ops/acl_dvpp.h

use self::aclvdecChannelDescParamType::*;
use super::picture::{acldvppPicDesc, acldvppPixelFormat};
use super::record::{Records, create, destroy, get, set};
use super::video::{acldvppStreamDesc, acldvppStreamFormat, read_parameter, refuse, write_parameter};
use crate::ffi::prelude::*;
use crate::runtime::table::Table;

pub struct aclvdecChannelDesc;
pub struct aclvdecFrameConfig;

pub type aclvdecCallback =
    Option<extern "C" fn(input: *mut acldvppStreamDesc, output: *mut acldvppPicDesc, userData: *mut c_void)>;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclvdecChannelDescParamType {
    ACL_VDEC_CSC_MATRIX_UINT32 = 0,
    ACL_VDEC_OUT_MODE_UINT32 = 1,
    ACL_VDEC_THREAD_ID_UINT64 = 2,
    ACL_VDEC_CALLBACK_PTR = 3,
    ACL_VDEC_CHANNEL_ID_UINT32 = 4,
    ACL_VDEC_ENCODE_TYPE_UINT32 = 5,
    ACL_VDEC_OUT_PIC_FORMAT_UINT32 = 6,
    ACL_VDEC_OUT_PIC_WIDTH_UINT32 = 7,
    ACL_VDEC_OUT_PIC_HEIGHT_UINT32 = 8,
    ACL_VDEC_REF_FRAME_NUM_UINT32 = 9,
    ACL_VDEC_BIT_DEPTH_UINT32 = 10,
}

const WIDE: &[aclvdecChannelDescParamType] = &[ACL_VDEC_THREAD_ID_UINT64, ACL_VDEC_CALLBACK_PTR];

/// Indexed by `aclvdecChannelDescParamType`.
type Parameters = [u64; ACL_VDEC_BIT_DEPTH_UINT32 as usize + 1];

static CHANNELS: Records<Parameters> = Table::new("channelDesc", ACL_ERROR_INVALID_PARAM);
static FRAMES: Records<()> = Table::new("frameConfig", ACL_ERROR_INVALID_PARAM);

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecCreateChannelDesc() -> *mut aclvdecChannelDesc {
    create("aclvdecCreateChannelDesc", &CHANNELS, Parameters::default())
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecDestroyChannelDesc(channelDesc: *mut aclvdecChannelDesc) -> aclError {
    destroy("aclvdecDestroyChannelDesc", &CHANNELS, channelDesc)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescChannelId(channelDesc: *mut aclvdecChannelDesc, channelId: u32) -> aclError {
    set("aclvdecSetChannelDescChannelId", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_CHANNEL_ID_UINT32 as usize] = channelId.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescChannelId(channelDesc: *const aclvdecChannelDesc) -> u32 {
    get("aclvdecGetChannelDescChannelId", &CHANNELS, channelDesc, |all| all[ACL_VDEC_CHANNEL_ID_UINT32 as usize] as u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescThreadId(channelDesc: *mut aclvdecChannelDesc, threadId: u64) -> aclError {
    set("aclvdecSetChannelDescThreadId", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_THREAD_ID_UINT64 as usize] = threadId
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescThreadId(channelDesc: *const aclvdecChannelDesc) -> u64 {
    get("aclvdecGetChannelDescThreadId", &CHANNELS, channelDesc, |all| all[ACL_VDEC_THREAD_ID_UINT64 as usize])
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescEnType(
    channelDesc: *mut aclvdecChannelDesc,
    enType: Enum<acldvppStreamFormat>,
) -> aclError {
    set("aclvdecSetChannelDescEnType", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_ENCODE_TYPE_UINT32 as usize] = enType.raw() as u64
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescEnType(channelDesc: *const aclvdecChannelDesc) -> Enum<acldvppStreamFormat> {
    Enum::from_raw(get("aclvdecGetChannelDescEnType", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_ENCODE_TYPE_UINT32 as usize] as i32
    }))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescOutPicFormat(
    channelDesc: *mut aclvdecChannelDesc,
    outPicFormat: Enum<acldvppPixelFormat>,
) -> aclError {
    set("aclvdecSetChannelDescOutPicFormat", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_OUT_PIC_FORMAT_UINT32 as usize] = outPicFormat.raw() as u64
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescOutPicFormat(
    channelDesc: *const aclvdecChannelDesc,
) -> Enum<acldvppPixelFormat> {
    Enum::from_raw(get("aclvdecGetChannelDescOutPicFormat", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_OUT_PIC_FORMAT_UINT32 as usize] as i32
    }))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescOutPicWidth(channelDesc: *mut aclvdecChannelDesc, outPicWidth: u32) -> aclError {
    set("aclvdecSetChannelDescOutPicWidth", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_OUT_PIC_WIDTH_UINT32 as usize] = outPicWidth.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescOutPicWidth(channelDesc: *const aclvdecChannelDesc) -> u32 {
    get("aclvdecGetChannelDescOutPicWidth", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_OUT_PIC_WIDTH_UINT32 as usize] as u32
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescOutPicHeight(
    channelDesc: *mut aclvdecChannelDesc,
    outPicHeight: u32,
) -> aclError {
    set("aclvdecSetChannelDescOutPicHeight", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_OUT_PIC_HEIGHT_UINT32 as usize] = outPicHeight.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescOutPicHeight(channelDesc: *const aclvdecChannelDesc) -> u32 {
    get("aclvdecGetChannelDescOutPicHeight", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_OUT_PIC_HEIGHT_UINT32 as usize] as u32
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescRefFrameNum(channelDesc: *mut aclvdecChannelDesc, refFrameNum: u32) -> aclError {
    set("aclvdecSetChannelDescRefFrameNum", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_REF_FRAME_NUM_UINT32 as usize] = refFrameNum.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescRefFrameNum(channelDesc: *const aclvdecChannelDesc) -> u32 {
    get("aclvdecGetChannelDescRefFrameNum", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_REF_FRAME_NUM_UINT32 as usize] as u32
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescOutMode(channelDesc: *mut aclvdecChannelDesc, outMode: u32) -> aclError {
    set("aclvdecSetChannelDescOutMode", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_OUT_MODE_UINT32 as usize] = outMode.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescOutMode(channelDesc: *const aclvdecChannelDesc) -> u32 {
    get("aclvdecGetChannelDescOutMode", &CHANNELS, channelDesc, |all| all[ACL_VDEC_OUT_MODE_UINT32 as usize] as u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescBitDepth(channelDesc: *mut aclvdecChannelDesc, bitDepth: u32) -> aclError {
    set("aclvdecSetChannelDescBitDepth", &CHANNELS, channelDesc, |all| {
        all[ACL_VDEC_BIT_DEPTH_UINT32 as usize] = bitDepth.into()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescBitDepth(channelDesc: *const aclvdecChannelDesc) -> u32 {
    get("aclvdecGetChannelDescBitDepth", &CHANNELS, channelDesc, |all| all[ACL_VDEC_BIT_DEPTH_UINT32 as usize] as u32)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescCallback(
    channelDesc: *mut aclvdecChannelDesc,
    callback: aclvdecCallback,
) -> aclError {
    let address = callback.map_or(0, |function| function as usize as u64);
    set("aclvdecSetChannelDescCallback", &CHANNELS, channelDesc, |all| all[ACL_VDEC_CALLBACK_PTR as usize] = address)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescCallback(channelDesc: *const aclvdecChannelDesc) -> aclvdecCallback {
    let address =
        get("aclvdecGetChannelDescCallback", &CHANNELS, channelDesc, |all| all[ACL_VDEC_CALLBACK_PTR as usize]);
    // SAFETY: it is null, or what the program set as a callback.
    unsafe { std::mem::transmute::<usize, aclvdecCallback>(address as usize) }
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSetChannelDescParam(
    channelDesc: *mut aclvdecChannelDesc,
    paramType: Enum<aclvdecChannelDescParamType>,
    length: usize,
    param: In<c_void>,
) -> aclError {
    boundary("aclvdecSetChannelDescParam", || {
        let which = paramType.get("paramType")?;
        CHANNELS.get(channelDesc)?.lock()[which as usize] = read_parameter(WIDE.contains(&which), length, param)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecGetChannelDescParam(
    channelDesc: *const aclvdecChannelDesc,
    paramType: Enum<aclvdecChannelDescParamType>,
    length: usize,
    paramRetSize: Out<usize>,
    param: Out<c_void>,
) -> aclError {
    boundary("aclvdecGetChannelDescParam", || {
        let which = paramType.get("paramType")?;
        let value = CHANNELS.get(channelDesc)?.lock()[which as usize];
        write_parameter(value, WIDE.contains(&which), length, paramRetSize, param)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecCreateFrameConfig() -> *mut aclvdecFrameConfig {
    create("aclvdecCreateFrameConfig", &FRAMES, ())
}

#[unsafe(no_mangle)]
pub extern "C" fn aclvdecDestroyFrameConfig(vdecFrameConfig: *mut aclvdecFrameConfig) -> aclError {
    destroy("aclvdecDestroyFrameConfig", &FRAMES, vdecFrameConfig)
}

/// Refuses: there are no video codecs.
#[unsafe(no_mangle)]
pub extern "C" fn aclvdecCreateChannel(_channelDesc: *mut aclvdecChannelDesc) -> aclError {
    refuse("aclvdecCreateChannel")
}

/// Refuses: there are no video codecs.
#[unsafe(no_mangle)]
pub extern "C" fn aclvdecDestroyChannel(_channelDesc: *mut aclvdecChannelDesc) -> aclError {
    refuse("aclvdecDestroyChannel")
}

/// Refuses: there are no video codecs.
#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSendFrame(
    _channelDesc: *mut aclvdecChannelDesc,
    _input: *mut acldvppStreamDesc,
    _output: *mut acldvppPicDesc,
    _config: *mut aclvdecFrameConfig,
    _userData: *mut c_void,
) -> aclError {
    refuse("aclvdecSendFrame")
}

/// Refuses: there are no video codecs.
#[unsafe(no_mangle)]
pub extern "C" fn aclvdecSendSkippedFrame(
    _channelDesc: *mut aclvdecChannelDesc,
    _input: *mut acldvppStreamDesc,
    _config: *mut aclvdecFrameConfig,
    _userData: *mut c_void,
) -> aclError {
    refuse("aclvdecSendSkippedFrame")
}
