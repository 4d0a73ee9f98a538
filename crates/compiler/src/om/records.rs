//! The protobuf messages of an .om. Field numbers are the format: add new ones, and never reuse one.

use prost::{Message, Oneof};

#[derive(Message)]
pub struct WeightTable {
    #[prost(message, repeated, tag = "1")]
    pub weights: Vec<WeightRecord>,
}

#[derive(Message)]
pub struct WeightRecord {
    /// Element types are ONNX's numbers throughout.
    #[prost(int32, tag = "1")]
    pub dtype: i32,
    /// A bare name in the folder of external weights, or empty for the file's own weights section.
    #[prost(string, tag = "2")]
    pub file: String,
    #[prost(uint64, tag = "3")]
    pub offset: u64,
    #[prost(uint64, tag = "4")]
    pub length: u64,
    /// XXH3-128, little-endian.
    #[prost(bytes = "vec", tag = "5")]
    pub digest: Vec<u8>,
}

#[derive(Message)]
pub struct TensorRecord {
    /// A position in the weight table.
    #[prost(uint64, tag = "1")]
    pub weight: u64,
    #[prost(uint64, repeated, tag = "2")]
    pub dims: Vec<u64>,
}

#[derive(Message)]
pub struct GraphRecord {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub values: Vec<ValueRecord>,
    #[prost(message, repeated, tag = "3")]
    pub nodes: Vec<NodeRecord>,
    #[prost(uint64, repeated, tag = "4")]
    pub inputs: Vec<u64>,
    #[prost(uint64, repeated, tag = "5")]
    pub outputs: Vec<u64>,
    /// The first values of the variables, which are the last inputs.
    #[prost(message, repeated, tag = "6")]
    pub variables: Vec<TensorRecord>,
    #[prost(message, repeated, tag = "7")]
    pub ties: Vec<TieRecord>,
}

#[derive(Message)]
pub struct TieRecord {
    #[prost(uint64, tag = "1")]
    pub output: u64,
    #[prost(uint64, tag = "2")]
    pub input: u64,
}

#[derive(Message)]
pub struct ValueRecord {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int32, optional, tag = "2")]
    pub dtype: Option<i32>,
    #[prost(message, optional, tag = "3")]
    pub shape: Option<ShapeRecord>,
    #[prost(message, optional, tag = "4")]
    pub constant: Option<TensorRecord>,
}

#[derive(Message)]
pub struct ShapeRecord {
    #[prost(message, repeated, tag = "1")]
    pub dims: Vec<DimRecord>,
}

#[derive(Message)]
pub struct DimRecord {
    #[prost(uint64, optional, tag = "1")]
    pub size: Option<u64>,
    #[prost(string, tag = "2")]
    pub symbol: String,
}

#[derive(Message)]
pub struct NodeRecord {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub domain: String,
    #[prost(string, tag = "3")]
    pub op_type: String,
    #[prost(int64, tag = "4")]
    pub opset: i64,
    /// Positions among the graph's values; -1 is an operand that was left out.
    #[prost(sint64, repeated, tag = "5")]
    pub inputs: Vec<i64>,
    #[prost(sint64, repeated, tag = "6")]
    pub outputs: Vec<i64>,
    #[prost(message, repeated, tag = "7")]
    pub attributes: Vec<AttributeRecord>,
    #[prost(message, repeated, tag = "8")]
    pub subgraphs: Vec<SubgraphRecord>,
    #[prost(string, repeated, tag = "9")]
    pub origins: Vec<String>,
}

#[derive(Message)]
pub struct SubgraphRecord {
    #[prost(string, tag = "1")]
    pub role: String,
    #[prost(message, required, tag = "2")]
    pub graph: GraphRecord,
    #[prost(uint64, repeated, tag = "3")]
    pub captures: Vec<u64>,
}

#[derive(Message)]
pub struct AttributeRecord {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(oneof = "AttributeValue", tags = "2, 3, 4, 5, 6, 7, 8")]
    pub value: Option<AttributeValue>,
}

#[derive(Oneof)]
pub enum AttributeValue {
    #[prost(sint64, tag = "2")]
    Int(i64),
    #[prost(float, tag = "3")]
    Float(f32),
    #[prost(string, tag = "4")]
    Text(String),
    #[prost(message, tag = "5")]
    Tensor(TensorRecord),
    #[prost(message, tag = "6")]
    Ints(IntList),
    #[prost(message, tag = "7")]
    Floats(FloatList),
    #[prost(message, tag = "8")]
    Texts(TextList),
}

#[derive(Message)]
pub struct IntList {
    #[prost(sint64, repeated, tag = "1")]
    pub items: Vec<i64>,
}

#[derive(Message)]
pub struct FloatList {
    #[prost(float, repeated, tag = "1")]
    pub items: Vec<f32>,
}

#[derive(Message)]
pub struct TextList {
    #[prost(string, repeated, tag = "1")]
    pub items: Vec<String>,
}
