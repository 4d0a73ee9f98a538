//! Any bytes are refused, or give a model that is planned or refused.
#![no_main]

use bytes::{Buf, Bytes};
use compiler::compiled::Tag;
use compiler::om::{Container, ExternalWeights, Section, write_sections};
use plan::{Program, Settings};

const HEADER_BYTES: usize = 256;
const ENTRY_BYTES: usize = 32;

/// The same sections under a sound header, since a fuzzer cannot guess checksums and a forger can compute them.
fn resealed(image: &[u8]) -> Option<Vec<u8>> {
    let tags = [Tag::DESCRIPTION, Tag::GRAPH, Tag::WEIGHT_TABLE, Tag::WEIGHTS];
    let mut sections = Vec::new();
    for (tag, entry) in tags.into_iter().zip(image.get(HEADER_BYTES..)?.chunks_exact(ENTRY_BYTES)) {
        let mut fields = &entry[size_of::<Tag>()..];
        let (start, length) = (fields.get_u64_le() as usize, fields.get_u64_le() as usize);
        sections.push(Section::new(tag, image.get(start..)?.get(..length)?));
    }
    let mut sealed = Vec::new();
    write_sections(&sections, &mut sealed).ok()?;
    Some(sealed)
}

fn plan(image: Vec<u8>) -> Option<()> {
    let model = Container::parse(Bytes::from(image)).ok()?.model(&ExternalWeights::default()).ok()?;
    let signature = &model.description.signature;
    let gear = signature.gears.as_ref().map_or(&[][..], |gears| &gears.list[gears.largest].values);
    let types = model.graph.with_variable_types(signature.input_types(gear)?);
    Program::new(model.graph, Settings::default()).ok()?.plan(&types).ok().map(drop)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    plan(data.to_vec());
    resealed(data).and_then(plan);
});
