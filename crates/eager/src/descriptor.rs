//! The host's descriptions of tensors and scalars. They never change, so an executor shares them instead of copying.

use error::{ACLNN_ERR_PARAM_INVALID, Error, Result, require};
use runtime::memory::Range;
use runtime::table::Table;
use tensor::{DType, Dims, Footprint, Layout};

pub static TENSORS: Table<TensorDescriptor> = Table::new("aclTensor", ACLNN_ERR_PARAM_INVALID);
pub static SCALARS: Table<ScalarDescriptor> = Table::new("aclScalar", ACLNN_ERR_PARAM_INVALID);

/// A descriptor can be made for any type and format. The text says why operators refuse it, as in "is DT_INT4".
type Supported<T> = std::result::Result<T, String>;

pub struct TensorDescriptor {
    pub(crate) dtype: Supported<DType>,
    /// Counted from the first element, so its offset is 0. No stride is negative.
    pub(crate) layout: Layout,
    /// From the first element to the last. The address is 0 if the data pointer is NULL or there are no elements.
    pub(crate) bytes: Range,
}

impl TensorDescriptor {
    /// `strides` and `offset` count elements. Without strides, the tensor is row-major.
    pub fn new(
        dtype: Supported<DType>,
        dims: &[i64],
        strides: Option<&[i64]>,
        offset: i64,
        data: usize,
    ) -> Result<Self> {
        require!(dims.iter().all(|&dim| dim >= 0), ACLNN_ERR_PARAM_INVALID, "viewDims {dims:?} has a negative entry");
        require!(offset >= 0, ACLNN_ERR_PARAM_INVALID, "offset {offset} is negative");
        let mut layout = Layout::row_major(&dims.iter().map(|&dim| dim as usize).collect::<Dims>());
        // The stride of an axis of length 1 means nothing, and some clients leave it uninitialised.
        let given = strides.filter(|_| !dims.contains(&0)).unwrap_or_default();
        for (axis, &stride) in given.iter().enumerate().filter(|&(axis, _)| dims[axis] > 1) {
            require!(stride >= 0, ACLNN_ERR_PARAM_INVALID, "stride {given:?} has a negative entry");
            layout.strides[axis] = stride as isize;
        }
        let width = dtype.as_ref().map_or(1, |dtype| dtype.size());
        let bytes = span(&layout, width, offset as usize, data).ok_or_else(|| {
            let cause = format!("dims {dims:?}, strides {:?} and offset {offset} fit in no memory", layout.strides);
            Error::new(ACLNN_ERR_PARAM_INVALID, cause)
        })?;
        Ok(Self { dtype, layout, bytes })
    }

    pub(crate) fn footprint(&self, dtype: DType) -> Footprint {
        Footprint::new(self.bytes.address, dtype.size(), &self.layout)
    }
}

fn span(layout: &Layout, width: usize, offset: usize, data: usize) -> Option<Range> {
    let len = layout.extent()?.len().checked_mul(width)?;
    let address = if data == 0 || len == 0 { 0 } else { offset.checked_mul(width)?.checked_add(data)? };
    isize::try_from(address.checked_add(len)?).is_ok().then(|| Range::new(address, len))
}

pub struct ScalarDescriptor(pub Supported<(DType, ops::Scalar)>);
