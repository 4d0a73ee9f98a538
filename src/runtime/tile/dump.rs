//! Dumps of a launch's tensors, and of what each of its tasks wrote.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::board::Assignment;
use super::program::Tensor;
use super::stages::Launch;
use crate::error::*;
use crate::runtime::lifecycle;
use crate::runtime::memory::Range;
use crate::runtime::stream::{Effect, Execution};
use crate::sys::file::{folder_of, write_whole};
use crate::tensor::DType;

const FORMATS: [(i32, &str); 2] = [(2, "ND"), (29, "NZ")];

/// The folder for each kind, if it is wanted.
pub struct Dumps {
    inputs: Option<PathBuf>,
    outputs: Option<PathBuf>,
    intermediates: Option<PathBuf>,
}

fn format_name(tensor: &Tensor) -> Result<&'static str> {
    let format = tensor.described.format;
    let known = FORMATS.iter().find(|(number, _)| *number == format).map(|(_, name)| *name);
    known.ok_or_else(|| Error::param(format!("a dumped tensor has format {format}, which is neither ND nor NZ")))
}

/// A name of the program's choice, as a part of a file's.
fn plain(name: &str) -> String {
    name.replace([' ', '.', '/', '\\'], "_")
}

fn save(path: &Path, header: &[u8], range: Range) -> Result<()> {
    let span = range.resolve()?;
    let mut bytes = vec![0; range.len];
    span.read(&mut bytes);
    let fill = |out: &mut dyn Write| out.write_all(header).and_then(|()| out.write_all(&bytes));
    let written: io::Result<()> = std::fs::create_dir_all(folder_of(path)).and_then(|()| write_whole(path, fill));
    written.map_err(|error| Error::new(ACL_ERROR_RT_FILE_WRITE, format!("cannot write {}: {error}", path.display())))
}

/// NumPy has no bfloat16, so that is given as its bits.
fn npy_header(tensor: &Tensor) -> Vec<u8> {
    let kind = if tensor.dtype == DType::BF16 { "u" } else { &tensor.dtype.name()[..1] };
    let dims: String = tensor.dims().iter().map(|dim| format!("{dim},")).collect();
    let text = format!("{{'descr': '<{kind}{}', 'fortran_order': False, 'shape': ({dims})}}\n", tensor.dtype.size());
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

impl Dumps {
    /// With no folder from the caller, the operator dump of `aclInit`'s configuration applies.
    pub fn new(folder: Option<PathBuf>, tensors: &[Tensor]) -> Result<Self> {
        let configured =
            lifecycle::config().and_then(|config| config.dump.clone()).filter(|dump| dump.dump_op_switch == "on");
        let (inputs, outputs) = match (folder, configured) {
            (None, Some(dump)) => {
                let (folder, mode) = (PathBuf::from(dump.dump_path), dump.dump_mode.as_str());
                (matches!(mode, "input" | "all").then(|| folder.clone()), (mode != "input").then_some(folder))
            }
            (folder, _) => (folder.clone(), folder),
        };
        if inputs.is_some() || outputs.is_some() {
            tensors.iter().try_for_each(|tensor| format_name(tensor).map(drop))?;
        }
        let has_intermediates = std::env::var_os("PYPTO_DATADUMP_ENABLE").is_some_and(|value| value == "true");
        let intermediates = has_intermediates.then(|| format!("output/dump_tensor_{}", std::process::id()).into());
        Ok(Self { inputs, outputs, intermediates })
    }

    pub fn has_intermediates(&self) -> bool {
        self.intermediates.is_some()
    }

    /// Returns the number of the run, among those of the process that dump anything.
    pub fn before(&self, launch: &Launch, execution: &Execution<'_>) -> Result<u64> {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let is_wanted = self.inputs.is_some() || self.outputs.is_some() || self.has_intermediates();
        let serial = RUNS.fetch_add(is_wanted.into(), Relaxed);
        let Some(folder) = &self.inputs else { return Ok(serial) };
        Self::save_tensors(folder, launch, execution, serial, "input", |tensor| !tensor.is_output()).map(|()| serial)
    }

    pub fn after(&self, launch: &Launch, execution: &Execution<'_>, serial: u64) -> Result<()> {
        let Some(folder) = &self.outputs else { return Ok(()) };
        let is_result = |tensor: &Tensor| launch.program.gives_back(tensor, &launch.tensors);
        Self::save_tensors(folder, launch, execution, serial, "output", is_result)
    }

    pub fn intermediate(&self, launch: &Launch, serial: u64, task: &Assignment, written: &[Range]) -> Result<()> {
        let Some(folder) = &self.intermediates else { return Ok(()) };
        let folder = folder.join(format!("{}.{serial}", plain(&launch.program.name)));
        let kernel = plain(&launch.program.kernels[task.entry().kernel].name);
        let path = |index| folder.join(format!("task{}.{kernel}.{index}.bin", task.id));
        written.iter().enumerate().try_for_each(|(index, &range)| save(&path(index), &[], range))
    }

    fn save_tensors(
        folder: &Path,
        launch: &Launch,
        execution: &Execution<'_>,
        serial: u64,
        side: &str,
        is_wanted: impl Fn(&Tensor) -> bool,
    ) -> Result<()> {
        for (index, tensor) in launch.tensors.iter().enumerate().filter(|(_, tensor)| is_wanted(tensor)) {
            let (program, dtype, format) = (plain(&launch.program.name), tensor.dtype.name(), format_name(tensor)?);
            let path = folder.join(format!("{program}.{serial}.{side}{index}.{dtype}.{format}.npy"));
            execution.declare(Effect::Reads(tensor.range()));
            save(&path, &npy_header(tensor), tensor.range())?;
        }
        Ok(())
    }
}
