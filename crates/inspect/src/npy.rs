//! NumPy's file of one array.

use std::io::{self, Write};

use bytes::Bytes;
use half::bf16;

use tensor::ensure;
use tensor::{DType, Dims, Error, Result, Tensor, TensorRef, TensorType};

const MAGIC: &[u8] = b"\x93NUMPY";
const HEADER_ALIGNMENT: usize = 64;
const CODES: [(DType, &str); 12] = [
    (DType::F16, "<f2"),
    (DType::F32, "<f4"),
    (DType::F64, "<f8"),
    (DType::I8, "|i1"),
    (DType::I16, "<i2"),
    (DType::I32, "<i4"),
    (DType::I64, "<i8"),
    (DType::U8, "|u1"),
    (DType::U16, "<u2"),
    (DType::U32, "<u4"),
    (DType::U64, "<u8"),
    (DType::Bool, "|b1"),
];

/// NumPy has no bfloat16, so that is written as float32, which holds it exactly.
pub fn write(tensor: TensorRef<'_>, out: &mut dyn Write) -> io::Result<()> {
    let Some((_, code)) = CODES.iter().find(|(dtype, _)| *dtype == tensor.dtype()) else {
        let widened = tensor.data::<bf16>().iter().map(|each| each.to_f32()).collect();
        return write(Tensor::new::<f32>(&tensor.ty.dims, widened).view(), out);
    };
    let shape: String = tensor.ty.dims.iter().map(|dim| format!("{dim},")).collect();
    let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The version and the header's length take two bytes each.
    let start = MAGIC.len() + 4;
    let length = (start + header.len() + 1).next_multiple_of(HEADER_ALIGNMENT) - start;
    let stored_length = u16::try_from(length).map_err(|_| io::Error::other("the tensor has too many axes"))?;
    out.write_all(&[MAGIC, &[1, 0], &stored_length.to_le_bytes()].concat())?;
    writeln!(out, "{header:0$}", length - 1)?;
    out.write_all(tensor.bytes)
}

/// `None` if the file is of another kind.
pub fn read(file: &Bytes) -> Result<Option<Tensor>> {
    let Some(rest) = file.strip_prefix(MAGIC) else { return Ok(None) };
    let malformed = || Error::invalid("the .npy header is malformed");
    let (length, rest) = match *rest {
        [1, _, low, high, ref rest @ ..] => (usize::from(u16::from_le_bytes([low, high])), rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        _ => return Err(malformed()),
    };
    let (header, data) = rest.split_at_checked(length).ok_or_else(malformed)?;
    let header = String::from_utf8_lossy(header).replace(' ', "");
    let field = |start: &str, end: char| Some(header.split_once(start)?.1.split_once(end)?.0);

    let code = field("'descr':'", '\'').ok_or_else(malformed)?;
    let (dtype, _) = CODES
        .into_iter()
        .find(|(_, known)| *known == code)
        .ok_or_else(|| Error::unsupported(format!("the .npy type '{code}' is not supported")))?;
    ensure!(
        header.contains("'fortran_order':False"),
        "the array is in Fortran order; save numpy.ascontiguousarray of it"
    );
    let dims = field("'shape':(", ')').ok_or_else(malformed)?.split_terminator(',');
    let dims = dims.map(|dim| dim.parse().map_err(|_| malformed())).collect::<Result<Dims>>()?;
    Tensor::from_bytes(TensorType { dtype, dims }, file.slice_ref(data)).map(Some)
}
