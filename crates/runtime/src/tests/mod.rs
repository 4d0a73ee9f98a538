//! Tests of the runtime as a whole. They share one process, so each works in a context of its own.

mod capture;
mod events;
mod memory;
mod streams;
mod support;
mod teardown;
mod tile;
