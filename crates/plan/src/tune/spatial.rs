//! Pooling, resizing and padding that keep a channel-last picture channel-last.

use super::Emitter;
use super::matcher::ask;
use super::placed::{Placed, row_major, with_innermost};
use crate::typed::Item;
use kernels::spatial::{Blend, ChannelMeans, Footprints, Resample};
use ops::layers::{Resampling, Window, WindowAxis};
use ops::{Call, Kernel};
use tensor::{Error, Result};

/// Footprints are tables made while planning, so they must stay small.
const MAX_TAPS: usize = 1 << 20;

pub fn emit(emitter: &mut Emitter, item: &Item) -> Result<bool> {
    let (Some(source), &[result]) = (item.input(0).map(|id| emitter.place(id)), &item.outputs[..]) else {
        return Ok(false);
    };
    if !(3..=4).contains(&source.rank()) || source.dims[1] == 1 || source.steps[1] != 1 {
        return Ok(false);
    }
    let dims = emitter.typed.ty(result).dims.clone();
    if is_channel_mean(emitter, item, &source) && source.picture().pixel_step().is_some() {
        emit_means(emitter, &source, item);
        return Ok(true);
    }
    let footprints = match item.op {
        _ if dims.len() != source.rank() || dims[..2] != source.dims[..2] || dims.iter().any(|&dim| dim > MAX_TAPS) => {
            None
        }
        "MaxPool" | "AveragePool" => ask(&emitter.typed, item, pooling(item.op == "AveragePool")),
        "Resize" | "Upsample" => ask(&emitter.typed, item, resizing),
        "Pad" => ask(&emitter.typed, item, padding),
        _ => None,
    };
    let Some(mut footprints) = footprints else { return Ok(false) };
    if footprints.len() == 1 {
        footprints.push(Footprints::of_each(1, |_| [(0, 1.0)]));
    }
    let Ok(footprints) = footprints.try_into() else { return Ok(false) };
    let target = emitter.allocate_at_home(result, &with_innermost(source.rank(), 1));
    let blend = match item.op {
        "MaxPool" => Blend::Maximum,
        "AveragePool" => Blend::Mean,
        _ => Blend::WeightedSum,
    };
    let resample = Resample::new(emitter.cpu, source.picture(), target.picture(), footprints, blend);
    let offsets = [source.offset, target.offset];
    let kernel = Kernel::new([], move |io| {
        resample.run(io.workers, io.span(0).skip(offsets[0]), io.output_span(0).skip(offsets[1]));
        Ok(())
    });
    emitter.step("resample", [&source], &target, kernel);
    Ok(true)
}

fn is_channel_mean(emitter: &Emitter, item: &Item, source: &Placed) -> bool {
    let over_all_pixels = |call: &Call<'_>| {
        let listed = call.ints_or_attribute(1, "axes")?.unwrap_or_default();
        let mut axes = listed.into_iter().map(|axis| call.input(0)?.axis(axis)).collect::<Result<Vec<_>>>()?;
        axes.sort_unstable();
        Ok(axes.into_iter().eq(2..source.rank()))
    };
    item.op == "GlobalAveragePool"
        || item.op == "ReduceMean" && ask(&emitter.typed, item, over_all_pixels) == Some(true)
}

fn emit_means(emitter: &mut Emitter, source: &Placed, item: &Item) {
    let target = emitter.allocate(item.outputs[0], &row_major(emitter.typed.ty(item.outputs[0]).rank()));
    let (means, offset) = (ChannelMeans { cpu: emitter.cpu, source: source.picture() }, source.offset);
    let scratch_bytes = means.scratch_floats() * size_of::<f32>();
    let kernel = Kernel::new([], move |io| {
        means.run(io.workers, io.span(0).skip(offset), io.output_span(0), io.scratch_span());
        Ok(())
    });
    emitter.step("channel means", [source], &target, kernel.with_scratch(scratch_bytes));
}

fn only_if(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::unsupported("this form keeps its plain kernel")) }
}

fn pooling(average: bool) -> impl Fn(&Call<'_>) -> Result<Vec<Footprints>> {
    move |call| {
        let count_padding = average && call.attributes.flag_or("count_include_pad", false)?;
        let along = |axis: &WindowAxis| {
            only_if(axis.output.saturating_mul(axis.kernel) <= MAX_TAPS)?;
            only_if((0..axis.output).all(|output| !axis.taps_inside(output).is_empty()))?;
            Ok(Footprints::of_each(axis.output, |output| {
                let weight = axis.averaged_taps(output, count_padding) as f32;
                axis.taps_inside(output).map(move |tap| (axis.source(output, tap), weight))
            }))
        };
        Window::of_pool(call)?.axes.iter().map(along).collect()
    }
}

fn resizing(call: &Call<'_>) -> Result<Vec<Footprints>> {
    let resampling = Resampling::of(call)?;
    only_if(!resampling.crops() && !resampling.antialias && !resampling.changes(0) && !resampling.changes(1))?;
    let along = |axis: usize| {
        let outputs = resampling.axes[axis].output;
        if !resampling.changes(axis) {
            return Ok(Footprints::of_each(outputs, |output| [(output, 1.0)]));
        }
        let taps = resampling.taps(axis)?;
        Ok(Footprints::of_each(outputs, |output| taps.of(output).iter().map(|tap| (tap.source, tap.weight))))
    };
    (2..resampling.axes.len()).map(along).collect()
}

fn padding(call: &Call<'_>) -> Result<Vec<Footprints>> {
    let (dims, mode) = (&call.input(0)?.dims, call.attributes.text_or("mode", "constant")?);
    let pads = call.ints_or_attribute(1, "pads")?.unwrap_or_default();
    let value = match call.optional(2) {
        Some(_) => call.value(2)?.view().scalar_f64()?,
        None => call.attributes.float_or("value", 0.0)?.into(),
    };
    only_if(call.optional(3).is_none() && pads.len() == 2 * dims.len() && pads[..2] == [0, 0])?;
    only_if(matches!(mode, "edge" | "reflect") || mode == "constant" && value == 0.0)?;
    let along = |axis: usize| {
        let (len, before, after) = (dims[axis] as i64, pads[axis], pads[dims.len() + axis]);
        only_if((0..len).contains(&before) && (0..len).contains(&after))?;
        Ok(Footprints::of_each((before + len + after) as usize, |output| {
            let position = output as i64 - before;
            let source = match mode {
                "edge" => Some(position.clamp(0, len - 1)),
                "reflect" => Some(len - 1 - (len - 1 - position.abs()).abs()),
                _ => Some(position).filter(|position| (0..len).contains(position)),
            };
            source.map(|source| (source as usize, 1.0))
        }))
    };
    (2..dims.len()).map(along).collect()
}
