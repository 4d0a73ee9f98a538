//! Init and finalize: one counter for the process. Runtime calls do not test it.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::config::{self, Config};
use super::machine::{device, machine};
use super::{context, messages, setup};
use error::require;
use error::*;

/// A callback of the program. It gets the configuration's text at init and none at finalize, and returns a code.
pub type Hook = Arc<dyn Fn(&[u8]) -> i32 + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HookKind {
    Init,
    Finalize,
}

/// Identifies a hook by its kind, the category that the program gave, and the address of its function.
pub type HookKey = (HookKind, i32, usize);

struct State {
    count: u64,
    is_finalized: bool,
    /// The configuration of the first successful init, which every later one must repeat.
    first_text: Option<Vec<u8>>,
    config: Option<Arc<Config>>,
    hooks: Vec<(HookKey, Hook)>,
}

static STATE: Mutex<State> =
    Mutex::new(State { count: 0, is_finalized: false, first_text: None, config: None, hooks: Vec::new() });

/// The configuration that `aclInit` read. `None` after the shutdown.
pub fn config() -> Option<Arc<Config>> {
    STATE.lock().config.clone()
}

pub fn default_device() -> Option<u32> {
    config()?.default_device
}

/// `start` runs after the program's hooks. If either fails, the process is not initialised.
pub fn init(path: Option<&Path>, start: impl FnOnce(&Config) -> Result<()>) -> Result<()> {
    sys::fork::mark_in_use();
    let mut state = STATE.lock();
    if state.count > 0 {
        state.count += 1;
        return Err(Error::new(ACL_ERROR_REPEAT_INITIALIZE, "the process is initialised already"));
    }
    machine()?;
    let text = path.map_or(Ok(Vec::new()), config::read)?;
    let config = Config::parse(&text).map_err(|error| error.within(path.unwrap_or(Path::new("")).display()))?;
    let is_same = state.first_text.as_ref().is_none_or(|first| config::is_same(first, &text));
    require!(is_same, ACL_ERROR_INVALID_PARAM, "the configuration differs from that of the process's first aclInit");
    config.default_device.map(device).transpose()?;
    context::FALLBACK.get_or_init(|| || default_device().map(|id| setup::set_device(device(id)?)));
    messages::share(config.shares_messages);
    let was_first = state.first_text.replace(text.clone()).is_none();
    let config = Arc::new(config);
    (state.count, state.is_finalized, state.config) = (1, false, Some(config.clone()));
    drop(state);
    run_hooks(HookKind::Init, &text).and_then(|()| start(&config)).inspect_err(|_| {
        let mut state = STATE.lock();
        (state.count, state.config) = (0, None);
        state.first_text.take_if(|_| was_first);
    })
}

/// Shuts down whatever the count. `stop` runs after the program's hooks.
pub fn finalize(stop: fn()) -> Result<()> {
    let mut state = STATE.lock();
    require!(!state.is_finalized, ACL_ERROR_REPEAT_FINALIZE, "the process is finalised already");
    (state.count, state.is_finalized, state.config) = (0, true, None);
    drop(state);
    shut_down(stop)
}

/// Undoes one init, and shuts down after the last. Also returns the count that is left.
pub fn release(stop: fn()) -> (u64, Result<()>) {
    let mut state = STATE.lock();
    match state.count {
        0 => (0, Err(Error::new(ACL_ERROR_REPEAT_FINALIZE, "the process is not initialised"))),
        1 => {
            (state.count, state.is_finalized, state.config) = (0, true, None);
            drop(state);
            (0, shut_down(stop))
        }
        _ => {
            state.count -= 1;
            (state.count, Ok(()))
        }
    }
}

fn shut_down(stop: fn()) -> Result<()> {
    let outcome = run_hooks(HookKind::Finalize, &[]);
    stop();
    sys::pool::shut_down();
    outcome
}

/// An init hook that comes after init is called at once.
pub fn add_hook(key: HookKey, hook: Hook) -> Result<()> {
    let mut state = STATE.lock();
    state.hooks.retain(|(present, _)| *present != key);
    state.hooks.push((key, hook.clone()));
    let missed = state.first_text.clone().filter(|_| key.0 == HookKind::Init && state.count > 0);
    drop(state);
    missed.map_or(Ok(()), |text| call(&hook, &text))
}

pub fn remove_hook(key: HookKey) {
    STATE.lock().hooks.retain(|(present, _)| *present != key);
}

fn run_hooks(kind: HookKind, text: &[u8]) -> Result<()> {
    let hooks = STATE.lock().hooks.clone();
    hooks.iter().filter(|(key, _)| key.0 == kind).try_for_each(|(_, hook)| call(hook, text))
}

fn call(hook: &Hook, text: &[u8]) -> Result<()> {
    match hook(text) {
        ACL_SUCCESS => Ok(()),
        code => Err(Error::new(code, format!("a registered callback returned {code}"))),
    }
}
