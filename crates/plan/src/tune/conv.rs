//! Conv and ConvTranspose in one or two dimensions, with constant weights.

use super::Emitter;
use super::epilogue::Tail;
use super::layer::{Layer, Parameters, Weights};
use super::matcher::{Group, Matcher, ask};
use super::placed::{Placed, with_innermost};
use super::survey::{filters_of, largest_of};
use crate::typed::Id;
use kernels::conv::{
    Convolution, Depthwise, Direct, Geometry, Guard, MOST_STAGES, Packed, Pipeline, Schedule, Slide, Winograd,
};
use kernels::gemm::Operands;
use kernels::simd::Cpu;
use ops::Packing;
use ops::layers::{Window, WindowAxis};
use tensor::{Result, Tensor};

/// Strides, dilations and pads beyond this would make tables and bands out of proportion to the data.
const MAX_REACH: usize = 1024;

struct Found {
    position: usize,
    source: Id,
    weights: Tensor,
    /// As if both pictures were dense and channel-last.
    geometry: Geometry,
    /// The sums are integers that must come out exactly.
    exact: bool,
    tail: Tail,
}

/// Takes a convolution, and those after it that are faster in a pipeline with it.
pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let mut chain = vec![read(matcher, position)?];
    while let Some(next) = chain.last().filter(|_| chain.len() < MOST_STAGES).and_then(|last| next_stage(matcher, last))
    {
        chain.push(next);
    }
    let schedule = Schedule::best_start(&chain.iter().map(|found| found.geometry).collect::<Vec<_>>());
    chain.truncate(schedule.as_ref().map_or(1, Schedule::stages));
    let members = chain.iter().flat_map(|found| [&[found.position][..], &found.tail.links.members].concat()).collect();
    Some(matcher.group(position, members, move |emitter| emit(emitter, chain, schedule)))
}

fn next_stage(matcher: &mut Matcher<'_>, last: &Found) -> Option<Found> {
    let (between, cpu) = (last.tail.links.result, matcher.cpu);
    let reader = matcher.only_reader(between, "Conv").or_else(|| matcher.only_reader(between, "ConvTranspose"));
    let (position, _) =
        reader.filter(|_| last.geometry.round_trip_cost() > 0.0 && last.winograd_guard(cpu).is_none())?;
    read(matcher, position).filter(|next| next.source == between && next.winograd_guard(cpu).is_none())
}

fn read(matcher: &mut Matcher<'_>, position: usize) -> Option<Found> {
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
    // The kernels differ in whether they multiply the padding's zeros, which shows only with NaN or infinite weights.
    let largest_weight = Some(largest_of(&weights)).filter(|largest| largest.is_finite())?;
    let tail = Tail::after(matcher, item.outputs[0], 1, bias, exact, Some(largest_weight));
    let [from, to] = [source, item.outputs[0]].map(|id| {
        let dims = matcher.dims(id);
        Placed::whole(id, dims, &with_innermost(dims.len(), 1)).picture()
    });
    let geometry = Geometry { source: from, target: to, slides, groups, transposed };
    Some(Found { position, source, weights, geometry, exact, tail })
}

impl Found {
    fn winograd_guard(&self, cpu: Cpu) -> Option<Guard> {
        // Whole-number weights count things, and the counts must be exact. Trained weights fail this test at once.
        let counts = || self.weights.data::<f32>().iter().all(|weight| weight.fract() == 0.0);
        let largest_scale = self.tail.scales.iter().fold(0.0, |largest: f32, scale| largest.max(scale.abs()));
        let mut sides =
            Winograd::worthwhile_sides(cpu, &self.geometry).into_iter().filter(|_| !self.exact && !counts());
        sides.find_map(|side| filters_of(&self.weights).guard(side, largest_scale))
    }

    /// The direct kernel reorders a few channels as it goes; many are done faster by a blocked transpose.
    fn needs_channels_last(&self, cpu: Cpu) -> bool {
        self.geometry.source.channels() > 4 || Depthwise::cpu_for(cpu, &self.geometry).is_some()
    }

    fn build(&self, emitter: &mut Emitter) -> Result<(Box<dyn Convolution>, Parameters)> {
        let (cpu, geometry, (epilogue, operands)) = (emitter.cpu, self.geometry, self.tail.bind(emitter)?);
        let convolution: Box<dyn Convolution> = match (Depthwise::cpu_for(cpu, &geometry), self.winograd_guard(cpu)) {
            (Some(cpu), _) => Box::new(Depthwise::new(cpu, geometry, epilogue)),
            (_, Some(guard)) => Box::new(Winograd::new(cpu, geometry, guard, epilogue)),
            _ => Box::new(Direct::new(cpu, geometry, epilogue)),
        };
        let Packed { recipe, floats, pack } = convolution.packed();
        let sources = [self.weights.clone(), Tensor::vector(self.tail.scales.clone())];
        let fill = {
            let [weights, scales] = sources.clone();
            move |block: &mut [u8]| pack(weights.data(), scales.data(), bytemuck::cast_slice_mut(block))
        };
        let weights = Packing::new((recipe, sources[0].dims()), &sources, floats * size_of::<f32>(), fill);
        Ok((
            convolution,
            Parameters { weights: Weights::Packed(weights), bias: self.tail.packed_bias(), epilogue: operands },
        ))
    }
}

fn emit(emitter: &mut Emitter, mut chain: Vec<Found>, schedule: Option<Schedule>) -> Result<()> {
    let (mut source, last) = (emitter.place(chain[0].source), chain.len() - 1);
    let channel_last = with_innermost(source.rank(), 1);
    if chain[0].needs_channels_last(emitter.cpu) {
        source = emitter.contiguous_along(source, 1, &channel_last)?;
    }
    let target = emitter.allocate_at_home(chain[last].tail.links.result, &channel_last);
    (chain[0].geometry.source, chain[last].geometry.target) = (source.picture(), target.picture());
    let multiply_adds = chain.iter().map(|found| found.geometry.multiply_adds()).fold(0, usize::saturating_add);
    let (mut convolutions, stages): (Vec<_>, _) =
        chain.iter().map(|found| found.build(emitter)).collect::<Result<_>>()?;
    let layer = match schedule {
        Some(schedule) => {
            let stage = |convolution: Box<dyn Convolution>| convolution.into_stage().expect("Winograd was left out");
            let pipeline = Pipeline::new(schedule, convolutions.into_iter().map(stage).collect());
            let scratch_floats = pipeline.scratch_floats();
            let run = Box::new(move |workers, operands: &[Operands<'_>]| pipeline.run(workers, operands));
            Layer { name: "pipeline", stages, scratch_floats, multiply_adds, may_overwrite_addend: false, run }
        }
        None => {
            let only = convolutions.remove(0);
            let (name, scratch_floats, may_overwrite_addend) =
                (only.name(), only.scratch_floats(), only.may_overwrite_addend());
            let run = Box::new(move |workers, operands: &[Operands<'_>]| only.run(workers, &operands[0]));
            Layer { name, stages, scratch_floats, multiply_adds, may_overwrite_addend, run }
        }
    };
    layer.emit(emitter, source, &target);
    Ok(())
}
