//! The runtime's calls.

pub mod allocator;
pub mod batch;
pub mod callback;
pub mod capability;
pub mod context;
pub mod copy;
pub mod device;
pub mod device_info;
pub mod event;
pub mod exception;
pub mod host_memory;
pub mod init;
pub mod limits;
pub mod memory;
pub mod notify;
pub mod settings;
pub mod shared_memory;
pub mod stream;
pub mod stream_attributes;
pub mod version;
pub mod virtual_memory;
