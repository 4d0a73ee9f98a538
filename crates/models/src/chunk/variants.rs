//! A chunk's model files by token batch size, and those of them that are loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::manager::described::{ModelDesc, Side};
use crate::manager::load::{LoadOptions, load, loading_context};
use crate::manager::source::Source;
use crate::manager::{Model, registry};
use compiler::plugins::Loader;
use error::require;
use error::{ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID, Error, Result};
use runtime::device::Device;
use tensor::TensorType;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Residency {
    One,
    All,
}

/// The description of one model file of a chunk.
pub struct Variant {
    pub batch_size: usize,
    pub described: Arc<ModelDesc>,
    path: PathBuf,
    /// Keeps a chunk from mixing two versions of a model.
    checksum: u64,
    inputs: Vec<TensorType>,
    outputs: Vec<TensorType>,
}

impl Variant {
    fn read(batch_size: usize, path: &Path, loader: Loader) -> Result<Self> {
        require!(batch_size > 0, ACL_ERROR_INVALID_PARAM, "a batch size must be positive");
        // It may be loaded much later, in another working directory.
        let path = std::path::absolute(path)
            .map_err(|error| Error::new(ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID, error.to_string()))?;
        let (description, checksum) =
            Source::file(&path, loader).inspect(|om| Ok((om.description()?, om.checksum())))?;
        let described = ModelDesc::new(description, None, &[]);
        let signature = &described.signature;
        let types = |side| described.ports(side).iter().map(|each| each.port.ty(&[])).collect::<Option<Vec<_>>>();
        let types = types(Side::Input).zip(types(Side::Output));
        let (inputs, outputs) = types.filter(|_| !signature.ranged && signature.gears.is_none()).ok_or_else(|| {
            Error::invalid_param("it has gears or ranges")
                .with_solution("Compile each variant with a fixed --input_shape.")
        })?;
        Ok(Self { batch_size, described: Arc::new(described), path, checksum, inputs, outputs })
    }

    pub fn types(&self, side: Side) -> &[TensorType] {
        match side {
            Side::Input => &self.inputs,
            Side::Output => &self.outputs,
        }
    }

    pub fn ty(&self, side: Side, index: usize) -> Result<&TensorType> {
        self.described.port(side, index).map(|_| &self.types(side)[index])
    }

    pub fn name(&self, side: Side, index: usize) -> &str {
        &self.described.ports(side)[index].port.tensor
    }

    pub fn label(&self, side: Side, index: usize) -> String {
        format!("{} {index} ('{}')", side.name(), self.name(side, index).escape_debug())
    }

    pub fn check_size(&self, side: Side, index: usize, allocated: usize) -> Result<()> {
        let needed = self.ty(side, index)?.bytes();
        require!(
            needed <= allocated,
            ACL_ERROR_INVALID_PARAM,
            "at batch size {}, {} needs {needed} bytes, but its buffer has {allocated}",
            self.batch_size,
            self.label(side, index)
        );
        Ok(())
    }

    pub fn check_link(&self, input: usize, output: usize) -> Result<()> {
        let (read, written) = (self.ty(Side::Input, input)?, self.ty(Side::Output, output)?);
        require!(
            read.bytes() == written.bytes(),
            ACL_ERROR_INVALID_PARAM,
            "at batch size {}, {} is {read} and {} is {written}, but a link needs equal sizes",
            self.batch_size,
            self.label(Side::Input, input),
            self.label(Side::Output, output)
        );
        Ok(())
    }

    /// All variants use the same buffers, so only their shapes may differ.
    fn check_like(&self, first: &Self) -> Result<()> {
        for side in [Side::Input, Side::Output] {
            let [own, expected] =
                [self, first].map(|variant| variant.types(side).iter().map(|ty| ty.dtype.name()).collect::<Vec<_>>());
            require!(
                own == expected,
                ACL_ERROR_INVALID_PARAM,
                "its {}s are {own:?}, but those of batch size {} are {expected:?}",
                side.name(),
                first.batch_size
            );
        }
        Ok(())
    }
}

/// A variant in the model registry, where dumps and failure reports find it.
struct Loaded(Arc<Model>);

impl Drop for Loaded {
    fn drop(&mut self) {
        // It fails only if the program has unloaded the id itself.
        _ = registry::unload(self.0.id);
    }
}

