//! The hang monitor: on request, snapshots of what every stream and model is doing.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use once_cell::sync::Lazy;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::model::{Activity, Model};
use error::log::{self, Level};
use runtime::lifecycle;
use runtime::machine::machine;
use runtime::stream::Stream;

type ListModels = fn() -> Vec<Arc<Model>>;

const TRIGGER: &str = "exec_record_trigger";
const POLL: Duration = Duration::from_millis(5);
const SNAPSHOTS: usize = 5;
const INTERVAL: Duration = Duration::from_secs(60);

static FOLDER: Lazy<Option<PathBuf>> = Lazy::new(|| sys::env::path("NPU_COLLECT_PATH"));
static IS_WATCHING: Mutex<bool> = Mutex::new(false);

pub(super) fn is_on() -> bool {
    FOLDER.is_some()
}

/// The thread ends with `aclFinalize`, and nothing waits for it at exit.
pub(super) fn start_if_asked(models: ListModels) {
    let Some(folder) = FOLDER.as_deref() else { return };
    let mut is_watching = IS_WATCHING.lock();
    if !*is_watching {
        *is_watching =
            sys::thread::spawn("acl-monitor", move || watch(folder, models, INTERVAL, is_still_wanted)).is_ok();
    }
}

fn is_still_wanted() -> bool {
    let mut is_watching = IS_WATCHING.lock();
    *is_watching = lifecycle::config().is_some();
    *is_watching
}

fn watch(folder: &Path, models: ListModels, interval: Duration, mut is_wanted: impl FnMut() -> bool) {
    let trigger = folder.join(TRIGGER);
    let (mut taken, mut due) = (0, Instant::now());
    while is_wanted() {
        if (taken > 0 || trigger.exists()) && Instant::now() >= due {
            let mut outcome = append_snapshot(folder, &models());
            taken = (taken + 1) % SNAPSHOTS;
            // A trigger that cannot be deleted must not fill the disk, so a new series keeps the interval then.
            let is_over = taken == 0 && fs::remove_file(&trigger).map_err(|error| outcome = Err(error)).is_ok();
            due = Instant::now() + if is_over { Duration::ZERO } else { interval };
            if let Err(error) = outcome {
                log::write(Level::Warning, log::ENGINE, format_args!("the monitor in {}: {error}", folder.display()));
            }
        }
        std::thread::sleep(POLL);
    }
}

fn append_snapshot(folder: &Path, models: &[Arc<Model>]) -> io::Result<()> {
    let devices = machine().map_or(&[][..], |machine| &machine.devices);
    let streams: Vec<_> = devices.iter().flat_map(runtime::stream::on_device).map(|each| stream_json(&each)).collect();
    let models: Vec<_> = models.iter().filter_map(|model| activity_json(model)).collect();
    let line = format!("{}\n", json!({ "time": sys::clock::timestamp(), "streams": streams, "models": models }));
    let path = folder.join(format!("exec_record_{}", std::process::id()));
    OpenOptions::new().create(true).append(true).open(path)?.write_all(line.as_bytes())
}

fn stream_json(stream: &Stream) -> Value {
    let busy = if stream.is_running() { "running" } else { "waiting" };
    let state = if stream.is_idle() { "idle" } else { busy };
    json!({ "device": stream.context.device.id, "stream": stream.id, "state": state })
}

fn activity_json(model: &Model) -> Option<Value> {
    let activity = model.activity.lock();
    let Activity { operator, stream, since } = activity.as_ref()?;
    let (name, seconds) = (&model.described.name, since.elapsed().as_secs_f64());
    Some(json!({ "model": model.id, "name": name, "stream": stream, "operator": operator, "seconds": seconds }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trigger_gives_five_snapshots_and_is_then_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let trigger = folder.path().join(TRIGGER);
        fs::write(&trigger, "").unwrap();
        let mut polls = 0..2 * SNAPSHOTS;
        watch(folder.path(), Vec::new, Duration::ZERO, || polls.next().is_some());
        let record = fs::read_to_string(folder.path().join(format!("exec_record_{}", std::process::id()))).unwrap();
        assert_eq!((record.lines().count(), trigger.exists()), (SNAPSHOTS, false));
    }
}
