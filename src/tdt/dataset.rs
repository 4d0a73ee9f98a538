//! The datasets that channels carry, and their items.
//!
//! Header: acl/acl_tdt.h

use parking_lot::Mutex;

use crate::prelude::*;
use runtime::memory::{Place, Range};
use runtime::table::Table;
use sys::pages::Pages;

const MAX_RANK: usize = 128;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum acltdtTensorType {
    ACL_TENSOR_DATA_UNDEFINED = -1,
    ACL_TENSOR_DATA_TENSOR = 0,
    ACL_TENSOR_DATA_END_OF_SEQUENCE = 1,
    ACL_TENSOR_DATA_ABNORMAL = 2,
    ACL_TENSOR_DATA_SLICE_TENSOR = 3,
    ACL_TENSOR_DATA_END_TENSOR = 4,
}

pub struct acltdtDataItem;
pub struct acltdtDataset;

pub(super) struct Item {
    pub kind: acltdtTensorType,
    pub dims: Vec<i64>,
    pub data_type: Enum<aclDataType>,
    pub data: Range,
    /// The payload of an item that has been sent. Its dataset owns such an item.
    pub copy: Option<Pages>,
}

#[derive(Default)]
pub(super) struct Dataset {
    pub items: Vec<usize>,
    pub is_received: bool,
}

pub(super) static ITEMS: Table<Item> = Table::new("dataItem", ACL_ERROR_INVALID_PARAM);
pub(super) static DATASETS: Table<Mutex<Dataset>> = Table::new("dataset", ACL_ERROR_INVALID_PARAM);

impl Drop for Dataset {
    fn drop(&mut self) {
        if self.is_received {
            self.items.iter().for_each(|&item| drop(ITEMS.remove(item)));
        }
    }
}

fn undefined_type() -> Enum<aclDataType> {
    Enum::from_raw(aclDataType::ACL_DT_UNDEFINED as i32)
}

fn check_dims(is_null: bool, count: usize) -> Result<()> {
    require!(is_null == (count == 0), ACL_ERROR_INVALID_PARAM, "dims must be NULL exactly when dimNum is 0");
    Ok(())
}

/// Copies the dims and borrows the data. An item that is not a tensor has neither.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateDataItem(
    tdtType: Enum<acltdtTensorType>,
    dims: In<i64>,
    dimNum: usize,
    dataType: Enum<aclDataType>,
    data: *mut c_void,
    size: usize,
) -> *mut acltdtDataItem {
    boundary_or("acltdtCreateDataItem", std::ptr::null_mut(), || {
        check_dims(dims.is_null(), dimNum)?;
        require!(dimNum <= MAX_RANK, ACL_ERROR_INVALID_PARAM, "dimNum {dimNum} exceeds {MAX_RANK}");
        let kind = tdtType.get("tdtType")?;
        let is_tensor = kind == acltdtTensorType::ACL_TENSOR_DATA_TENSOR;
        require!(is_tensor || dimNum == 0, ACL_ERROR_INVALID_PARAM, "an item of type {kind:?} has no dims");
        let (data_type, data) =
            if is_tensor { (dataType, Range::new(data as usize, size)) } else { (undefined_type(), Range::default()) };
        Ok(ITEMS.create(Item { kind, dims: dims.slice(dimNum, "dims")?.to_vec(), data_type, data, copy: None }))
    })
}

