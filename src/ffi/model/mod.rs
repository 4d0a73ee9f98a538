//! Models: loading, describing and running them.

pub mod dataset;
pub mod desc;
pub mod execute;
pub mod load;
pub mod tensor_desc;
