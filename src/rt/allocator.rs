//! The program's own allocators, from which models on a stream take their work memory.
//!
//! Header: acl/acl_rt_allocator.h

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::prelude::*;
use runtime::allocator::{Allocator, BlockSource};
use runtime::stream;
use runtime::table::Table;

pub type aclrtAllocatorAllocFunc = Option<extern "C" fn(allocator: aclrtAllocator, size: usize) -> *mut c_void>;
pub type aclrtAllocatorFreeFunc = Option<extern "C" fn(allocator: aclrtAllocator, block: aclrtAllocatorBlock)>;
pub type aclrtAllocatorAllocAdviseFunc =
    Option<extern "C" fn(allocator: aclrtAllocator, size: usize, addr: aclrtAllocatorAddr) -> *mut c_void>;
pub type aclrtAllocatorGetAddrFromBlockFunc = Option<extern "C" fn(block: aclrtAllocatorBlock) -> *mut c_void>;

#[derive(Clone, Copy, Default)]
struct Descriptor {
    handle: usize,
    object: usize,
    allocate: aclrtAllocatorAllocFunc,
    free: aclrtAllocatorFreeFunc,
    advise: aclrtAllocatorAllocAdviseFunc,
    address: aclrtAllocatorGetAddrFromBlockFunc,
}

static DESCRIPTORS: Table<Mutex<Descriptor>> = Table::new("allocatorDesc", ACL_ERROR_INVALID_PARAM);

impl BlockSource for Descriptor {
    fn allocate(&self, bytes: usize) -> usize {
        self.allocate.map_or(0, |allocate| allocate.call_back((self.object as aclrtAllocator, bytes)) as usize)
    }

    fn address(&self, block: usize) -> usize {
        self.address.map_or(0, |address| address.call_back((block as aclrtAllocatorBlock,)) as usize)
    }

    fn free(&self, block: usize) {
        self.free.inspect(|free| free.call_back((self.object as aclrtAllocator, block as aclrtAllocatorBlock)));
    }
}

fn set_function<F>(
    descriptor: aclrtAllocatorDesc,
    function: Option<F>,
    field: fn(&mut Descriptor) -> &mut Option<F>,
) -> Result<()> {
    *field(&mut DESCRIPTORS.get(descriptor)?.lock()) = Some(function.ok_or_else(|| Error::null("func"))?);
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorCreateDesc() -> aclrtAllocatorDesc {
    let make = |handle| Mutex::new(Descriptor { handle, ..Descriptor::default() });
    boundary_or("aclrtAllocatorCreateDesc", 0, || Ok(DESCRIPTORS.insert_with(make).0)) as aclrtAllocatorDesc
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorDestroyDesc(allocatorDesc: aclrtAllocatorDesc) -> aclError {
    boundary("aclrtAllocatorDestroyDesc", || DESCRIPTORS.remove(allocatorDesc).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorSetObjToDesc(allocatorDesc: aclrtAllocatorDesc, allocator: aclrtAllocator) -> aclError {
    boundary("aclrtAllocatorSetObjToDesc", || {
        DESCRIPTORS.get(allocatorDesc)?.lock().object = address_of(allocator, "allocator")?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorSetAllocFuncToDesc(
    allocatorDesc: aclrtAllocatorDesc,
    func: aclrtAllocatorAllocFunc,
) -> aclError {
    boundary("aclrtAllocatorSetAllocFuncToDesc", || {
        set_function(allocatorDesc, func, |descriptor| &mut descriptor.allocate)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorSetFreeFuncToDesc(
    allocatorDesc: aclrtAllocatorDesc,
    func: aclrtAllocatorFreeFunc,
) -> aclError {
    boundary("aclrtAllocatorSetFreeFuncToDesc", || set_function(allocatorDesc, func, |descriptor| &mut descriptor.free))
}

/// No effect: this optional function is stored, but it is never called.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorSetAllocAdviseFuncToDesc(
    allocatorDesc: aclrtAllocatorDesc,
    func: aclrtAllocatorAllocAdviseFunc,
) -> aclError {
    boundary("aclrtAllocatorSetAllocAdviseFuncToDesc", || {
        set_function(allocatorDesc, func, |descriptor| &mut descriptor.advise)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorSetGetAddrFromBlockFuncToDesc(
    allocatorDesc: aclrtAllocatorDesc,
    func: aclrtAllocatorGetAddrFromBlockFunc,
) -> aclError {
    boundary("aclrtAllocatorSetGetAddrFromBlockFuncToDesc", || {
        set_function(allocatorDesc, func, |descriptor| &mut descriptor.address)
    })
}

/// Copies the descriptor, and replaces the stream's earlier allocator. A NULL stream is refused.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorRegister(stream: aclrtStream, allocatorDesc: aclrtAllocatorDesc) -> aclError {
    boundary("aclrtAllocatorRegister", || {
        let descriptor = *DESCRIPTORS.get(allocatorDesc)?.lock();
        let Descriptor { object, allocate, free, address, .. } = descriptor;
        require!(
            object != 0 && allocate.is_some() && free.is_some() && address.is_some(),
            ACL_ERROR_INVALID_PARAM,
            "the descriptor needs an object, and functions to allocate, to free and to get an address"
        );
        stream::get(stream)?.attributes.lock().allocator = Some(Allocator(Arc::new(descriptor)));
        Ok(())
    })
}

/// Succeeds also if the stream has none, or has been destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorUnregister(stream: aclrtStream) -> aclError {
    boundary("aclrtAllocatorUnregister", || {
        if let Ok(stream) = stream::get(address_of(stream, "stream")?) {
            stream.attributes.lock().allocator = None;
        }
        Ok(())
    })
}

/// All results but `allocatorDesc` are optional.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtAllocatorGetByStream(
    stream: aclrtStream,
    allocatorDesc: Out<aclrtAllocatorDesc>,
    allocator: Out<aclrtAllocator>,
    allocFunc: Out<aclrtAllocatorAllocFunc>,
    freeFunc: Out<aclrtAllocatorFreeFunc>,
    allocAdviseFunc: Out<aclrtAllocatorAllocAdviseFunc>,
    getAddrFromBlockFunc: Out<aclrtAllocatorGetAddrFromBlockFunc>,
) -> aclError {
    boundary("aclrtAllocatorGetByStream", || {
        let handle = allocatorDesc.required("allocatorDesc")?;
        let registered = stream::get(stream)?.allocator();
        let descriptor =
            registered.and_then(|Allocator(source)| (&*source as &dyn Any).downcast_ref::<Descriptor>().copied());
        let descriptor = descriptor.ok_or_else(|| Error::invalid_param("the stream has no allocator"))?;
        handle.write(descriptor.handle as aclrtAllocatorDesc);
        allocator.optional().inspect(|target| target.write(descriptor.object as aclrtAllocator));
        allocFunc.optional().inspect(|target| target.write(descriptor.allocate));
        freeFunc.optional().inspect(|target| target.write(descriptor.free));
        allocAdviseFunc.optional().inspect(|target| target.write(descriptor.advise));
        getAddrFromBlockFunc.optional().inspect(|target| target.write(descriptor.address));
        Ok(())
    })
}