/// Leaves the data alone. A received item goes with its dataset, and is refused.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtDestroyDataItem(dataItem: *mut acltdtDataItem) -> aclError {
    boundary("acltdtDestroyDataItem", || {
        require!(ITEMS.get(dataItem)?.copy.is_none(), ACL_ERROR_INVALID_PARAM, "a received item goes with its dataset");
        ITEMS.remove(dataItem).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetTensorTypeFromItem(dataItem: *const acltdtDataItem) -> acltdtTensorType {
    boundary_or("acltdtGetTensorTypeFromItem", acltdtTensorType::ACL_TENSOR_DATA_UNDEFINED, || {
        Ok(ITEMS.get(dataItem)?.kind)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetDataTypeFromItem(dataItem: *const acltdtDataItem) -> Enum<aclDataType> {
    boundary_or("acltdtGetDataTypeFromItem", undefined_type(), || Ok(ITEMS.get(dataItem)?.data_type))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetDataAddrFromItem(dataItem: *const acltdtDataItem) -> *mut c_void {
    boundary_or("acltdtGetDataAddrFromItem", 0, || Ok(ITEMS.get(dataItem)?.data.address)) as *mut c_void
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetDataSizeFromItem(dataItem: *const acltdtDataItem) -> usize {
    boundary_or("acltdtGetDataSizeFromItem", 0, || Ok(ITEMS.get(dataItem)?.data.len))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetDimNumFromItem(dataItem: *const acltdtDataItem) -> usize {
    boundary_or("acltdtGetDimNumFromItem", 0, || Ok(ITEMS.get(dataItem)?.dims.len()))
}

/// `dimNum` is the room in `dims`.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetDimsFromItem(dataItem: *const acltdtDataItem, dims: Out<i64>, dimNum: usize) -> aclError {
    boundary("acltdtGetDimsFromItem", || {
        let (item, target) = (ITEMS.get(dataItem)?, dims.optional());
        check_dims(target.is_none(), dimNum)?;
        require!(
            dimNum >= item.dims.len(),
            ACL_ERROR_INVALID_PARAM,
            "dimNum {dimNum} is below the rank {}",
            item.dims.len()
        );
        target.inspect(|target| target.write_all(&item.dims));
        Ok(())
    })
}

/// Both results are 0, since no tensor is sent in slices.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetSliceInfoFromItem(
    dataItem: *const acltdtDataItem,
    sliceNum: Out<usize>,
    sliceId: Out<usize>,
) -> aclError {
    boundary("acltdtGetSliceInfoFromItem", || {
        ITEMS.get(dataItem)?;
        sliceNum.set("sliceNum", || Ok(0))?;
        sliceId.set("sliceId", || Ok(0))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateDataset() -> *mut acltdtDataset {
    boundary_or("acltdtCreateDataset", std::ptr::null_mut(), || Ok(DATASETS.create(Mutex::default())))
}

/// Frees the items that it received, but not those that were added.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtDestroyDataset(dataset: *mut acltdtDataset) -> aclError {
    boundary("acltdtDestroyDataset", || DATASETS.remove(dataset).map(drop))
}

/// Borrows the item. A dataset's payloads are all in host memory, or all in device memory.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtAddDataItem(dataset: *mut acltdtDataset, dataItem: *mut acltdtDataItem) -> aclError {
    let is_on_device = |item: &Item| (item.data.address != 0).then(|| Place::of(item.data.address).is_device());
    boundary("acltdtAddDataItem", || {
        let (dataset, item) = (DATASETS.get(dataset)?, ITEMS.get(dataItem)?);
        let mut dataset = dataset.lock();
        require!(!dataset.is_received, ACL_ERROR_FEATURE_UNSUPPORTED, "the dataset has been received into");
        if let Some(new) = is_on_device(&item) {
            let earlier = dataset.items.iter().rev().find_map(|&earlier| is_on_device(&*ITEMS.find(earlier)?));
            require!(earlier != Some(!new), ACL_ERROR_INVALID_PARAM, "a dataset cannot mix host and device payloads");
        }
        dataset.items.push(dataItem.addr());
        Ok(())
    })
}

/// Borrowed, or NULL past the end.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetDataItem(dataset: *const acltdtDataset, index: usize) -> *mut acltdtDataItem {
    let missing = || Error::invalid_param(format!("index {index} is past the end of the dataset"));
    boundary_or("acltdtGetDataItem", 0, || DATASETS.get(dataset)?.lock().items.get(index).copied().ok_or_else(missing))
        as *mut acltdtDataItem
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetDatasetSize(dataset: *const acltdtDataset) -> usize {
    boundary_or("acltdtGetDatasetSize", 0, || Ok(DATASETS.get(dataset)?.lock().items.len()))
}

/// Empty, since only a graph on the device names a dataset.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetDatasetName(dataset: *const acltdtDataset) -> *const c_char {
    boundary_or("acltdtGetDatasetName", std::ptr::null(), || DATASETS.get(dataset).map(|_| c"".as_ptr()))
}
