//! The result of attention, and the statistics of its softmax.

use kernels::narrow::SliceProduct;
use parking_lot::Mutex;
use tensor::Result;

use super::scores::{Inputs, Operand, Plan};
use crate::engine::Io;
use crate::reduction::fold::fold_row;
use crate::transformer::rows::writer;
use crate::util::zeros;

pub fn run(plan: &Plan, io: &mut Io<'_>) -> Result<()> {
    let mut outputs = [writer(io, 0)?, writer(io, 1)?, writer(io, 2)?];
    if plan.sequences.is_some() {
        outputs.iter_mut().for_each(|output| output.fill_with_zeros());
    }
    let (inputs, outputs, width) = (Inputs::new(plan, io)?, Mutex::new(outputs), plan.value_width);
    let workers = io.workers.for_cost(plan.multiply_adds);
    let parts =
        workers.threads().div_ceil((plan.sequence_count * plan.key_heads).max(1)).min(plan.query_count.div_ceil(16));
    inputs.each_head(workers, parts, &|head, part| {
        let matrix = |columns: usize| zeros::<f32>(&[head.block_rows(), columns]);
        let (mut queries, mut weights, mut results) = (matrix(plan.width)?, matrix(head.loaded.len())?, matrix(width)?);
        let (mut largest, mut sums) = (matrix(1)?, matrix(1)?);
        for block in head.blocks().iter().skip(part).step_by(parts) {
            let (len, rows) = (block.keys.len(), block.rows.clone().enumerate());
            head.read(Operand::Queries, block, &mut queries);
            head.score(block, &queries, &mut weights)?;
            for (at, row) in rows.clone() {
                let sink = inputs.element(Operand::Sinks, [0; 3], head.index(row)[1]);
                let larger = |x: f32, y: f32| if y > x { y } else { x };
                largest[at] = fold_row(&weights[at * len..][..len], sink.unwrap_or(f32::NEG_INFINITY), larger, larger);
                sums[at] =
                    sink.filter(|&sink| sink != f32::NEG_INFINITY).map_or(0.0, |sink| (sink - largest[at]).exp());
            }
            head.exponentiate(block, &mut weights, &largest);
            for (at, row) in rows.clone() {
                let weights = &mut weights[at * len..][..len];
                sums[at] += fold_row(weights, 0.0, |x, y| x + y, |x, y| x + y);
                head.drop_out(block, row, weights);
            }
            SliceProduct {
                dims: [block.rows.len(), len, width],
                left: &weights,
                right: &head.values[head.first_key(block) * width..],
                right_strides: [width, 1],
                sums: &mut results,
                sums_stride: width,
                adds: false,
            }
            .run(inputs.cpu, &mut head.panel);
            let mut outputs = outputs.lock();
            for (at, row) in rows {
                let (result, index, inverse) = (&mut results[at * width..][..width], head.index(row), sums[at].recip());
                result.iter_mut().for_each(|x| *x = if sums[at] == 0.0 { 0.0 } else { *x * inverse });
                let lines = [result, &largest[at..=at], &sums[at..=at]];
                outputs.iter_mut().zip(lines).for_each(|(output, line)| output.write(&index, line));
            }
        }
        Ok(())
    })
}
