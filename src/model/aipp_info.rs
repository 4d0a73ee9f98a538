//! Asking a model about its AIPP.
//!
//! Header: acl/acl_mdl.h

use super::aipp::aclAippInputFormat;
use super::desc::{aclmdlIODims, io_dims};
use super::tensor_desc::aclFormat;
use crate::prelude::*;
use compiler::signature::ImageInput;
use media::aipp::{Adjustments, Mode, Source};
use models::manager::described::{ModelDesc, Side};
use models::manager::registry;
use models::manager::tensor_desc::format_number;

pub const ACL_MAX_SHAPE_COUNT: usize = 128;
pub const ACL_INVALID_NODE_INDEX: u32 = 0xFFFFFFFF;

pub struct aclAippExtendInfo;

#[repr(i32)]
#[derive(Clone, Copy)]
pub enum aclmdlInputAippType {
    ACL_DATA_WITHOUT_AIPP = 0,
    ACL_DATA_WITH_STATIC_AIPP = 1,
    ACL_DATA_WITH_DYNAMIC_AIPP = 2,
    ACL_DYNAMIC_AIPP_NODE = 3,
}

/// An input before and after AIPP, under one gear.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclAippDims {
    pub srcDims: aclmdlIODims,
    pub srcSize: usize,
    pub aippOutdims: aclmdlIODims,
    pub aippOutSize: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclAippInfo {
    pub inputFormat: Enum<aclAippInputFormat>,
    pub srcImageSizeW: i32,
    pub srcImageSizeH: i32,
    pub cropSwitch: i8,
    pub loadStartPosW: i32,
    pub loadStartPosH: i32,
    pub cropSizeW: i32,
    pub cropSizeH: i32,
    pub resizeSwitch: i8,
    pub resizeOutputW: i32,
    pub resizeOutputH: i32,
    pub paddingSwitch: i8,
    pub leftPaddingSize: i32,
    pub rightPaddingSize: i32,
    pub topPaddingSize: i32,
    pub bottomPaddingSize: i32,
    pub cscSwitch: i8,
    pub rbuvSwapSwitch: i8,
    pub axSwapSwitch: i8,
    pub singleLineMode: i8,
    pub matrixR0C0: i32,
    pub matrixR0C1: i32,
    pub matrixR0C2: i32,
    pub matrixR1C0: i32,
    pub matrixR1C1: i32,
    pub matrixR1C2: i32,
    pub matrixR2C0: i32,
    pub matrixR2C1: i32,
    pub matrixR2C2: i32,
    pub outputBias0: i32,
    pub outputBias1: i32,
    pub outputBias2: i32,
    pub inputBias0: i32,
    pub inputBias1: i32,
    pub inputBias2: i32,
    pub meanChn0: i32,
    pub meanChn1: i32,
    pub meanChn2: i32,
    pub meanChn3: i32,
    pub minChn0: f32,
    pub minChn1: f32,
    pub minChn2: f32,
    pub minChn3: f32,
    pub varReciChn0: f32,
    pub varReciChn1: f32,
    pub varReciChn2: f32,
    pub varReciChn3: f32,
    pub srcFormat: Enum<aclFormat>,
    pub srcDatatype: Enum<aclDataType>,
    pub srcDimNum: usize,
    pub shapeCount: usize,
    pub outDims: [aclAippDims; ACL_MAX_SHAPE_COUNT],
    pub aippExtend: *mut aclAippExtendInfo,
}

fn fill_source(info: &mut aclAippInfo, source: &Source) {
    info.inputFormat = Enum::from_raw(source.format as i32);
    (info.srcImageSizeW, info.srcImageSizeH) = (source.size.width as i32, source.size.height as i32);
    (info.rbuvSwapSwitch, info.axSwapSwitch) = (source.swaps_components.into(), source.unused_first.into());
    info.cscSwitch = source.conversion.is_some().into();
    let conversion = source.conversion.unwrap_or_default();
    [info.matrixR0C0, info.matrixR0C1, info.matrixR0C2] = conversion.matrix[0].map(i32::from);
    [info.matrixR1C0, info.matrixR1C1, info.matrixR1C2] = conversion.matrix[1].map(i32::from);
    [info.matrixR2C0, info.matrixR2C1, info.matrixR2C2] = conversion.matrix[2].map(i32::from);
    [info.inputBias0, info.inputBias1, info.inputBias2] = conversion.input_bias.map(i32::from);
    [info.outputBias0, info.outputBias1, info.outputBias2] = conversion.output_bias.map(i32::from);
}

