//! Data buffers: an address and a size, which neither own nor check the memory.
//!
//! Header: acl/acl_base_rt.h

use parking_lot::Mutex;

use super::prelude::*;
use runtime::memory::Range;
use runtime::table::Table;

pub struct aclDataBuffer;

pub static DATA_BUFFERS: Table<Mutex<Range>> = Table::new("dataBuffer", ACL_ERROR_INVALID_PARAM);

fn range(buffer: *const aclDataBuffer) -> Result<Range> {
    if buffer.is_null() { Ok(Range::default()) } else { Ok(*DATA_BUFFERS.get(buffer)?.lock()) }
}

/// NULL with size 0 is valid.
#[unsafe(no_mangle)]
pub extern "C" fn aclCreateDataBuffer(data: *mut c_void, size: usize) -> *mut aclDataBuffer {
    boundary_or("aclCreateDataBuffer", std::ptr::null_mut(), || {
        Ok(DATA_BUFFERS.create(Mutex::new(Range::new(data as usize, size))))
    })
}

/// Leaves the memory alone.
#[unsafe(no_mangle)]
pub extern "C" fn aclDestroyDataBuffer(dataBuffer: *const aclDataBuffer) -> aclError {
    boundary("aclDestroyDataBuffer", || DATA_BUFFERS.remove(dataBuffer).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclUpdateDataBuffer(dataBuffer: *mut aclDataBuffer, data: *mut c_void, size: usize) -> aclError {
    boundary("aclUpdateDataBuffer", || {
        *DATA_BUFFERS.get(dataBuffer)?.lock() = Range::new(data as usize, size);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetDataBufferAddr(dataBuffer: *const aclDataBuffer) -> *mut c_void {
    boundary_or("aclGetDataBufferAddr", 0, || Ok(range(dataBuffer)?.address)) as *mut c_void
}

/// The low 32 bits of the size.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetDataBufferSize(dataBuffer: *const aclDataBuffer) -> u32 {
    boundary_or("aclGetDataBufferSize", 0, || Ok(range(dataBuffer)?.len as u32))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetDataBufferSizeV2(dataBuffer: *const aclDataBuffer) -> usize {
    boundary_or("aclGetDataBufferSizeV2", 0, || Ok(range(dataBuffer)?.len))
}
