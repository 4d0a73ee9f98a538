//! Sums over the rows of an embedding table: its gradient, and bags of rows.

use tensor::{DType, Element, Result, TensorType, dispatch, ensure};

use crate::elementwise::convert::conversion;
use crate::elementwise::{cast, convert};
use crate::engine::{Builder, Io, Kernel, Value};
use crate::number::Real;
use crate::op::Op;
use crate::validate::{checked_index, dims_of, expect_dims};

/// The columns of a row that are summed at once, on the stack.
const COLUMNS: usize = 256;

/// The gradient of a table of `rows` rows. With `averages`, each row's sum is divided by the count of its index.
pub fn embedding_backward(
    b: &mut Builder,
    gradient: Value,
    indices: Value,
    rows: usize,
    padding: Option<usize>,
    averages: bool,
) -> Result<Value> {
    let (given, count) = (b.ty(gradient).clone(), b.ty(indices).count());
    let fits = given.dims.split_last().is_some_and(|(_, places)| crate::util::product(places) == count);
    ensure!(fits, "the gradient {given} must have a row for each of {count} indices");
    let (indices, width) = (cast(b, indices, DType::I64)?, given.dims[given.rank() - 1]);
    let sum_rows = dispatch!([F16 | BF16 | F32 => f32, F64 => f64], given.dtype, T => Ok(sum_rows::<T> as SumRows))?;
    let kernel = Kernel::new([given.with_dims(&[rows, width])], move |io| {
        let uses: &mut [[u64; 2]] = bytemuck::cast_slice_mut(io.scratch::<u64>(2 * count));
        for ((entry, &index), position) in uses.iter_mut().zip(io.input::<i64>(1)).zip(0..) {
            let row = checked_index("index", index, rows)?;
            *entry = [if Some(row) == padding { u64::MAX } else { row as u64 }, position];
        }
        uses.sort_unstable();
        sum_rows(io, uses, width, averages)
    });
    b.add(Op::Other("embedding_backward"), [gradient, indices], kernel.with_scratch(count * size_of::<[u64; 2]>()))
}

type SumRows = fn(&mut Io<'_>, &[[u64; 2]], usize, bool) -> Result<()>;

/// Writes each row of the table once. `uses` holds a row of the table and a row of the gradient, in rising order.
fn sum_rows<T: Real>(io: &mut Io<'_>, uses: &[[u64; 2]], width: usize, averages: bool) -> Result<()> {
    let (gradient, size) = (io.tensor(0), io.tensor(0).dtype().size());
    let (load, store) = (conversion(gradient.dtype(), T::DTYPE)?, conversion(T::DTYPE, gradient.dtype())?);
    let (table, row_bytes) = (io.tensor_mut(0).bytes, width * size);
    io.workers.rows(table, row_bytes, 1 + gradient.bytes.len() / table.len(), &|first, part| {
        let (mut rest, mut terms) = (&uses[uses.partition_point(|&[row, _]| row < first as u64)..], [T::ZERO; COLUMNS]);
        for (row, target) in (first as u64..).zip(part.chunks_mut(row_bytes)) {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|entry| entry[0] == row).count());
            if own.is_empty() {
                target.fill(0);
                continue;
            }
            for (start, target) in (0..).step_by(COLUMNS * size).zip(target.chunks_mut(COLUMNS * size)) {
                let (sums, terms) = (&mut [T::ZERO; COLUMNS][..target.len() / size], &mut terms[..target.len() / size]);
                for &[_, position] in own {
                    let source = &gradient.bytes[position as usize * row_bytes + start..][..target.len()];
                    load(source, bytemuck::cast_slice_mut(terms));
                    sums.iter_mut().zip(&*terms).for_each(|(sum, &term)| *sum = *sum + term);
                }
                if averages {
                    sums.iter_mut().for_each(|sum| *sum = *sum / T::of_i64(own.len() as i64));
                }
                store(bytemuck::cast_slice(sums), target);
            }
        }
    });
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
pub enum BagMode {
    Sum,
    Mean,
    Max,
}

