//! Dumps of a launch's tensors, and of what each of its tasks wrote.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::dependency_graph::ReadyTask;
use super::program::{Element, Program, Tensor};
use crate::memory::Range;
use crate::stream::{Effect, Execution};
use error::*;
use sys::file::write_with_folders;
use tensor::{DType, TensorRef, TensorType};

const FORMATS: [(i32, &str); 2] = [(2, "ND"), (29, "NZ")];

/// A request to dump a launch's tensors.
pub struct Request {
    pub folder: PathBuf,
    pub has_inputs: bool,
    pub has_outputs: bool,
    pub write_npy: fn(TensorRef<'_>, &mut dyn Write) -> io::Result<()>,
}

pub(super) struct Dumps {
    tensors: Option<Request>,
    intermediates: Option<PathBuf>,
}

fn format_name(tensor: &Tensor) -> Result<&'static str> {
    let format = tensor.format;
    let known = FORMATS.iter().find(|(number, _)| *number == format).map(|(_, name)| *name);
    known
        .ok_or_else(|| Error::invalid_param(format!("a dumped tensor has format {format}, which is neither ND nor NZ")))
}

/// NumPy lacks most opaque types, so they are saved as bytes: in one more dimension, or flat if they are packed.
fn array_type(tensor: &Tensor) -> TensorType {
    let dims = tensor.dims().iter().map(|&dim| dim as usize);
    match tensor.element {
        Element::Number(dtype) => TensorType { dtype, dims: dims.collect() },
        Element::Opaque { bits: bits @ 8.., .. } => {
            TensorType { dtype: DType::U8, dims: dims.chain([bits / 8]).collect() }
        }
        Element::Opaque { .. } => TensorType { dtype: DType::U8, dims: [tensor.bytes].into_iter().collect() },
    }
}

/// Makes a name that the program chose safe to use in a file name.
fn file_name_part(name: &str) -> String {
    name.replace([' ', '.', '/', '\\'], "_")
}

/// `write` is given the range's bytes, aligned for any type.
fn save(path: &Path, range: Range, write: impl FnOnce(&[u8], &mut dyn Write) -> io::Result<()>) -> Result<()> {
    let span = range.resolve()?;
    let mut words = vec![0u64; range.len.div_ceil(size_of::<u64>())];
    let bytes = &mut bytemuck::cast_slice_mut::<u64, u8>(&mut words)[..range.len];
    span.read(bytes);
    write_with_folders(path, |out| write(bytes, out))
        .map_err(|error| Error::new(ACL_ERROR_RT_FILE_WRITE, format!("cannot write {}: {error}", path.display())))
}

impl Dumps {
    pub fn new(request: Option<Request>, tensors: &[Tensor]) -> Result<Self> {
        if request.is_some() {
            tensors.iter().try_for_each(|tensor| format_name(tensor).map(drop))?;
        }
        let has_intermediates = std::env::var_os("PYPTO_DATADUMP_ENABLE").is_some_and(|value| value == "true");
        let intermediates = has_intermediates.then(|| format!("output/dump_tensor_{}", std::process::id()).into());
        Ok(Self { tensors: request, intermediates })
    }

    pub(crate) fn has_intermediates(&self) -> bool {
        self.intermediates.is_some()
    }

    /// Returns the number of the run, among those of the process that dump anything.
    pub fn before(&self, program: &Program, tensors: &[Tensor], execution: &Execution<'_>) -> Result<u64> {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let is_wanted = self.tensors.is_some() || self.has_intermediates();
        let serial = RUNS.fetch_add(is_wanted.into(), Relaxed);
        let Some(request) = self.tensors.as_ref().filter(|request| request.has_inputs) else { return Ok(serial) };
        Self::save_tensors(request, program, tensors, execution, serial, "input", |tensor| !tensor.is_output)
            .map(|()| serial)
    }

    pub fn after(&self, program: &Program, tensors: &[Tensor], execution: &Execution<'_>, serial: u64) -> Result<()> {
        let Some(request) = self.tensors.as_ref().filter(|request| request.has_outputs) else { return Ok(()) };
        let is_result = |tensor: &Tensor| program.may_write(tensor, tensors);
        Self::save_tensors(request, program, tensors, execution, serial, "output", is_result)
    }

    pub fn intermediate(&self, program: &Program, serial: u64, task: &ReadyTask, written: &[Range]) -> Result<()> {
        let Some(folder) = &self.intermediates else { return Ok(()) };
        let folder = folder.join(format!("{}.{serial}", file_name_part(&program.name)));
        let kernel = file_name_part(&program.kernels[task.entry().kernel].name);
        let path = |index| folder.join(format!("task{}.{kernel}.{index}.bin", task.id));
        written
            .iter()
            .enumerate()
            .try_for_each(|(index, &range)| save(&path(index), range, |bytes, out| out.write_all(bytes)))
    }

    fn save_tensors(
        request: &Request,
        program: &Program,
        tensors: &[Tensor],
        execution: &Execution<'_>,
        serial: u64,
        side: &str,
        is_wanted: impl Fn(&Tensor) -> bool,
    ) -> Result<()> {
        for (index, tensor) in tensors.iter().enumerate().filter(|(_, tensor)| is_wanted(tensor)) {
            let (name, dtype, format) = (file_name_part(&program.name), tensor.element.name(), format_name(tensor)?);
            let path = request.folder.join(format!("{name}.{serial}.{side}{index}.{dtype}.{format}.npy"));
            execution.declare(Effect::Reads(tensor.range()));
            let ty = array_type(tensor);
            save(&path, tensor.range(), |bytes, out| (request.write_npy)(TensorRef { ty: &ty, bytes }, out))?;
        }
        Ok(())
    }
}
