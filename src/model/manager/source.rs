//! Where a model's bytes come from, and the codes with which bad ones are refused.

use std::path::Path;

use bytes::Bytes;

use crate::error::*;
use crate::model::compiled::Description;
use crate::model::om::{Container, ExternalWeights, OmError};
use crate::model::vendor::{VendorModel, is_vendor_image};
use crate::sys::borrow::read_in_place;
use crate::tensor::Block;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Path),
    /// The caller may free it after the call.
    Memory(&'a [u8]),
}

impl Source<'_> {
    /// Copies the file or the image, so that the result depends on neither. A vendor's model gives its stand-in.
    pub fn open(self) -> Result<Container> {
        if let Some(vendor) = self.vendor_model()? {
            return match self {
                Self::File(path) => vendor.stand_in_for_file(path),
                Self::Memory(image) => vendor.stand_in(image, None),
            };
        }
        Ok(match self {
            Self::File(path) => Container::open_copy(path)?,
            Self::Memory(image) => Container::parse(Bytes::from_owner(Block::copy_of(image)?))?,
        })
    }

    /// Reads an image in place. If the result turns out to refer to it, it is made again from a copy.
    pub fn read<T>(self, read: impl Fn(Container) -> Result<T>) -> Result<T> {
        if let Self::Memory(image) = self
            && !is_vendor_image(image)
            && let Some(outcome) = read_in_place(image, |bytes| read(Container::parse(bytes)?))
        {
            return outcome;
        }
        read(self.open()?)
    }

    /// Reads a file in place too, for a result that holds none of its bytes.
    pub fn inspect<T>(self, read: impl Fn(Container) -> Result<T>) -> Result<T> {
        match self {
            Self::File(path) if self.vendor_model()?.is_none() => read(Container::open(path)?),
            _ => self.read(read),
        }
    }

    /// A vendor's model is described without its source.
    pub fn description(self) -> Result<Description> {
        match self.vendor_model()? {
            Some(vendor) => Ok(vendor.description),
            None => self.inspect(|container| Ok(container.description()?)),
        }
    }

    fn vendor_model(self) -> Result<Option<VendorModel>> {
        Ok(match self {
            Self::File(path) => VendorModel::open(path)?,
            Self::Memory(image) => is_vendor_image(image).then(|| VendorModel::read(image)).transpose()?,
        })
    }

    /// For a model that stays loaded.
    pub fn copied_external_weights(self) -> ExternalWeights {
        ExternalWeights { copied: true, ..self.external_weights() }
    }

    pub fn external_weights(self) -> ExternalWeights {
        match self {
            Self::File(path) => ExternalWeights::beside(path),
            Self::Memory(_) => ExternalWeights::default(),
        }
    }
}

impl From<OmError> for Error {
    fn from(error: OmError) -> Self {
        let code = match error {
            OmError::Unreadable { .. } => ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID,
            OmError::NoRoom(_) => ACL_ERROR_GE_MEMORY_ALLOCATION,
            OmError::TooShort(_) => ACL_ERROR_INVALID_PARAM,
            OmError::Foreign(_) | OmError::WrongLength { .. } => ACL_ERROR_GE_EXEC_MODEL_DATA_SIZE_INVALID,
            OmError::TooNew(_) | OmError::Bundle | OmError::Corrupt(_) => ACL_ERROR_GE_PARAM_INVALID,
            OmError::ExternalWeight { .. } => ACL_ERROR_GE_FAILURE,
        };
        Self::new(code, error.to_string())
    }
}

/// A size query has one code for all bad content.
pub fn as_query_error(error: Error) -> Error {
    match error.code {
        ACL_ERROR_INVALID_PARAM | ACL_ERROR_GE_EXEC_MODEL_DATA_SIZE_INVALID => {
            error.with_code(ACL_ERROR_GE_PARAM_INVALID)
        }
        _ => error,
    }
}
