//! The attributes of a single operator.
//!
//! Header: acl/acl_op.h

use std::ffi::c_int;

use eager::aclop::{Attribute, Attributes};
use parking_lot::Mutex;
use runtime::table::Table;

use super::array::array;
use crate::prelude::*;

pub struct aclopAttr;

static ATTRIBUTES: Table<Mutex<Attributes>> = Table::new("aclopAttr", ACL_ERROR_INVALID_PARAM);

/// NULL stands for no attributes.
pub(super) fn copy_of(attr: *const aclopAttr) -> Result<Attributes> {
    if attr.is_null() { Ok(Attributes::default()) } else { Ok(ATTRIBUTES.get(attr)?.lock().clone()) }
}

fn set(call: &str, attr: *mut aclopAttr, name: In<c_char>, value: impl FnOnce() -> Result<Attribute>) -> aclError {
    boundary(call, || {
        let (attributes, name, value) = (ATTRIBUTES.get(attr)?, name.text("attrName")?.into_owned(), value()?);
        attributes.lock().0.insert(name, value);
        Ok(())
    })
}

/// The setters copy their values, and replace an earlier value of the same name.
#[unsafe(no_mangle)]
pub extern "C" fn aclopCreateAttr() -> *mut aclopAttr {
    boundary_or("aclopCreateAttr", std::ptr::null_mut(), || Ok(ATTRIBUTES.create(Mutex::default())))
}

/// NULL is harmless.
#[unsafe(no_mangle)]
pub extern "C" fn aclopDestroyAttr(attr: *const aclopAttr) {
    boundary("aclopDestroyAttr", || if attr.is_null() { Ok(()) } else { ATTRIBUTES.remove(attr).map(drop) });
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrBool(attr: *mut aclopAttr, attrName: In<c_char>, attrValue: u8) -> aclError {
    set("aclopSetAttrBool", attr, attrName, || Ok(Attribute::Bool(attrValue != 0)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrInt(attr: *mut aclopAttr, attrName: In<c_char>, attrValue: i64) -> aclError {
    set("aclopSetAttrInt", attr, attrName, || Ok(Attribute::Int(attrValue)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrFloat(attr: *mut aclopAttr, attrName: In<c_char>, attrValue: f32) -> aclError {
    set("aclopSetAttrFloat", attr, attrName, || Ok(Attribute::Float(attrValue)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrString(attr: *mut aclopAttr, attrName: In<c_char>, attrValue: In<c_char>) -> aclError {
    set("aclopSetAttrString", attr, attrName, || Ok(Attribute::Text(attrValue.text("attrValue")?.into_owned())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrDataType(
    attr: *mut aclopAttr,
    attrName: In<c_char>,
    attrValue: Enum<aclDataType>,
) -> aclError {
    set("aclopSetAttrDataType", attr, attrName, || Ok(Attribute::Int(attrValue.raw().into())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrListBool(
    attr: *mut aclopAttr,
    attrName: In<c_char>,
    numValues: c_int,
    values: In<u8>,
) -> aclError {
    set("aclopSetAttrListBool", attr, attrName, || {
        Ok(Attribute::Bools(array(&values, numValues, "values")?.iter().map(|&flag| flag != 0).collect()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrListInt(
    attr: *mut aclopAttr,
    attrName: In<c_char>,
    numValues: c_int,
    values: In<i64>,
) -> aclError {
    set("aclopSetAttrListInt", attr, attrName, || Ok(Attribute::Ints(array(&values, numValues, "values")?.to_vec())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrListFloat(
    attr: *mut aclopAttr,
    attrName: In<c_char>,
    numValues: c_int,
    values: In<f32>,
) -> aclError {
    set("aclopSetAttrListFloat", attr, attrName, || {
        Ok(Attribute::Floats(array(&values, numValues, "values")?.to_vec()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrListDataType(
    attr: *mut aclopAttr,
    attrName: In<c_char>,
    numValues: c_int,
    values: In<Enum<aclDataType>>,
) -> aclError {
    set("aclopSetAttrListDataType", attr, attrName, || {
        Ok(Attribute::Ints(array(&values, numValues, "values")?.iter().map(|dtype| dtype.raw().into()).collect()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrListString(
    attr: *mut aclopAttr,
    attrName: In<c_char>,
    numValues: c_int,
    values: Out<In<c_char>>,
) -> aclError {
    set("aclopSetAttrListString", attr, attrName, || {
        let values = values.as_input();
        let texts =
            array(&values, numValues, "values")?.iter().map(|text| Ok(text.text("an entry of values")?.into_owned()));
        texts.collect::<Result<_>>().map(Attribute::Texts)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclopSetAttrListListInt(
    attr: *mut aclopAttr,
    attrName: In<c_char>,
    numLists: c_int,
    numValues: In<c_int>,
    values: In<In<i64>>,
) -> aclError {
    set("aclopSetAttrListListInt", attr, attrName, || {
        let lists = array(&values, numLists, "values")?.iter().zip(array(&numValues, numLists, "numValues")?);
        let copies = lists.map(|(list, &len)| Ok(array(list, len, "an entry of values")?.to_vec()));
        copies.collect::<Result<_>>().map(Attribute::IntLists)
    })
}
