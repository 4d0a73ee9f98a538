//! prost, with strings that need not be UTF-8. ONNX Runtime takes any bytes in a name, and exporters write GBK.

pub use prost::*;

pub mod encoding {
    pub use prost::encoding::*;

    pub mod string {
        use bytes::Buf;
        use prost::DecodeError;
        pub use prost::encoding::string::{encode, encode_repeated, encoded_len, encoded_len_repeated};
        use prost::encoding::{DecodeContext, WireType};

        use sys::encoding::decode_name;

        pub fn merge(
            wire_type: WireType,
            value: &mut String,
            buffer: &mut impl Buf,
            context: DecodeContext,
        ) -> Result<(), DecodeError> {
            let mut raw = bytes::Bytes::new();
            prost::encoding::bytes::merge(wire_type, &mut raw, buffer, context)?;
            *value = decode_name(&raw);
            Ok(())
        }

        pub fn merge_repeated(
            wire_type: WireType,
            values: &mut Vec<String>,
            buffer: &mut impl Buf,
            context: DecodeContext,
        ) -> Result<(), DecodeError> {
            let mut value = String::new();
            merge(wire_type, &mut value, buffer, context).map(|()| values.push(value))
        }
    }
}
