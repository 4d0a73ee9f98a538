//! The JSON that describes single operators, which `atc --singleop` reads and each .om file keeps.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tensor::{DType, Tensor};

use super::attributes::{Attribute, Attributes};
use super::node::{input_name, output_name};
use super::signature::{CHIP_FORMATS, Operand, PLAIN_FORMATS, Signature, UNDEFINED, UNKNOWN_DIM, UNKNOWN_RANK};

/// The part of a description that is wrong. atc has a code for each.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Json,
    Operator,
    Tensor,
    Range,
    AttributeName,
    AttributeValue,
}

pub struct DescriptionError {
    pub part: Part,
    pub message: String,
}

type Result<T> = std::result::Result<T, DescriptionError>;

impl Part {
    fn because(self, message: impl ToString) -> DescriptionError {
        DescriptionError { part: self, message: message.to_string() }
    }

    fn decode<T: DeserializeOwned>(self, value: &Value) -> Result<T> {
        T::deserialize(value).map_err(|error| self.because(error))
    }
}

impl DescriptionError {
    fn within(self, place: impl std::fmt::Display) -> Self {
        self.part.because(format!("{place}: {}", self.message))
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object with op, input_desc and output_desc")]
struct OperatorRecord {
    op: Option<String>,
    name: Option<String>,
    #[serde(default)]
    input_desc: Vec<Value>,
    #[serde(default)]
    output_desc: Vec<Value>,
    #[serde(default)]
    attr: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with type, format and shape")]
struct TensorRecord {
    r#type: String,
    format: String,
    #[serde(default)]
    shape: Vec<i64>,
    #[serde(default)]
    shape_range: Value,
    #[serde(default)]
    is_const: bool,
    #[serde(default)]
    const_value: Vec<Value>,
}

/// One element of the list.
pub struct Description {
    /// The name that its file is to have.
    pub name: Option<String>,
    pub signature: Signature,
}

impl Description {
    /// Keys that are not known are ignored.
    pub fn parse(element: &Value) -> Result<Self> {
        let record: OperatorRecord = Part::Json.decode(element)?;
        let op_type = record.op.filter(|op| !op.is_empty()).ok_or_else(|| Part::Operator.because("'op' is missing"))?;
        let side = |tensors: &[Value], name: fn(usize) -> _| {
            let named = |(index, tensor)| operand(tensor).map_err(|error| error.within(name(index)));
            tensors.iter().enumerate().map(named).collect::<Result<Vec<_>>>()
        };
        let (inputs, mut outputs) = (side(&record.input_desc, input_name)?, side(&record.output_desc, output_name)?);
        outputs.iter_mut().for_each(|output| output.contents = None);
        let attributes = Attributes(record.attr.iter().map(attribute).collect::<Result<_>>()?);
        let name = record.name.filter(|name| !name.is_empty());
        Ok(Self { name, signature: Signature { op_type, inputs, outputs, attributes } })
    }
}

fn data_type(name: &str) -> Option<DType> {
    let lower = name.to_lowercase();
    let name = match lower.strip_prefix("dt_").unwrap_or(&lower) {
        "half" | "fp16" => "float16",
        "float" | "fp32" => "float32",
        "double" => "float64",
        "bf16" => "bfloat16",
        other => other,
    };
    crate::promotion::ALL_TYPES.iter().copied().find(|dtype| dtype.name() == name)
}

fn operand(tensor: &Value) -> Result<Operand> {
    let record: TensorRecord = Part::Tensor.decode(tensor)?;
    let (type_name, format_name, dims) = (&record.r#type, record.format.to_uppercase(), record.shape);
    match (type_name.eq_ignore_ascii_case("UNDEFINED"), format_name == "RESERVED") {
        (true, true) => return Ok(Operand { data_type: UNDEFINED, format: UNDEFINED, ..Operand::default() }),
        (false, false) => {}
        _ => return Err(Part::Tensor.because("an absent input has both the type UNDEFINED and the format RESERVED")),
    }
    let unknown = |kind: &str, name: &str| Part::Tensor.because(format!("the {kind} '{name}' is not supported"));
    let data_type = data_type(type_name).ok_or_else(|| unknown("type", type_name))?.to_acl();
    let format = PLAIN_FORMATS.iter().chain(CHIP_FORMATS).find(|known| known.0 == format_name);
    let format = format.ok_or_else(|| unknown("format", &record.format))?.1;
    let ranges = Part::Range.decode::<Option<_>>(&record.shape_range).map_err(|error| error.within("shape_range"))?;
    let mut operand = Operand { data_type, format, dims, ranges: ranges.unwrap_or_default(), ..Operand::default() };
    operand.dtype().map_err(|error| Part::Tensor.because(error))?;
    check_shape(&operand)?;
    if record.is_const {
        operand.contents = Some(constant(&operand, &record.const_value).map_err(|error| error.within("const_value"))?);
    }
    Ok(operand)
}

fn check_shape(Operand { dims, ranges, .. }: &Operand) -> Result<()> {
    if dims[..] != [UNKNOWN_RANK] && dims.iter().any(|&dim| dim < UNKNOWN_DIM) {
        return Err(Part::Range.because(format!("the shape {dims:?} has a dim below -1")));
    }
    let unknown = dims.iter().filter(|&&dim| dim == UNKNOWN_DIM).count();
    if ![unknown, dims.len()].contains(&ranges.len()) {
        return Err(Part::Range.because(format!("shape_range must have one range for each -1 in {dims:?}")));
    }
    match ranges.iter().find(|&&[low, high]| low < 0 || high != -1 && high < low) {
        Some(range) => Err(Part::Range.because(format!("the range {range:?} must rise from 0 or more, or end in -1"))),
        None => Ok(()),
    }
}

fn constant(operand: &Operand, values: &[Value]) -> Result<Vec<u8>> {
    let ty = operand.ty().map_err(|error| Part::Tensor.because(error))?;
    if values.len() != ty.count() {
        return Err(Part::Tensor.because(format!("{ty} has {} elements, not {}", ty.count(), values.len())));
    }
    let misfit = |value: &Value| Part::Tensor.because(format!("{value} is not of the type {}", ty.dtype));
    if ty.dtype.is_float() {
        let numbers = values.iter().map(|value| value.as_f64().ok_or_else(|| misfit(value)));
        let mut numbers = numbers.collect::<Result<Vec<_>>>()?.into_iter();
        let tensor = Tensor::from_fn(ty, || numbers.next().unwrap_or_default());
        return Ok(tensor.map_err(|error| Part::Tensor.because(error))?.bytes().to_vec());
    }
    let (bits, is_signed) = (ty.dtype.bits(), matches!(ty.dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64));
    let allowed = if is_signed { -(1_i128 << (bits - 1))..1 << (bits - 1) } else { 0..1 << bits };
    let mut bytes = Vec::new();
    for value in values {
        let number = value.as_number().and_then(|number| number.as_i128()).or(value.as_bool().map(i128::from));
        let number = number.filter(|number| allowed.contains(number)).ok_or_else(|| misfit(value))?;
        bytes.extend(&number.to_le_bytes()[..ty.dtype.size()]);
    }
    Ok(bytes)
}

fn attribute(entry: &Value) -> Result<(String, Attribute)> {
    let name = entry["name"].as_str().filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| Part::AttributeName.because(format!("the attribute {entry} has no name")))?;
    let value = attribute_value(&entry["type"], &entry["value"]);
    Ok((name.to_owned(), value.map_err(|error| error.within(format_args!("the attribute '{name}'")))?))
}

fn attribute_value(kind: &Value, value: &Value) -> Result<Attribute> {
    let part = Part::AttributeValue;
    let type_number = |value: &Value| {
        let named = value.as_str().and_then(data_type).map(|dtype| dtype.to_acl().into());
        named.or(value.as_i64()).ok_or_else(|| part.because(format!("{value} is not a supported data type")))
    };
    match kind.as_str().unwrap_or_default().to_lowercase().as_str() {
        "bool" => part.decode(value).map(Attribute::Bool),
        "int" => part.decode(value).map(Attribute::Int),
        "float" => part.decode(value).map(Attribute::Float),
        "string" => part.decode(value).map(Attribute::Text),
        "data_type" => type_number(value).map(Attribute::Int),
        "list_bool" => part.decode(value).map(Attribute::Bools),
        "list_int" => part.decode(value).map(Attribute::Ints),
        "list_float" => part.decode(value).map(Attribute::Floats),
        "list_string" => part.decode(value).map(Attribute::Texts),
        "list_data_type" => {
            part.decode::<Vec<Value>>(value)?.iter().map(type_number).collect::<Result<_>>().map(Attribute::Ints)
        }
        "list_list_int" => part.decode(value).map(Attribute::IntLists),
        _ => Err(part.because(format!("its type is {kind}; use bool, int, float, string, data_type or a list_ form"))),
    }
}
