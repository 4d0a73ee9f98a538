//! The flags of `aclmdlRIBindStream`.
//!
//! Header: acl/acl_mdl.h

/// The stream starts with the model.
pub const ACL_MODEL_STREAM_FLAG_HEAD: u32 = 0;
/// The stream runs once another has activated it.
pub const ACL_MODEL_STREAM_FLAG_DEFAULT: u32 = 0x7FFFFFFF;