/// How [`embedding_bag`] forms and reduces its bags.
#[derive(Clone, Copy)]
pub struct Bags {
    pub mode: BagMode,
    /// Whether the last offset is the end of the last bag, and starts none.
    pub has_end: bool,
    /// An index that belongs to no bag.
    pub padding: Option<usize>,
}

/// Reduces the table's rows for each bag of indices, which starts at an offset. An empty bag gives zeros.
///
/// Also gives, as int64, the bag of each index, the size of each bag, and the row from which each maximum comes.
pub fn embedding_bag(
    b: &mut Builder,
    table: Value,
    [indices, offsets]: [Value; 2],
    factors: Option<Value>,
    Bags { mode, has_end, padding }: Bags,
) -> Result<Vec<Value>> {
    let (dtype, [rows, width]) = (b.dtype(table), dims_of(b.ty(table), "the table")?);
    let ([count], [starts]) = (dims_of(b.ty(indices), "indices")?, dims_of(b.ty(offsets), "offsets")?);
    ensure!(starts > 0 || !has_end, "offsets is empty, so it has no last offset");
    expect_dims(b, factors, "the weights of the samples", &[count])?;
    let (bags, integers) = (starts - usize::from(has_end), |dims: &[usize]| TensorType::new(DType::I64, dims));
    let factors = factors.map(|factors| convert(b, factors, DType::F64)).transpose()?;
    let inputs = [Some(table), Some(cast(b, indices, DType::I64)?), Some(cast(b, offsets, DType::I64)?), factors];
    let sources = integers(&[if mode == BagMode::Max { bags } else { 0 }, width]);
    let outputs = [TensorType::new(dtype, &[bags, width]), integers(&[count]), integers(&[bags]), sources];
    let kernel = Kernel::new(outputs, move |io| {
        let (indices, offsets, factors) = (io.input::<i64>(1), io.input::<i64>(2), io.optional::<f64>(3));
        let is_valid =
            offsets.first().is_none_or(|&first| first == 0) && offsets.iter().chain([&(count as i64)]).is_sorted();
        ensure!(is_valid, "offsets must rise from 0 to at most {count}");
        let (owners, sizes, sources) = (io.output::<i64>(1), io.output::<i64>(2), io.output::<i64>(3));
        let totals = io.scratch::<f64>(width);
        owners.fill(bags.saturating_sub(1) as i64);
        sources.fill(0);
        dispatch!([F16 => half::f16, BF16 => half::bf16, F32 => f32, F64 => f64], dtype, T => {
            let (table, output) = (io.input::<T>(0), io.output::<T>(0));
            for (bag, size) in sizes.iter_mut().enumerate() {
                totals.fill(0.0);
                *size = 0;
                for position in offsets[bag] as usize..offsets.get(bag + 1).map_or(count, |&end| end as usize) {
                    let row = checked_index("index", indices[position], rows)?;
                    owners[position] = bag as i64;
                    if Some(row) == padding {
                        continue;
                    }
                    let factor = factors.map_or(1.0, |factors| factors[position]);
                    for (column, (total, x)) in totals.iter_mut().zip(&table[row * width..]).enumerate() {
                        if mode != BagMode::Max {
                            *total += factor * x.as_f64();
                        } else if *size == 0 || x.as_f64() > *total {
                            (*total, sources[bag * width + column]) = (x.as_f64(), row as i64);
                        }
                    }
                    *size += 1;
                }
                let divisor = if mode == BagMode::Mean { 1.max(*size) as f64 } else { 1.0 };
                output[bag * width..].iter_mut().zip(&*totals).for_each(|(y, total)| *y = T::of_f64(total / divisor));
            }
            Ok(())
        })
    });
    b.add_many(Op::Other("embedding_bag"), inputs, kernel.with_scratch(width * size_of::<f64>()))
}
