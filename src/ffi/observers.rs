//! Hands dump, profile and precision to the model manager, and starts and ends them with `aclInit` and `aclFinalize`.

use std::sync::{Arc, Once};

use crate::error::{ACL_SUCCESS, Result};
use crate::inspect::model_run::ModelWatch;
use crate::inspect::{dump, profile};
use crate::model::manager::inspection::{INSPECT, Inspection};
use crate::plan::{Inspector, Observer, Program};
use crate::runtime::lifecycle::{self, Moment};
use crate::runtime::messages;
use crate::runtime::observer::Subject;
use crate::tensor;

/// No program's callback has this category and address.
const OWN: (i32, usize) = (-1, 0);

/// Must come before the first init.
pub fn follow_lifecycle() {
    static HOOKS: Once = Once::new();
    HOOKS.call_once(|| {
        INSPECT.get_or_init(|| |flags| Ok(Box::new(ModelWatch::new(flags)?)));
        let at_init = |_: &[u8]| {
            let Err(error) = start() else { return ACL_SUCCESS };
            shut_down();
            let code = error.code;
            messages::record("aclInit", error);
            code
        };
        let at_finalize = |_: &[u8]| {
            shut_down();
            ACL_SUCCESS
        };
        // Adding fails only where it calls the hook, which is after an init.
        let _ = lifecycle::add_hook((Moment::Init, OWN.0, OWN.1), Arc::new(at_init));
        let _ = lifecycle::add_hook((Moment::Finalize, OWN.0, OWN.1), Arc::new(at_finalize));
    });
}

fn start() -> Result<()> {
    let Some(config) = lifecycle::config() else { return Ok(()) };
    config.dump.iter().try_for_each(dump::start_from_config)?;
    config.profiler.iter().try_for_each(profile::start_from_config)
}

fn shut_down() {
    dump::shut_down();
    profile::shut_down();
}

impl Inspection for ModelWatch {
    fn needs_graph(&self) -> bool {
        ModelWatch::needs_graph(self)
    }

    fn begin<'a>(
        &'a self,
        subject: Subject<'a>,
        source: Option<&Program>,
        inner: &'a dyn Observer,
    ) -> tensor::Result<Option<Box<dyn Inspector + 'a>>> {
        ModelWatch::begin(self, subject, source, inner)
    }
}
