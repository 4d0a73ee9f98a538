use bytes::Bytes;

use super::*;
use crate::signature::{Axis, Format, Port, Signature};
use ::graph::Attributes;
use ::graph::{Declared, Dim, Graph, Node, Subgraph, Tie, Value, Variable};
use tensor::{DType, Tensor};

/// A model that uses every field of the format.
fn sample() -> CompiledModel {
    let mut branch = Graph::default();
    branch.inputs = vec![branch.add_value(Value::default())];
    branch.outputs = branch.inputs.clone();

    let mut graph = Graph { name: "sample".into(), ..Graph::default() };
    let declared = Declared { dtype: DType::F32, dims: Some(vec![Dim::Open("n".into()), Dim::Fixed(0)]) };
    let input = graph.add_value(Value { name: "x".into(), declared: Some(declared), constant: None });
    let [state, output] = [(); 2].map(|()| graph.add_value(Value::default()));
    let weight = graph.add_constant("w", Tensor::new(&[2, 20], vec![1.5f32; 40]));
    graph.add_constant("same bytes", Tensor::vector(vec![1.5f32; 40]));
    graph.add_constant("empty", Tensor::vector(Vec::<i64>::new()));
    let scalars = Attributes::default().with("i", -1).with("f", 0.0f32).with("s", String::new());
    let lists = scalars.with("is", Vec::<i64>::new()).with("fs", vec![0.5f32]).with("ss", vec!["a".to_owned()]);
    graph.nodes.push(Node {
        name: "n".into(),
        domain: "d".into(),
        op_type: "Op".into(),
        opset: 3,
        inputs: vec![Some(input), None, Some(weight)],
        outputs: vec![None, Some(output)],
        attributes: lists.with("t", Tensor::vector(vec![1u8, 2, 3])),
        subgraphs: vec![Subgraph { role: "body".into(), graph: branch, captures: vec![state] }],
        origins: vec!["a".into()],
    });
    (graph.inputs, graph.outputs) = (vec![input, state], vec![output]);
    graph.variables.push(Variable { input: 1, initial: Tensor::vector(vec![2.0f64, 3.0]) });
    graph.ties.push(Tie { output: 0, input: 1 });

    let axes = Some(vec![Axis::OPEN, Axis::Fixed(0)]);
    let port = Port { name: "x".into(), tensor: "x".into(), dtype: DType::F32, format: Format::Nd, axes, bytes: 0 };
    let signature = Signature {
        inputs: vec![port.clone()],
        outputs: vec![port],
        ranged: true,
        outputs_proved: true,
        ..Signature::default()
    };
    CompiledModel {
        description: Description { name: "sample".into(), signature, ..Description::default() },
        graph,
        attachments: vec![Attachment { tag: Tag(*b"optional"), bytes: Bytes::from_static(b"extra") }],
    }
}

fn image_of(model: &CompiledModel) -> Vec<u8> {
    let mut image = Vec::new();
    model.write_to(&mut image).unwrap();
    image
}

fn read(image: &[u8]) -> Result<CompiledModel, OmError> {
    Container::parse(Bytes::copy_from_slice(image))?.model(&ExternalWeights::default())
}

#[test]
fn a_model_survives_each_placement() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sample.om");
    for placement in [WeightPlacement::Embedded, WeightPlacement::FilePerWeight, WeightPlacement::OneFile] {
        sample().save(&path, placement).unwrap();
        let container = Container::open(&path).unwrap();
        assert_eq!(container.model(&ExternalWeights::beside(&path)).unwrap(), sample());
        let alone = container.model(&ExternalWeights::default());
        assert_eq!(matches!(alone, Err(OmError::ExternalWeight { .. })), placement != WeightPlacement::Embedded);
    }
}

#[test]
fn equal_weights_are_stored_once_and_read_in_place() {
    let image = Bytes::from_owner(tensor::Block::copy_of(&image_of(&sample())).unwrap());
    let model = Container::parse(image.clone()).unwrap().model(&ExternalWeights::default()).unwrap();
    let [first, second] = [3, 4].map(|index| model.graph.values[index].constant.as_ref().unwrap().bytes().as_ptr());
    assert_eq!(first, second);
    assert!(image.as_ptr_range().contains(&first));
}

#[test]
fn every_changed_byte_is_noticed() {
    let mut image = image_of(&sample());
    for position in 0..image.len() {
        image[position] ^= 1;
        assert!(read(&image).is_err(), "byte {position}");
        image[position] ^= 1;
    }
}

#[test]
fn causes_are_told_apart() {
    let image = image_of(&sample());
    assert!(matches!(read(&image[..255]), Err(OmError::TooShort(255))));
    assert!(matches!(read(&image[..image.len() - 1]), Err(OmError::WrongLength { .. })));
    assert!(matches!(read(&[&image[..], &[0]].concat()), Err(OmError::WrongLength { .. })));
    assert!(matches!(read(&image[1..]), Err(OmError::Foreign(_))));

    let mut newer = sample();
    newer.attachments[0].tag = Tag(*b"Unknown ");
    assert!(matches!(read(&image_of(&newer)), Err(OmError::TooNew(_))));

    let mut bundle = Vec::new();
    write_sections(&[Section::new(Tag::MEMBER, &image)], &mut bundle).unwrap();
    assert!(matches!(read(&bundle), Err(OmError::Bundle)));
}
