//! Operators from users' shared libraries, which atc embeds in a model.

mod library;
mod operator;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use library::Library;
pub use operator::OperatorStates;

use super::compile::{self, Code, Flags};
use super::compiled::{Attachment, Tag};
use graph::frontend;
use graph::{Node, Resolver};
use ops::{Builder, Value};
use plan::Settings;
use sys::file::map_file;
use tensor::Result;

const OPT_IN: &str = "SOFTACL_ALLOW_EMBEDDED_CODE";

static ALLOWED: AtomicBool = AtomicBool::new(false);

/// Whether a model file may bring code into the process, as the variable allows too.
pub fn allow_embedded_code(allowed: bool) {
    ALLOWED.store(allowed, Relaxed);
}

/// The libraries of one model, which stay loaded at least as long as this.
#[derive(Clone, Default)]
pub struct Libraries(Vec<Arc<Library>>);

impl Libraries {
    /// Those that `--custom_op_library` names. Naming one is consent to run it.
    pub fn named_in(flags: &Flags) -> compile::Result<Self> {
        let load = |path: PathBuf| {
            let unusable =
                |code: Code, cause: String| code.because(format!("--custom_op_library {}: {cause}", path.display()));
            let image = map_file(&path).map_err(|error| unusable(Code::Unreadable, error.to_string()))?;
            Library::shared(&image, true).map_err(|error| unusable(Code::BadValue, error.message))
        };
        flags.paths("custom_op_library").into_iter().map(load).collect::<compile::Result<_>>().map(Self)
    }

    /// Those in a model file. One that is not loaded yet needs the opt-in.
    pub fn embedded_in(attachments: &[Attachment]) -> Result<Self> {
        let may_load = || ALLOWED.load(Relaxed) || std::env::var_os(OPT_IN).is_some_and(|value| value == "1");
        let images = attachments.iter().filter(|attachment| attachment.tag == Tag::OPERATOR_LIBRARY);
        let libraries = images.map(|image| Library::shared(&image.bytes, may_load())).collect::<Result<_>>();
        libraries.map(Self).map_err(|error| error.within("the model's library of custom operators"))
    }

    pub fn attachments(&self) -> Vec<Attachment> {
        self.0.iter().map(|library| Attachment { tag: Tag::OPERATOR_LIBRARY, bytes: library.image.clone() }).collect()
    }

    pub fn settings(&self) -> Settings {
        let custom = (!self.0.is_empty()).then(|| Arc::new(self.clone()) as Arc<dyn Resolver>);
        Settings { custom, ..Settings::default() }
    }

    /// A library and a position in it. The first library that has the operator wins.
    fn find(&self, node: &Node) -> Option<(&Arc<Library>, usize)> {
        self.0.iter().find_map(|library| Some((library, library.position(&node.domain, &node.op_type)?)))
    }
}

impl Resolver for Libraries {
    fn check(&self, node: &Node) -> Result<()> {
        match self.find(node) {
            Some(_) => operator::check(node),
            None => frontend::require(&node.domain, &node.op_type).map(drop),
        }
    }

    fn translate(&self, b: &mut Builder, node: &Node, inputs: &[Option<Value>]) -> Result<Vec<Value>> {
        match self.find(node) {
            Some((library, position)) => operator::translate(library, position, b, node, inputs),
            None => frontend::translate(b, node, inputs),
        }
    }

    /// It may have state or side effects, so it is never folded or merged.
    fn is_pure(&self, _: &Node) -> bool {
        false
    }
}
