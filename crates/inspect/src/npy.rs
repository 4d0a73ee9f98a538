//! NumPy's file of one array.

use std::io::{self, Write};

use bytes::Bytes;
use half::bf16;
use npyz::{NpyHeader, Order, WriteOptions, WriterBuilder};

use tensor::ensure;
use tensor::{DType, Error, Result, Tensor, TensorRef, TensorType};

const MAGIC: &[u8] = b"\x93NUMPY";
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
    let dtype = npyz::DType::new_scalar(code.parse().map_err(io::Error::other)?);
    let shape: Vec<_> = tensor.ty.dims.iter().map(|&dim| dim as u64).collect();
    WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(out).write_header_only()?.write_all(tensor.bytes)
}

/// `None` if the file is of another kind.
pub fn read(file: &Bytes) -> Result<Option<Tensor>> {
    if !file.starts_with(MAGIC) {
        return Ok(None);
    }
    let malformed = || Error::invalid("the .npy header is malformed");
    let text = bounded_header(file).ok_or_else(malformed)?;
    let header = NpyHeader::from_reader(text).map_err(|_| malformed())?;
    let code = header.dtype().descr();
    let (dtype, _) = CODES
        .into_iter()
        .find(|(_, known)| *known == code.trim_matches('\''))
        .ok_or_else(|| Error::unsupported(format!("the .npy type {code} is not supported")))?;
    ensure!(header.order() == Order::C, "the array is in Fortran order; save numpy.ascontiguousarray of it");
    let dims = header.shape().iter().map(|&dim| dim as usize).collect();
    Tensor::from_bytes(TensorType { dtype, dims }, file.slice(text.len()..)).map(Some)
}

/// The header's bytes, if npyz can safely parse them. It allocates the stated length, takes exponential time over
/// nested brackets, and multiplies the dims unchecked.
fn bounded_header(file: &[u8]) -> Option<&[u8]> {
    const MOST_BRACKETS: usize = 6;
    let (start, len) = match file[MAGIC.len()..] {
        [1, _, low, high, ..] => (10, [low, high]),
        [_, _, low, high, 0, 0, ..] => (12, [low, high]),
        _ => return None,
    };
    let header = file.get(..start + usize::from(u16::from_le_bytes(len)))?;
    let text = str::from_utf8(&header[start..]).ok()?;
    let mut numbers = text.split(|each: char| !each.is_ascii_digit()).filter(|digits| !digits.is_empty());
    numbers.try_fold(1_u64, |product, digits| product.checked_mul(digits.parse::<u64>().ok()?.max(1)))?;
    (text.matches(['(', '[', '{']).count() <= MOST_BRACKETS).then_some(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(descr: &str, order: &str, shape: &str) -> Bytes {
        let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
        [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &[0; 8]].concat().into()
    }

    #[test]
    fn a_written_tensor_reads_back() {
        for dims in [&[][..], &[0], &[3], &[2, 1, 3]] {
            let values: Vec<_> = (0..dims.iter().product::<usize>()).map(|index| index as i16 - 2).collect();
            let mut bytes = Vec::new();
            write(Tensor::new::<i16>(dims, values.clone()).view(), &mut bytes).unwrap();
            let tensor = read(&bytes.into()).unwrap().unwrap();
            assert_eq!((&tensor.ty().dims[..], tensor.data::<i16>()), (dims, &values[..]));
        }
    }

    #[test]
    fn a_bad_file_gets_an_error_that_names_the_cause() {
        let good = file("'<f4'", "False", "(2,)");
        assert!(read(&good).unwrap().is_some() && read(&good.slice(1..)).unwrap().is_none());
        assert!((MAGIC.len()..good.len()).all(|len| read(&good.slice(..len)).is_err()));
        for (bad, cause) in [
            (file("'>f4'", "False", "(2,)"), "type '>f4' is not supported"),
            (file("[('a', '<f4')]", "False", "(2,)"), "is not supported"),
            (file("'<f4'", "True", "(2,)"), "Fortran order"),
            (file("'<f4'", "False", "(-2,)"), "malformed"),
            (file("'<f4'", "False", "(4294967296, 4294967296, 2)"), "malformed"),
            (file("'<f4'", "False", &"(".repeat(9000)), "malformed"),
            ([MAGIC, &[2, 0], &[0xff; 4]].concat().into(), "malformed"),
        ] {
            let error = read(&bad).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
