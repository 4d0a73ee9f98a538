//! The two phases that all operators share. The build generates the exports from `eager::aclnn`.

use eager::{Call, EXECUTORS};
use runtime::machine::machine;
use runtime::memory::Range;
use runtime::stream;

use super::descriptors::{aclOpExecutor, aclScalar, aclTensor, aclnnStatus};
use crate::prelude::*;

include!(concat!(env!("OUT_DIR"), "/aclnn.rs"));

/// `boundary`, with aclnn's one code for all failures of the runtime. The message and the checker keep the cause.
fn phase(call: &str, body: impl FnOnce() -> Result<()>) -> aclnnStatus {
    let code = boundary(call, body);
    if is_runtime_code(code) { ACLNN_ERR_RUNTIME_ERROR } else { code }
}

fn null(name: &str) -> Error {
    Error::new(ACLNN_ERR_PARAM_NULLPTR, format!("{name} must not be NULL"))
}

/// Phase one. `required` has the name and the value of each handle that must not be NULL.
fn prepare(
    call: &str,
    operator: &'static str,
    required: &[(&str, usize)],
    workspaceSize: Out<u64>,
    executor: Out<*mut aclOpExecutor>,
    front_end: &dyn Fn(&mut Call) -> tensor::Result<()>,
) -> aclnnStatus {
    phase(call, || {
        if let Some((name, _)) = required.iter().find(|&&(_, handle)| handle == 0) {
            return Err(null(name));
        }
        let size = workspaceSize.optional().ok_or_else(|| null("workspaceSize"))?;
        let handle = executor.optional().ok_or_else(|| null("executor"))?;
        let executor = Call::prepare(operator, machine()?.chip(), front_end)?;
        size.write(executor.workspace_bytes() as u64);
        handle.write(EXECUTORS.create(executor));
        Ok(())
    })
}

/// Phase two. It consumes the executor even if it fails.
fn launch(
    call: &str,
    workspace: *mut c_void,
    size: u64,
    executor: *mut aclOpExecutor,
    stream: aclrtStream,
) -> aclnnStatus {
    phase(call, || {
        if executor.is_null() {
            return Err(null("executor"));
        }
        let executor = EXECUTORS.remove(executor).map_err(|error| {
            error
                .within("executor")
                .with_solution("An executor runs once. Call GetWorkspaceSize again for each launch.")
        })?;
        executor.launch(Range::new(workspace.addr(), size as usize), &stream::for_submission(stream)?)
    })
}
