//! The process's passes. A registration is pinned by each instance of it, and by each compile that will run it.

use std::sync::Arc;

use once_cell::sync::Lazy;
use parking_lot::Mutex;

use super::builtin;
use super::pass::{Kind, Registration};
use tensor::ensure;
use tensor::{Error, Result};

static REGISTERED: Lazy<Mutex<Vec<Arc<Registration>>>> =
    Lazy::new(|| Mutex::new(builtin::registrations().map(Arc::new).collect()));

pub fn register(new: Registration) -> Result<()> {
    let Registration { key, name, .. } = &new;
    ensure!(!key.is_empty() && !name.is_empty(), "a pass needs a key and a name");
    ensure!(name != "ALL", "a pass cannot be called ALL, which in a switch means every pass");
    if let Kind::Decompose(op_types) = &new.kind {
        ensure!(!op_types.is_empty(), "decompose pass '{name}' lists no operator types");
    }
    let mut registered = REGISTERED.lock();
    ensure!(registered.iter().all(|other| other.name != *name), "a pass called '{name}' is registered already");
    ensure!(registered.iter().all(|other| other.key != *key), "the key '{key}' is registered already");
    registered.push(Arc::new(new));
    Ok(())
}

fn position(registered: &[Arc<Registration>], key: &str) -> Result<usize> {
    let found = registered.iter().position(|each| each.key == key);
    found.ok_or_else(|| Error::invalid(format!("no pass has the key '{key}'")))
}

pub fn find(key: &str) -> Result<Arc<Registration>> {
    let registered = REGISTERED.lock();
    Ok(registered[position(&registered, key)?].clone())
}

pub fn unregister(key: &str) -> Result<()> {
    let mut registered = REGISTERED.lock();
    let position = position(&registered, key)?;
    ensure!(!registered[position].is_built_in(), "'{key}' is built in; switch it off instead");
    ensure!(Arc::strong_count(&registered[position]) == 1, "'{key}' is in use by an instance or a compile");
    registered.remove(position);
    Ok(())
}

/// Drops all but the built-in passes. Instances live on.
pub fn clear() {
    REGISTERED.lock().retain(|each| each.is_built_in());
}

/// In name order.
pub fn all() -> Vec<Arc<Registration>> {
    let mut all = REGISTERED.lock().clone();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}
