//! Products in groups, as the experts of a language model use them.

use ops::{GateFunction, Gating, GroupList, GroupWeights, Value};
use runtime::kernel::call::Engine;
use tensor::{DType, Error, Result, Tensor, ensure};

use super::activation::FAST_GELU_SLOPE;
use super::fused::{INDEX_TYPES, named, numbered};
use super::quantization::{assign_dynamic, by_row, rows_of};
use super::quantized_products::{
    INTEGER_INPUTS, Rescaling, SCALE_TYPES, assign_rescaled, integer_input, integer_weights,
};
use crate::call::{Call, Input, InputList, Ints, Output, OutputList, Text, about};
use crate::promotion::CUBE_TYPES;

/// The weights of all groups, with their parameters. Each list has one tensor for each group, or one for all.
#[derive(Clone, Copy, Default)]
struct Layer<'a> {
    weight: InputList<'a>,
    bias: InputList<'a>,
    /// The scale and the offset of sums of integers.
    dequant: [InputList<'a>; 2],
    /// The scale and the offset of integer weights that multiply floats.
    antiquant: [InputList<'a>; 2],
    token_scale: InputList<'a>,
}

/// The parameters of `count` groups as `[count, blocks, columns]`, where the columns may be 1.
fn stacked(b: &mut Call, list: InputList, allowed: &[DType], count: usize, columns: usize) -> Result<Option<Input>> {
    let Some(first) = b.given(list.first().copied(), allowed)? else { return Ok(None) };
    let each = b.ty(first.value).count().saturating_mul(list.len()) / count.max(1);
    let (width, own) = (if each == 1 { 1 } else { columns.max(1) }, count / list.len());
    let parts = list.iter().map(|&part| b.reshaped(part, &[own, each / width, width])).collect::<Result<Vec<_>>>()?;
    let value = if let [only] = parts[..] {
        only
    } else {
        ops::concat(b, &parts, 0).map_err(|error| error.within(first.name))?
    };
    Ok(Some(Input { value, ..first }))
}

/// The groups that end at these rows.
fn fixed_groups(b: &mut Call, list: &[i64], has_sizes: bool) -> GroupList {
    GroupList { list: b.constant(Tensor::vector(list.to_vec())), has_sizes }
}

fn listed_groups(b: &Call, list: Input, kind: i64) -> Result<GroupList> {
    b.expect_type(list, INDEX_TYPES)?;
    Ok(GroupList { list: list.value, has_sizes: numbered("groupListType", kind, &[false, true])? })
}

impl<'a> Layer<'a> {
    /// The layer of one group, if each list has a tensor for each of `count` groups.
    fn part(self, group: usize, count: usize) -> Result<Self> {
        let Self { weight, bias, dequant: [scale, offset], antiquant: [weight_scale, weight_offset], token_scale } =
            self;
        let lists = [weight, bias, scale, offset, weight_scale, weight_offset, token_scale];
        ensure!(
            lists.iter().all(|list| [0, count].contains(&list.len())),
            "each list must be as long as x, which has {count} tensors"
        );
        let [weight, bias, scale, offset, weight_scale, weight_offset, token_scale] =
            lists.map(|list| list.get(group..=group).unwrap_or_default());
        Ok(Self { weight, bias, dequant: [scale, offset], antiquant: [weight_scale, weight_offset], token_scale })
    }

    /// The float32 result for the rows of `x`, which are one group unless `groups` says otherwise.
    fn apply(self, b: &mut Call, x: Input, groups: Option<GroupList>) -> Result<Value> {
        b.engine = Engine::Cube;
        ensure!(
            !self.weight.is_empty() && b.rank(x.value) >= 2,
            "weight must hold a tensor, and {} must have at least 2 dims",
            x.name
        );
        let is_integer = b.expect_type(x, &[CUBE_TYPES, INTEGER_INPUTS].concat())?.is_integer();
        let x = if is_integer { integer_input(b, x)? } else { x };
        let (mut dims, axis) = (b.ty(x.value).dims.clone(), b.rank(x.value) - 1);
        let rows = dims[..axis].iter().fold(1usize, |rows, &dim| rows.saturating_mul(dim));
        let groups = groups.unwrap_or_else(|| fixed_groups(b, &[rows as i64], false));
        let mut stacks = Vec::new();
        for &weight in self.weight {
            let is_float = b.dtype(weight.value).is_float();
            let weight =
                if is_float { b.expect_type(weight, CUBE_TYPES).map(|_| weight)? } else { integer_weights(b, weight)? };
            stacks.push(if b.rank(weight.value) == 2 { ops::unsqueeze(b, weight.value, 0)? } else { weight.value });
        }
        let (count, [_, _, columns]) =
            (groups.count(b)?, b.dims_at_rank(Input { value: stacks[0], ..self.weight[0] })?);
        let mut parameter = |list: InputList, allowed: &[DType]| stacked(b, list, allowed, count, columns);
        let [scale, offset] = self.antiquant.map(|list| parameter(list, CUBE_TYPES).map(|it| it.map(|it| it.value)));
        let mut weights = GroupWeights { stacks: &stacks, scale: scale?, offset: offset? };
        let lists = [
            (self.bias, &[CUBE_TYPES, &[DType::I32]].concat()[..]),
            (self.dequant[0], SCALE_TYPES),
            (self.dequant[1], CUBE_TYPES),
        ]
        .map(|(list, allowed)| parameter(list, allowed));
        let mut by_row = [None; 3];
        for (spread, given) in by_row.iter_mut().zip(lists) {
            let Some(given) = given? else { continue };
            if b.dims(given.value)[1] != 1 {
                return Err(Error::unsupported(format!(
                    "{} has several rows for each group, which softacl lacks",
                    given.name
                )));
            }
            let matrix = ops::squeeze(b, given.value, 1)?;
            *spread = Some(Input { value: groups.spread(b, matrix, rows)?, ..given });
        }
        let mut left = b.reshaped(x, &[rows, dims[axis]])?;
        if is_integer {
            // With an offset, the kernel does not round its left operand, so sums of integers stay exact.
            left = ops::cast(b, left, DType::F32)?;
            (weights.scale, weights.offset) = (Some(b.scalar(left, 1.0)?), Some(b.scalar(left, 0.0)?));
        }
        let sums = ops::matmul_by_rows(b, left, weights, groups).map_err(about(x, self.weight[0]))?;
        let [bias, scale, offset] = by_row;
        let result =
            Rescaling { bias, scale, offset, token_scale: self.token_scale.first().copied() }.apply(b, sums)?;
        dims[axis] = columns;
        ops::reshape(b, result, &dims)
    }
}

type Activation = fn(&mut Call, Value) -> Result<Value>;

const IDENTITY: Activation = |_, x| Ok(x);
const RELU: Activation = |b, x| ops::relu(b, x);
const GELU: Activation = |b, x| ops::gelu(b, x, true);
const ERF_GELU: Activation = |b, x| ops::gelu(b, x, false);
const FAST_GELU: Activation = |b, x| ops::swish(b, x, FAST_GELU_SLOPE);
const SILU: Activation = |b, x| ops::swish(b, x, 1.0);
const SWIGLU: Activation = |b, x| gated(b, x, GateFunction::Silu);

fn gated(b: &mut Call, x: Value, function: GateFunction) -> Result<Value> {
    let gating = Gating { function, axis: b.rank(x) - 1, activates_first: true };
    ops::gated_unit(b, x, gating, DType::F32)
}

/// Stores the results of all groups. They are joined for one output, and one result is cut by rows for several.
fn multiply(
    b: &mut Call,
    x: InputList,
    layer: Layer,
    groups: Option<GroupList>,
    activate: Activation,
    out: OutputList,
) -> Result<()> {
    ensure!(!x.is_empty() && !out.is_empty(), "x and the result must each hold a tensor");
    let mut results = match x {
        [only] => vec![layer.apply(b, *only, groups)?],
        _ => (0..x.len()).map(|group| layer.part(group, x.len())?.apply(b, x[group], None)).collect::<Result<_>>()?,
    };
    if results.len() != out.len() {
        let lens: Vec<_> = out.iter().map(|out| b.dims(out.as_input().value).first().copied().unwrap_or(1)).collect();
        let joined = ops::concat(b, &results, 0)?;
        results = ops::split(b, joined, 0, &lens).map_err(|error| error.within("the result"))?;
    }
    for (out, result) in out.iter().zip(results) {
        let result = activate(b, result)?;
        assign_rescaled(b, *out, result)?;
    }
    Ok(())
}

/// Multiplies each group of rows by its own weight. `groupList` holds running ends. Rows in no group are unspecified.
///
/// Header: aclnnop/aclnn_grouped_matmul.h
pub fn aclnnGroupedMatmul(
    b: &mut Call,
    x: InputList,
    weight: InputList,
    bias: InputList,
    scale: InputList,
    offset: InputList,
    antiquantScale: InputList,
    antiquantOffset: InputList,
    groupList: Ints,
    splitItem: i64,
    out: OutputList,
) -> Result<()> {
    numbered("splitItem", splitItem, &[(); 4])?;
    let layer = Layer {
        weight,
        bias,
        dequant: [scale, offset],
        antiquant: [antiquantScale, antiquantOffset],
        token_scale: &[],
    };
    let groups = (!groupList.is_empty()).then(|| fixed_groups(b, groupList, false));
    multiply(b, x, layer, groups, IDENTITY, out)
}

/// `aclnnGroupedMatmul` with `groupList` on the device. A `groupType` of 2 splits the inner dim. Integers are summed in
/// float32, which is exact up to 2^24. The activation tensors are not supported.
///
/// Header: aclnnop/aclnn_grouped_matmul_v4.h
pub fn aclnnGroupedMatmulV4(
    b: &mut Call,
    x: InputList,
    weight: InputList,
    bias: InputList,
    scale: InputList,
    offset: InputList,
    antiquantScale: InputList,
    antiquantOffset: InputList,
    perTokenScale: InputList,
    groupList: Option<Input>,
    activationInput: InputList,
    activationQuantScale: InputList,
    activationQuantOffset: InputList,
    splitItem: i64,
    groupType: i64,
    groupListType: i64,
    actType: i64,
    result: OutputList,
    _actOut: OutputList,
    _dynamicQuantScaleOut: OutputList,
) -> Result<()> {
    b.refuse_given(&[activationInput, activationQuantScale, activationQuantOffset].map(|list| list.first().copied()))?;
    numbered("splitItem", splitItem, &[(); 4])?;
    let activate = numbered("actType", actType, &[IDENTITY, RELU, GELU, ERF_GELU, FAST_GELU, SILU])?;
    let groups = b.given(groupList, INDEX_TYPES)?.map(|list| listed_groups(b, list, groupListType)).transpose()?;
    if let (2, &[x], &[weight], Some(groups), &[out]) = (groupType, x, weight, groups, result) {
        b.refuse_given(&[bias, scale, antiquantScale].map(|list| list.first().copied()))?;
        let products = by_depth(b, x, weight, groups).and_then(|products| activate(b, products))?;
        return out.assign_reshaped(b, products);
    }
    ensure!(
        matches!(groupType, -1 | 0) || groupType == 2 && x.len() > 1,
        "groupType is {groupType}, but it must be -1, 0, or 2 with a groupList and single tensors"
    );
    let layer = Layer {
        weight,
        bias,
        dequant: [scale, offset],
        antiquant: [antiquantScale, antiquantOffset],
        token_scale: perTokenScale,
    };
    multiply(b, x, layer, groups.filter(|_| groupType == 0), activate, result)
}

/// `aclnnGroupedMatmulV4`. The weights must be strided, as `aclnnNpuFormatCast` leaves them.
///
/// Header: aclnnop/aclnn_grouped_matmul_weight_nz.h
pub fn aclnnGroupedMatmulWeightNz(
    b: &mut Call,
    x: InputList,
    weight: InputList,
    bias: InputList,
    scale: InputList,
    offset: InputList,
    antiquantScale: InputList,
    antiquantOffset: InputList,
    perTokenScale: InputList,
    groupList: Option<Input>,
    activationInput: InputList,
    activationQuantScale: InputList,
    activationQuantOffset: InputList,
    splitItem: i64,
    groupType: i64,
    groupListType: i64,
    actType: i64,
    _tuningConfig: Ints,
    _quantPerGroupSize: i64,
    result: OutputList,
    actOut: OutputList,
    dynamicQuantScaleOut: OutputList,
) -> Result<()> {
    aclnnGroupedMatmulV4(
        b,
        x,
        weight,
        bias,
        scale,
        offset,
        antiquantScale,
        antiquantOffset,
        perTokenScale,
        groupList,
        activationInput,
        activationQuantScale,
        activationQuantOffset,
        splitItem,
        groupType,
        groupListType,
        actType,
        result,
        actOut,
        dynamicQuantScaleOut,
    )
}

fn by_depth(b: &mut Call, x: Input, weight: Input, groups: GroupList) -> Result<Value> {
    b.expect_cube_types(&[x, weight])?;
    b.engine = Engine::Cube;
    ops::matmul_by_depth(b, x.value, weight.value, groups).map_err(about(x, weight))
}

/// Adds the product over each group of the inner dim to that group's matrix in `selfRef`. `groupList` holds running ends.
///
/// Header: aclnnop/aclnn_grouped_matmul_add.h
pub fn aclnnGroupedMatmulAdd(
    b: &mut Call,
    x: Input,
    weight: Input,
    groupList: Input,
    selfRef: Output,
    transposeX: bool,
    transposeWeight: bool,
    groupType: i64,
) -> Result<()> {
    ensure!(groupType == 2, "groupType is {groupType}, but it must be 2");
    b.expect_type(selfRef.as_input(), &[DType::F32])?;
    let (groups, x, weight) =
        (listed_groups(b, groupList, 0)?, b.transposed_if(x, transposeX)?, b.transposed_if(weight, transposeWeight)?);
    let (products, dims) = (by_depth(b, x, weight, groups)?, b.ty(selfRef.as_input().value).dims.clone());
    let products = b.reshaped(Input { value: products, ..selfRef.as_input() }, &dims)?;
    let sums = ops::add(b, selfRef.as_input().value, products)?;
    selfRef.assign(b, sums)
}

/// A grouped product of int8 tensors, dequantised, then a SwiGLU, then int8 with a scale for each row. `bias`,
/// `smoothScale` and modes other than 0 are not supported. `weightAssistMatrix` is not needed.
///
/// Header: aclnnop/aclnn_grouped_matmul_swiglu_quant_v2.h
pub fn aclnnGroupedMatmulSwigluQuantV2(
    b: &mut Call,
    x: Input,
    weight: InputList,
    weightScale: InputList,
    _weightAssistMatrix: InputList,
    bias: Option<Input>,
    xScale: Input,
    smoothScale: Option<Input>,
    groupList: Input,
    dequantMode: i64,
    _dequantDtype: i64,
    quantMode: i64,
    groupListType: i64,
    _tuningConfig: Ints,
    output: Output,
    outputScale: Output,
) -> Result<()> {
    b.refuse_given(&[bias, smoothScale])?;
    numbered("dequantMode", dequantMode, &[()]).and(numbered("quantMode", quantMode, &[()]))?;
    b.expect_type(x, &[DType::I8])?;
    let layer = Layer { weight, dequant: [weightScale, &[]], token_scale: &[xScale], ..Layer::default() };
    let groups = listed_groups(b, groupList, groupListType)?;
    let activated = layer.apply(b, x, Some(groups)).and_then(|sums| SWIGLU(b, sums))?;
    assign_dynamic(b, activated, None, output, outputScale, None)
}

/// `aclnnGroupedMatmulSwigluQuantV2` with running ends. The weight must be strided. `outputOffset` is not written.
///
/// Header: aclnnop/aclnn_grouped_matmul_swiglu_quant_weight_nz.h
pub fn aclnnGroupedMatmulSwigluQuantWeightNZ(
    b: &mut Call,
    x: Input,
    weight: Input,
    bias: Option<Input>,
    offset: Option<Input>,
    weightScale: Input,
    xScale: Input,
    groupList: Input,
    output: Output,
    outputScale: Output,
    _outputOffset: Option<Output>,
) -> Result<()> {
    b.refuse_given(&[offset])?;
    aclnnGroupedMatmulSwigluQuantV2(
        b,
        x,
        &[weight],
        &[weightScale],
        &[],
        bias,
        xScale,
        None,
        groupList,
        0,
        0,
        0,
        0,
        &[],
        output,
        outputScale,
    )
}

/// `activation(x @ weight1 + bias1) @ weight2 + bias2`, for each expert's tokens. `expertTokens` holds counts, or running
/// ends with `tokensIndexFlag`. The weights may be integers, and so may `x`.
///
/// Header: aclnnop/aclnn_ffn_v2.h
pub fn aclnnFFNV2(
    b: &mut Call,
    x: Input,
    weight1: Input,
    weight2: Input,
    expertTokens: Ints,
    bias1: Option<Input>,
    bias2: Option<Input>,
    scale: Option<Input>,
    offset: Option<Input>,
    deqScale1: Option<Input>,
    deqScale2: Option<Input>,
    antiquantScale1: Option<Input>,
    antiquantScale2: Option<Input>,
    antiquantOffset1: Option<Input>,
    antiquantOffset2: Option<Input>,
    activation: Text,
    innerPrecise: i64,
    tokensIndexFlag: bool,
    out: Output,
) -> Result<()> {
    numbered("innerPrecise", innerPrecise, &[(); 2])?;
    let geglu: Activation = |b, x| gated(b, x, GateFunction::Gelu { by_tanh: true });
    let reglu: Activation = |b, x| gated(b, x, GateFunction::Relu);
    let choices = [
        ("gelu", GELU),
        ("fastgelu", FAST_GELU),
        ("relu", RELU),
        ("silu", SILU),
        ("geglu", geglu),
        ("swiglu", SWIGLU),
        ("reglu", reglu),
    ];
    let activate = named("activation", &activation.to_lowercase(), &choices)?;
    let groups = (!expertTokens.is_empty()).then(|| fixed_groups(b, expertTokens, !tokensIndexFlag));
    let apply =
        |b: &mut Call, x: Input, weight: Input, [bias, scale, weight_scale, weight_offset]: [Option<Input>; 4]| {
            let (dequant, antiquant) = ([scale.as_slice(), &[]], [weight_scale.as_slice(), weight_offset.as_slice()]);
            Layer { weight: &[weight], bias: bias.as_slice(), dequant, antiquant, token_scale: &[] }.apply(b, x, groups)
        };
    let mut hidden = apply(b, x, weight1, [bias1, deqScale1, antiquantScale1, antiquantOffset1])
        .and_then(|sums| activate(b, sums))?;
    if b.dtype(x.value).is_integer() {
        let scale = scale.ok_or_else(|| Error::invalid("an integer x needs scale"))?;
        let rows = rows_of(b, hidden)?;
        let mut spread = |it: Input| by_row(b, it, groups, rows);
        let (scale, offset) = (spread(scale)?, offset.map(spread).transpose()?);
        let (quantized, dims) =
            (ops::scale_to_int8(b, rows, scale, offset, ops::ScaleUse::Multiply)?, b.ty(hidden).dims.clone());
        hidden = ops::reshape(b, quantized, &dims)?;
    }
    let result =
        apply(b, Input { value: hidden, ..x }, weight2, [bias2, deqScale2, antiquantScale2, antiquantOffset2])?;
    out.assign(b, result)
}
