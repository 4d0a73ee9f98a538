//! Any bytes are refused, or give a description of a vendor's model whose inputs can be listed.
#![no_main]

use compiler::vendor::VendorModel;

const HEADER_BYTES: usize = 256;

/// The bytes as the graph of a sound file, since a mutation that changes a length breaks the header.
fn as_graph(graph: &[u8]) -> Vec<u8> {
    let table = [1, 0, 0, graph.len() as u32].map(u32::to_le_bytes).concat();
    let mut header = [0; HEADER_BYTES];
    header[..8].copy_from_slice(b"IMOD\0\x01\0\0");
    header[76..80].copy_from_slice(&((table.len() + graph.len()) as u32).to_le_bytes());
    [&header, &table[..], graph].concat()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for model in [data, &as_graph(data)].into_iter().flat_map(VendorModel::read) {
        let signature = &model.description.signature;
        for input in 0..signature.presented_inputs().len() {
            signature.stored_image_dims(input);
        }
    }
});
