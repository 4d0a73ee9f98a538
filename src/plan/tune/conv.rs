//! Conv and ConvTranspose in one or two dimensions, with constant weights.

use super::Emitter;
use super::epilogue::{Layer, Tail};
use super::matcher::{Group, Matcher, ask};
use super::placed::with_innermost;
use crate::kernels::conv::{Convolution, Depthwise, Direct, Geometry, Packed, Slide, Winograd};
use crate::ops::Packing;
use crate::ops::layers::{Window, WindowAxis};
use crate::plan::typed::Id;
use crate::tensor::{Result, Tensor};

/// Strides, dilations and pads beyond this would make tables and bands out of proportion to the data.
const MAX_REACH: usize = 1024;

struct Found {
    source: Id,
    weights: Tensor,
    slides: [Slide; 2],
    groups: usize,
    transposed: bool,
    /// The sums are integers that must come out exactly, which rules out Winograd.
    exact: bool,
    tail: Tail,
}

pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let item = &matcher.items[position];
    let transposed = item.op == "ConvTranspose";
    let window = match item.op {
        "Conv" => ask(matcher.typed, item, Window::of_conv)?,
        "ConvTranspose" => ask(matcher.typed, item, Window::of_conv_transpose)?,
        _ => return None,
    };
    let slide = |axis: &WindowAxis| {
        let near =
            [axis.stride, axis.dilation, axis.pad_before, axis.pad_after].iter().all(|&reach| reach <= MAX_REACH);
        near.then_some(Slide {
            kernel: axis.kernel,
            stride: axis.stride,
            dilation: axis.dilation,
            pad: axis.pad_before,
        })
    };
    let slides = match &window.axes[..] {
        [length] => [slide(length)?, Slide::POINT],
        [height, width] => [slide(height)?, slide(width)?],
        _ => return None,
    };
    let (source, weights) = (item.input(0)?, matcher.floats(item.input(1)?)?.clone());
    let bias = match item.input(2) {
        Some(bias) => Some(matcher.floats(bias)?.data::<f32>().to_vec()),
        None => None,
    };
    let (groups, exact) =
        (item.attributes.int_or("group", 1).ok()? as usize, item.attributes.flag_or("exact", false).ok()?);
    let tail = Tail::after(matcher, item.outputs[0], 1, bias, exact, true);
    let members = [&[position][..], &tail.links.members].concat();
    let found = Found { source, weights, slides, groups, transposed, exact, tail };
    Some(matcher.group(position, members, move |emitter| emit(emitter, found)))
}

fn emit(
    emitter: &mut Emitter,
    Found { source, weights, slides, groups, transposed, exact, tail }: Found,
) -> Result<()> {
    let mut source = emitter.place(source);
    let channel_last = with_innermost(source.rank(), 1);
    let (epilogue, operands) = tail.bind(emitter)?;
    let target = emitter.allocate_at_home(tail.links.result, &channel_last);
    let mut geometry = Geometry { source: source.picture(), target: target.picture(), slides, groups, transposed };

    let depthwise = Depthwise::cpu_for(emitter.cpu, &geometry);
    // Whole-number weights count things, and the counts must be exact. Trained weights fail this test at once.
    let counts = || weights.data::<f32>().iter().all(|weight| weight.fract() == 0.0);
    let winograd = Winograd::best_side(emitter.cpu, &geometry).filter(|_| !exact && !counts());
    // The direct kernel reorders a few channels as it goes; many are done faster by a blocked transpose.
    if depthwise.is_some() || winograd.is_some() || geometry.source.channels() > 4 {
        source = emitter.contiguous_along(source, 1, &channel_last)?;
        geometry.source = source.picture();
    }
    let convolution: Box<dyn Convolution> = match (depthwise, winograd) {
        (Some(cpu), _) => Box::new(Depthwise::new(cpu, geometry, epilogue)),
        (_, Some(side)) => Box::new(Winograd::new(emitter.cpu, geometry, side, epilogue)),
        _ => Box::new(Direct::new(emitter.cpu, geometry, epilogue)),
    };

    let (Packed { recipe, floats, pack }, scales) = (convolution.packed(), Tensor::vector(tail.scales.clone()));
    let sources = [weights, scales];
    let fill = {
        let [weights, scales] = sources.clone();
        move |block: &mut [u8]| pack(weights.data(), scales.data(), bytemuck::cast_slice_mut(block))
    };
    let layer = Layer {
        name: convolution.name(),
        weights: Some(Packing::new((recipe, sources[0].dims()), &sources, floats * size_of::<f32>(), fill)),
        scratch_floats: convolution.scratch_floats(),
        multiply_adds: geometry.multiply_adds(),
        may_overwrite_addend: convolution.may_overwrite_addend(),
        run: Box::new(move |workers, operands| convolution.run(workers, operands)),
    };
    tail.emit(emitter, layer, &[vec![source], operands].concat(), &target);
    Ok(())
}
