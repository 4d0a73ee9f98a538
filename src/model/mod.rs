//! Models: loading, describing and running them.

pub mod aipp;
pub mod aipp_info;
pub mod bundle;
pub mod chunk;
pub mod config;
pub mod dataset;
pub mod decoder;
pub mod desc;
pub mod execute;
pub mod extensions;
pub mod gears;
pub mod load;
pub mod queue_items;
pub mod recovery;
pub mod tensor_desc;
