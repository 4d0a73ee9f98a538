//! Versions of the interface and of the toolkit.
//!
//! Header: acl/acl_rt.h

use crate::args::fixed_text;
use crate::prelude::*;
use runtime::version;

pub const ACL_MAJOR_VERSION: i32 = 1;
pub const ACL_MINOR_VERSION: i32 = 17;
pub const ACL_PATCH_VERSION: i32 = 0;
pub const ACL_PKG_VERSION_MAX_SIZE: usize = 128;
pub const ACL_PKG_VERSION_PARTS_MAX_SIZE: usize = 64;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclCANNPackageName {
    ACL_PKG_NAME_CANN = 0,
    ACL_PKG_NAME_RUNTIME = 1,
    ACL_PKG_NAME_COMPILER = 2,
    ACL_PKG_NAME_HCCL = 3,
    ACL_PKG_NAME_TOOLKIT = 4,
    ACL_PKG_NAME_OPP = 5,
    ACL_PKG_NAME_OPP_KERNEL = 6,
    ACL_PKG_NAME_DRIVER = 7,
}

#[repr(C)]
pub struct aclCANNPackageVersion {
    pub version: [c_char; ACL_PKG_VERSION_MAX_SIZE],
    pub majorVersion: [c_char; ACL_PKG_VERSION_PARTS_MAX_SIZE],
    pub minorVersion: [c_char; ACL_PKG_VERSION_PARTS_MAX_SIZE],
    pub releaseVersion: [c_char; ACL_PKG_VERSION_PARTS_MAX_SIZE],
    pub patchVersion: [c_char; ACL_PKG_VERSION_PARTS_MAX_SIZE],
    pub reserved: [c_char; ACL_PKG_VERSION_MAX_SIZE],
}

/// The version of the interface.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetVersion(majorVersion: Out<i32>, minorVersion: Out<i32>, patchVersion: Out<i32>) -> aclError {
    boundary("aclrtGetVersion", || {
        majorVersion.set("majorVersion", || Ok(ACL_MAJOR_VERSION))?;
        minorVersion.set("minorVersion", || Ok(ACL_MINOR_VERSION))?;
        patchVersion.set("patchVersion", || Ok(ACL_PATCH_VERSION))
    })
}

/// `versionStr` needs room for `ACL_PKG_VERSION_MAX_SIZE` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn aclsysGetVersionStr(pkgName: Out<c_char>, versionStr: Out<c_char>) -> aclError {
    boundary("aclsysGetVersionStr", || {
        let target = versionStr.required("versionStr")?;
        let text = version::of_package(&pkgName.as_input().text("pkgName")?)?;
        let bytes = fixed_text::<ACL_PKG_VERSION_MAX_SIZE>(&text);
        target.write_all(&bytes[..bytes.len().min(text.len() + 1)]);
        Ok(())
    })
}

/// 9.1.0 is 90100000.
#[unsafe(no_mangle)]
pub extern "C" fn aclsysGetVersionNum(pkgName: Out<c_char>, versionNum: Out<i32>) -> aclError {
    boundary("aclsysGetVersionNum", || {
        versionNum.set("versionNum", || version::number(&version::of_package(&pkgName.as_input().text("pkgName")?)?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclsysGetCANNVersion(
    name: Enum<aclCANNPackageName>,
    version: Out<aclCANNPackageVersion>,
) -> aclError {
    use aclCANNPackageName::*;
    boundary("aclsysGetCANNVersion", || {
        let target = version.required("version")?;
        let text = version::of_package(match name.get("name")? {
            ACL_PKG_NAME_CANN | ACL_PKG_NAME_RUNTIME => "runtime",
            ACL_PKG_NAME_COMPILER => "compiler",
            ACL_PKG_NAME_HCCL => "hccl",
            ACL_PKG_NAME_TOOLKIT => "toolkit",
            ACL_PKG_NAME_OPP => "opp",
            ACL_PKG_NAME_OPP_KERNEL => "opp_kernel",
            ACL_PKG_NAME_DRIVER => "driver",
        })?;
        let part = |index| fixed_text(text.splitn(4, '.').nth(index).unwrap_or("0"));
        target.write(aclCANNPackageVersion {
            version: fixed_text(&text),
            majorVersion: part(0),
            minorVersion: part(1),
            releaseVersion: part(2),
            patchVersion: part(3),
            reserved: fixed_text(""),
        });
        Ok(())
    })
}
