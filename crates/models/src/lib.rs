//! The model manager: loading, gears, queues, serving and chunks.

pub mod chunk;
pub mod manager;
#[allow(non_camel_case_types, non_snake_case)]
pub mod queue_items;
