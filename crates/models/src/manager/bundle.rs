//! Bundles: several models in one file, which share their variables and operator state.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::engine::Sizes;
use super::load::{LoadOptions, Prepared, loading_context, sizes_of};
use super::registry;
use super::scope::{Scope, Variables};
use super::source::{Source, as_query_error};
use compiler::compiled::{CompiledModel, Tag};
use compiler::om::{Container, ExternalWeights, Section, write_sections};
use compiler::plugins::Loader;
use error::require;
use error::*;
use runtime::memory::Range;
use sys::access::Access;

static BUNDLES: Mutex<BTreeMap<u32, Arc<Bundle>>> = Mutex::new(BTreeMap::new());

pub struct Bundle {
    id: u32,
    members: Vec<CompiledModel>,
    scope: Arc<Scope>,
    loader: Loader,
    /// The ids that opening it gave its members; `None` if it loaded none.
    first_ids: Option<Vec<u32>>,
    /// Every model of it that is loaded; `None` once the bundle is unloaded.
    loaded: Mutex<Option<Vec<u32>>>,
}

/// The memory that a bundle needs, in bytes.
#[derive(Default)]
pub struct BundleSizes {
    pub variables: usize,
    pub members: Vec<Sizes>,
}

fn variables_of(members: &[CompiledModel]) -> Result<Variables> {
    Variables::of(members.iter().map(|member| &member.graph))
}

/// Refuses members that disagree on a variable's type. All weights are embedded.
pub fn write(members: &[CompiledModel], out: &mut dyn io::Write) -> io::Result<()> {
    variables_of(members).map_err(io::Error::other)?;
    let mut images = vec![Vec::new(); members.len()];
    members.iter().zip(&mut images).try_for_each(|(member, image)| member.write_to(image))?;
    write_sections(&images.iter().map(|image| Section::new(Tag::MEMBER, image)).collect::<Vec<_>>(), out)
}

fn read_members(container: &Container, external: &ExternalWeights) -> Result<Vec<CompiledModel>> {
    if !container.is_bundle() {
        return Err(
            Error::invalid_param("the file is a single model").with_solution("Make a bundle with `softacl bundle`.")
        );
    }
    let images = container.sections(|tag| tag == Tag::MEMBER)?;
    images.into_iter().map(|(_, image)| Ok(Container::parse(image)?.model(external)?)).collect()
}

pub fn query(source: Source<'_>) -> Result<BundleSizes> {
    let members = read_members(&source.open(&Access::InPlace).map_err(as_query_error)?, &source.external_weights())?;
    let variables = variables_of(&members)?.bytes();
    let sizes = |member: CompiledModel| match member.description.signature.ranged {
        true => Ok(Sizes::default()),
        false => sizes_of(member, source.loader),
    };
    Ok(BundleSizes { variables, members: members.into_iter().map(sizes).collect::<Result<_>>()? })
}

/// Gives the bundle's id. With `load_all` every member is loaded, or none.
pub fn open(source: Source<'_>, variable_block: Option<Range>, load_all: bool) -> Result<u32> {
    let context = loading_context()?;
    let external = ExternalWeights { access: Access::Copied, ..source.external_weights() };
    let members = read_members(&source.open(&external.access)?, &external)?;
    let scope = Arc::new(Scope::new(context.device, &variables_of(&members)?, variable_block)?);
    let id = registry::issue_id(true)?;
    let options = LoadOptions::default();
    let load = |member: &CompiledModel| {
        Prepared::new(member.clone(), &options, context.device, source.loader, Some((id, scope.clone())))?
            .into_model(&options, context.clone())
    };
    let models = members.iter().filter(|_| load_all).map(load).collect::<Result<Vec<_>>>()?;
    let ids: Vec<_> = models.into_iter().map(registry::insert).collect();
    let bundle = Bundle {
        id,
        members,
        scope,
        loader: source.loader,
        first_ids: load_all.then(|| ids.clone()),
        loaded: Some(ids).into(),
    };
    BUNDLES.lock().insert(id, Arc::new(bundle));
    Ok(id)
}

pub fn get(id: u32) -> Result<Arc<Bundle>> {
    BUNDLES.lock().get(&id).cloned().ok_or_else(|| unknown(id))
}

/// Unloads the members that remain. The variables go with the last run that uses them.
pub fn unload(id: u32) -> Result<()> {
    let bundle = BUNDLES.lock().remove(&id).ok_or_else(|| unknown(id))?;
    let loaded = bundle.loaded.lock().take();
    loaded.into_iter().flatten().try_for_each(registry::remove)
}

fn unknown(id: u32) -> Error {
    Error::new(ACL_ERROR_INVALID_BUNDLE_MODEL_ID, format!("no bundle has id {id}: it was never loaded, or is unloaded"))
}

pub fn member_at<T>(members: &[T], index: usize) -> Result<&T> {
    let missing = || Error::invalid_param(format!("the bundle has no member {index}; the count is {}", members.len()));
    members.get(index).ok_or_else(missing)
}

impl Bundle {
    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    pub fn model_id(&self, index: usize) -> Result<u32> {
        let none = || Error::new(ACL_ERROR_API_NOT_SUPPORT, "the bundle was opened without loading its members");
        member_at(self.first_ids.as_ref().ok_or_else(none)?, index).copied()
    }

    /// Gives a fresh id each time.
    pub fn load_member(&self, index: usize, options: &LoadOptions) -> Result<u32> {
        let member = member_at(&self.members, index)?.clone();
        let context = loading_context()?;
        let prepared =
            Prepared::new(member, options, context.device, self.loader, Some((self.id, self.scope.clone())))?;
        let model = prepared.into_model(options, context)?;
        let mut loaded = self.loaded.lock();
        loaded.as_mut().ok_or_else(|| unknown(self.id))?.push(model.id);
        Ok(registry::insert(model))
    }

    pub fn unload_member(&self, id: u32) -> Result<()> {
        let take = |ids: &mut Vec<u32>| Some(ids.swap_remove(ids.iter().position(|&each| each == id)?));
        let was_loaded = self.loaded.lock().as_mut().and_then(take).is_some();
        require!(was_loaded, ACL_ERROR_INVALID_PARAM, "model {id} is not loaded from bundle {}", self.id);
        registry::remove(id)
    }
}
