//! The source of a model's bytes, and the error codes for a bad source.

use std::path::Path;

use bytes::Bytes;

use compiler::compiled::Description;
use compiler::om::{Container, ExternalWeights};
use compiler::plugins::Loader;
use compiler::vendor::{VendorModel, is_vendor_image};
use error::*;
use sys::access::{Access, Leases};
use sys::borrow::read_in_place;
use tensor::Block;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub(crate) origin: Origin<'a>,
    /// Loads the native code that the model needs.
    pub(crate) loader: Loader,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    File(&'a Path),
    /// The caller may free it after the call.
    Memory(&'a [u8]),
}

impl<'a> Source<'a> {
    pub fn file(path: &'a Path, loader: Loader) -> Self {
        Self { origin: Origin::File(path), loader }
    }

    pub fn memory(image: &'a [u8], loader: Loader) -> Self {
        Self { origin: Origin::Memory(image), loader }
    }

    /// Copies an image. A vendor's model gives its stand-in.
    pub fn open(self, access: &Access) -> Result<Container> {
        Ok(match (self.origin, self.vendor_model()?) {
            (Origin::File(path), Some(vendor)) => vendor.stand_in_for_file(path, self.loader)?,
            (Origin::Memory(image), Some(vendor)) => vendor.stand_in(image, None, self.loader)?,
            (Origin::File(path), None) => Container::open_with(path, access)?,
            (Origin::Memory(image), None) => Container::parse(Bytes::from_owner(Block::copy_of(image)?))?,
        })
    }

    /// Makes something that depends on neither the files nor the image. `make` is told how to read external weights.
    ///
    /// All is read in place at first. If the result turns out to refer to a file, it is made again from copies.
    pub fn load<T>(self, make: impl Fn(Container, &Access) -> Result<T>) -> Result<T> {
        // A range model keeps its weights' source, so there is no use in trying.
        if !self.description()?.signature.ranged {
            let leases = Leases::default();
            let access = Access::Leased(leases.clone());
            let outcome = self.read(&access, |container| make(container, &access));
            if leases.count() == 0 {
                return outcome;
            }
        }
        make(self.open(&Access::Copied)?, &Access::Copied)
    }

    /// Reads the model in place, for a result that holds none of its bytes.
    pub fn inspect<T>(self, read: impl Fn(Container) -> Result<T>) -> Result<T> {
        self.read(&Access::InPlace, read)
    }

    /// Reads an image in place. If the result turns out to refer to it, it is made again from a copy.
    fn read<T>(self, access: &Access, read: impl Fn(Container) -> Result<T>) -> Result<T> {
        if let Origin::Memory(image) = self.origin
            && !is_vendor_image(image)
            && let Some(outcome) = read_in_place(image, |bytes| read(Container::parse(bytes)?))
        {
            return outcome;
        }
        read(self.open(access)?)
    }

    /// A vendor's model is described without its source.
    pub fn description(self) -> Result<Description> {
        match self.vendor_model()? {
            Some(vendor) => Ok(vendor.description),
            None => self.inspect(|container| Ok(container.description()?)),
        }
    }

    fn vendor_model(self) -> Result<Option<VendorModel>> {
        Ok(match self.origin {
            Origin::File(path) => VendorModel::open(path)?,
            Origin::Memory(image) => is_vendor_image(image).then(|| VendorModel::read(image)).transpose()?,
        })
    }

    pub(crate) fn external_weights(self) -> ExternalWeights {
        match self.origin {
            Origin::File(path) => ExternalWeights::beside(path),
            Origin::Memory(_) => ExternalWeights::default(),
        }
    }
}

/// A size query has one code for all bad content.
pub(crate) fn as_query_error(error: Error) -> Error {
    match error.code {
        ACL_ERROR_INVALID_PARAM | ACL_ERROR_GE_EXEC_MODEL_DATA_SIZE_INVALID => {
            error.with_code(ACL_ERROR_GE_PARAM_INVALID)
        }
        _ => error,
    }
}
