//! Lists whose length comes from a tensor, so that a lack of memory is an error and never an abort.

use super::{Error, Result};

/// Makes room for `additional` more items.
pub fn try_reserve<T>(list: &mut Vec<T>, additional: usize) -> Result<()> {
    let bytes = list.len().saturating_add(additional).saturating_mul(size_of::<T>());
    list.try_reserve(additional).map_err(|_| Error::out_of_memory(bytes))
}

pub fn try_collect<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let (mut list, (least, most)) = (Vec::new(), items.size_hint());
    try_reserve(&mut list, least)?;
    if most == Some(least) {
        list.extend(items);
        return Ok(list);
    }
    for item in items {
        try_reserve(&mut list, 1)?;
        list.push(item);
    }
    Ok(list)
}