#[derive(Clone)]
pub struct Variants {
    files: Arc<BTreeMap<usize, Variant>>,
    residency: Residency,
    loader: Loader,
    loaded: BTreeMap<usize, Arc<Loaded>>,
    /// The device of the chunk's buffers, once it has them.
    device: Option<&'static Device>,
}

impl Variants {
    /// Reads the descriptions, and loads nothing.
    pub fn read(listed: &[(usize, &Path)], residency: Residency, loader: Loader) -> Result<Self> {
        require!(!listed.is_empty(), ACL_ERROR_INVALID_PARAM, "a chunk needs at least one variant");
        let mut files = BTreeMap::new();
        for &(batch_size, path) in listed {
            let read = || {
                let variant = Variant::read(batch_size, path, loader)?;
                files.values().next().map_or(Ok(()), |first| variant.check_like(first)).map(|()| variant)
            };
            let variant =
                read().map_err(|error| error.within(format_args!("the variant of batch size {batch_size}")))?;
            let is_new = files.insert(batch_size, variant).is_none();
            require!(is_new, ACL_ERROR_INVALID_PARAM, "batch size {batch_size} is listed twice");
        }
        Ok(Self { files: Arc::new(files), residency, loader, loaded: BTreeMap::new(), device: None })
    }

    pub(super) fn unloaded(&self) -> Self {
        Self { loaded: BTreeMap::new(), device: None, ..self.clone() }
    }

    /// The batch sizes, in ascending order.
    pub(super) fn batch_sizes(&self) -> Vec<usize> {
        self.files.keys().copied().collect()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Variant> {
        self.files.values()
    }

    pub(super) fn get(&self, batch_size: usize) -> Result<&Variant> {
        let missing = || format!("no variant has batch size {batch_size}; there are {:?}", self.batch_sizes());
        self.files.get(&batch_size).ok_or_else(|| Error::invalid_param(missing()))
    }

    pub(super) fn load_first(&mut self, batch_size: usize, device: &'static Device) -> Result<()> {
        self.device = Some(device);
        let resident = if self.residency == Residency::All { self.batch_sizes() } else { vec![batch_size] };
        resident.into_iter().try_for_each(|each| self.load(each).map(drop))
    }

    /// After a failure the old variant is loaded again; if even that fails, the next run tries once more.
    pub(super) fn switch(&mut self, from: usize, to: usize) -> Result<()> {
        if self.residency == Residency::All {
            return Ok(());
        }
        self.check_device()?;
        // The old plans keep their packed weights for the new variant to find. All else is released first.
        let _weights = self.loaded.remove(&from).map(|old| old.0.plans().to_vec());
        self.load(to).map(drop).inspect_err(|_| drop(self.load(from)))
    }

    /// The variant's model, which is loaded unless it is resident.
    pub(super) fn load(&mut self, batch_size: usize) -> Result<Arc<Model>> {
        if let Some(loaded) = self.loaded.get(&batch_size) {
            return Ok(loaded.0.clone());
        }
        let model = self.load_file(self.get(batch_size)?);
        let model = model.map_err(|error| error.within(format_args!("the variant of batch size {batch_size}")))?;
        registry::insert(model.clone());
        self.loaded.insert(batch_size, Arc::new(Loaded(model.clone())));
        Ok(model)
    }

    fn load_file(&self, variant: &Variant) -> Result<Arc<Model>> {
        self.check_device()?;
        let siblings = self.loaded.values().flat_map(|loaded| loaded.0.plans()).cloned().collect();
        let options = LoadOptions { siblings, checksum: Some(variant.checksum), ..LoadOptions::default() };
        let model = load(Source::file(&variant.path, self.loader), &options)?;
        if model.has_variables() && self.files.len() > 1 {
            return Err(Error::invalid_param("it has variables, which a swap would lose")
                .with_solution("Keep the state in an input and a linked output."));
        }
        Ok(model)
    }

    fn check_device(&self) -> Result<()> {
        let current = loading_context()?.device;
        let home = self.device.unwrap_or(current);
        let (home_id, current_id) = (home.id, current.id);
        require!(home == current, ACL_ERROR_INVALID_PARAM, "the chunk is on device {home_id}, not on {current_id}");
        Ok(())
    }
}