fn fill_adjustments(info: &mut aclAippInfo, adjustments: &Adjustments) {
    (info.cropSwitch, info.paddingSwitch) = (adjustments.crop.is_some().into(), adjustments.padding.is_some().into());
    let (crop, padding) = (adjustments.crop.unwrap_or_default(), adjustments.padding.unwrap_or_default());
    (info.loadStartPosW, info.loadStartPosH) = (crop.left as i32, crop.top as i32);
    (info.cropSizeW, info.cropSizeH) = (crop.size.width as i32, crop.size.height as i32);
    (info.leftPaddingSize, info.rightPaddingSize) = (padding.left.into(), padding.right.into());
    (info.topPaddingSize, info.bottomPaddingSize) = (padding.top.into(), padding.bottom.into());
    [info.meanChn0, info.meanChn1, info.meanChn2, info.meanChn3] = adjustments.mean.map(i32::from);
    [info.minChn0, info.minChn1, info.minChn2, info.minChn3] = adjustments.min;
    [info.varReciChn0, info.varReciChn1, info.varReciChn2, info.varReciChn3] = adjustments.scale;
}

fn fill_shapes(info: &mut aclAippInfo, described: &ModelDesc, image: &ImageInput) -> Result<()> {
    let (port, shown) = (&described.signature.inputs[image.input], described.port(Side::Input, image.input)?);
    info.srcFormat = Enum::from_raw(format_number(port.format));
    info.srcDatatype = Enum::from_raw(port.dtype.to_acl());
    info.srcDimNum = port.dims().len();
    let gears = described.signature.gears.iter().flat_map(|gears| &gears.list).map(|gear| &gear.values[..]);
    let no_gear = described.signature.gears.is_none().then_some(&[][..]);
    for (slot, values) in info.outDims.iter_mut().zip(gears.chain(no_gear)) {
        let after = port.ty(values);
        let srcSize = match (&image.mode, after.as_ref().map(|ty| port.image_target(ty))) {
            (Mode::Static { source, .. }, Some(target)) => {
                source.sized_for(target.size).stored_type(target.batch).bytes()
            }
            _ => shown.port.bytes,
        };
        *slot = aclAippDims {
            srcDims: io_dims(&shown.short_name, &shown.port.dims_under(values))?,
            srcSize,
            aippOutdims: io_dims(&shown.short_name, &port.dims_under(values))?,
            aippOutSize: after.map_or(port.bytes, |ty| ty.bytes()),
        };
        info.shapeCount += 1;
    }
    Ok(())
}

/// For an input with dynamic AIPP, also gives the index of the input that holds its parameters; for any other,
/// `ACL_INVALID_NODE_INDEX`.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetAippType(
    modelId: u32,
    index: usize,
    aippType: Out<aclmdlInputAippType>,
    dynamicAttachedDataIndex: Out<usize>,
) -> aclError {
    boundary("aclmdlGetAippType", || {
        let (kind, attached) =
            (aippType.required("type")?, dynamicAttachedDataIndex.required("dynamicAttachedDataIndex")?);
        let model = registry::get(modelId)?;
        model.described.port(Side::Input, index)?;
        let signature = model.signature();
        let extensions = signature.aipp_data_inputs();
        let holds_parameters = extensions.contains(&index);
        kind.write(match signature.image_input(index) {
            Some(image) if image.is_dynamic() => aclmdlInputAippType::ACL_DATA_WITH_DYNAMIC_AIPP,
            Some(_) => aclmdlInputAippType::ACL_DATA_WITH_STATIC_AIPP,
            None if holds_parameters => aclmdlInputAippType::ACL_DYNAMIC_AIPP_NODE,
            None => aclmdlInputAippType::ACL_DATA_WITHOUT_AIPP,
        });
        let position = signature.aipp_data_position(index);
        attached.write(position.map_or(ACL_INVALID_NODE_INDEX as usize, |position| extensions.start + position));
        Ok(())
    })
}

/// The settings are zero for dynamic AIPP, and wherever their switch is off. An input without AIPP gives
/// `ACL_ERROR_GE_AIPP_NOT_EXIST`.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetFirstAippInfo(modelId: u32, index: usize, aippInfo: Out<aclAippInfo>) -> aclError {
    boundary("aclmdlGetFirstAippInfo", || {
        let (target, model) = (aippInfo.required("aippInfo")?, registry::get(modelId)?);
        let none = || Error::new(ACL_ERROR_GE_AIPP_NOT_EXIST, format!("input {index} has no AIPP"));
        let image = model.signature().image_input(index).ok_or_else(none)?;
        // SAFETY: every field may be zero. The struct is too large for a small stack.
        let mut info = unsafe { Box::<aclAippInfo>::new_zeroed().assume_init() };
        info.inputFormat = Enum::from_raw(aclAippInputFormat::ACL_AIPP_RESERVED as i32);
        if let Mode::Static { source, adjustments } = &image.mode {
            fill_source(&mut info, source);
            fill_adjustments(&mut info, adjustments);
        }
        fill_shapes(&mut info, &model.described, image)?;
        target.write_all(std::slice::from_ref(&*info));
        Ok(())
    })
}
