//! Loading straight from ONNX, with no .om between.

use std::sync::Arc;

use bytes::Bytes;

use super::Model;
use super::load::{LoadOptions, Prepared, loading_context};
use super::source::Source;
use crate::error::*;
use crate::model::compile::{self, Code, Event, Flags, Options, Refusal, compile};
use crate::model::custom::Libraries;
use crate::model::om::ExternalWeights;
use crate::runtime::log::{self, Level};
use crate::tensor::Block;

/// `words` are atc's flags. The model is built for the device's own chip.
pub fn load_onnx(source: Source<'_>, words: Vec<String>, options: &LoadOptions) -> Result<Arc<Model>> {
    let context = loading_context()?;
    let flags = Flags::parse(words.into_iter().chain([format!("--soc_version={}", context.device.chip().name)]))?;
    let onnx = match source {
        Source::File(path) => compile::Source::open(path)?,
        Source::Memory(bytes) => compile::Source { bytes: Bytes::from_owner(Block::copy_of(bytes)?), path: None },
    };
    let libraries = Libraries::named_in(&flags)?;
    let mut report = |event| {
        if let Event::Warning(warning) = event {
            log::write(Level::Warning, log::ENGINE, warning);
        }
    };
    let mut compiled = compile(&onnx, &Options::from_flags(&flags)?, &libraries.settings(), &mut report)?;
    compiled.attachments.extend(libraries.attachments());
    // Its weights may lie in the ONNX file, or in external data.
    let image = compiled.private_image()?;
    drop((compiled, onnx));
    Prepared::new(image.model(&ExternalWeights::default())?, options, context.device, None)?
        .into_model(options, context)
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal.code {
            Code::Unreadable => ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID,
            Code::UnsupportedOperator | Code::UnsupportedUse | Code::Internal => ACL_ERROR_GE_FAILURE,
            _ => ACL_ERROR_GE_PARAM_INVALID,
        };
        Self::new(code, refusal.to_string())
    }
}
