//! One operator's dump: a 64-bit length, a protobuf header, the inputs' bytes, then the outputs'.

use std::io::{self, Write};

use bytes::Bytes;
use prost::Message;

use tensor::ensure;
use tensor::{DType, Dims, Error, Result, Tensor, TensorRef, TensorType};

const VERSION: &str = "2.0";
const FORMAT_ND: i32 = 2;

#[derive(Message)]
struct Header {
    #[prost(string, tag = "1")]
    version: String,
    #[prost(uint64, tag = "2")]
    time: u64,
    #[prost(message, repeated, tag = "3")]
    outputs: Vec<Output>,
    #[prost(message, repeated, tag = "4")]
    inputs: Vec<Input>,
    #[prost(string, tag = "6")]
    name: String,
}

#[derive(Message)]
struct Shape {
    #[prost(uint64, repeated, tag = "1")]
    dims: Vec<u64>,
}

#[derive(Message)]
struct Input {
    #[prost(int32, tag = "1")]
    dtype: i32,
    #[prost(int32, tag = "2")]
    format: i32,
    #[prost(message, optional, tag = "3")]
    shape: Option<Shape>,
    #[prost(uint64, tag = "5")]
    size: u64,
}

#[derive(Message)]
struct Output {
    #[prost(int32, tag = "1")]
    dtype: i32,
    #[prost(int32, tag = "2")]
    format: i32,
    #[prost(message, optional, tag = "3")]
    shape: Option<Shape>,
    #[prost(uint64, tag = "6")]
    size: u64,
}

pub struct Contents {
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
}

/// `time` is in microseconds since 1970.
pub fn write(
    name: &str,
    time: u64,
    inputs: &[TensorRef<'_>],
    outputs: &[TensorRef<'_>],
    out: &mut dyn Write,
) -> io::Result<()> {
    let input = |view: &TensorRef<'_>| Input {
        dtype: view.dtype().to_vendor(),
        format: FORMAT_ND,
        shape: Some(Shape { dims: view.ty.dims.iter().map(|&dim| dim as u64).collect() }),
        size: view.bytes.len() as u64,
    };
    let output = |Input { dtype, format, shape, size }| Output { dtype, format, shape, size };
    let header = Header {
        version: VERSION.into(),
        time,
        outputs: outputs.iter().map(input).map(output).collect(),
        inputs: inputs.iter().map(input).collect(),
        name: name.into(),
    };
    out.write_all(&(header.encoded_len() as u64).to_le_bytes())?;
    out.write_all(&header.encode_to_vec())?;
    inputs.iter().chain(outputs).try_for_each(|view| out.write_all(view.bytes))
}

pub fn read(mut file: Bytes) -> Result<Contents> {
    let foreign = || Error::invalid("it is not an operator's dump");
    let length = u64::from_le_bytes(*file.first_chunk().ok_or_else(foreign)?);
    take(&mut file, size_of::<u64>() as u64)?;
    let header = Header::decode(take(&mut file, length).map_err(|_| foreign())?).map_err(|_| foreign())?;
    if header.version.is_empty() {
        return Err(foreign());
    }
    let mut tensor = |number: i32, shape: Option<Shape>, size: u64| {
        let dtype = DType::from_vendor(number)
            .ok_or_else(|| Error::unsupported(format!("data type {number} is not supported")))?;
        let dims: Dims = shape.unwrap_or_default().dims.into_iter().map(|dim| dim as usize).collect();
        Tensor::from_bytes(TensorType { dtype, dims }, take(&mut file, size)?)
    };
    let inputs =
        header.inputs.into_iter().map(|each| tensor(each.dtype, each.shape, each.size)).collect::<Result<_>>()?;
    let outputs =
        header.outputs.into_iter().map(|each| tensor(each.dtype, each.shape, each.size)).collect::<Result<_>>()?;
    Ok(Contents { inputs, outputs })
}

fn take(file: &mut Bytes, length: u64) -> Result<Bytes> {
    ensure!(
        length <= file.len() as u64,
        "it is cut short: {length} more bytes are needed, and {} are left",
        file.len()
    );
    Ok(file.split_to(length as usize))
}
