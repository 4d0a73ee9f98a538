//! Sets of the program's callbacks.

use std::sync::Arc;

use parking_lot::Mutex;

type Watcher<Event> = Arc<dyn Fn(Event) + Send + Sync>;

/// Callbacks by key, called in the order of their registration.
pub struct Watchers<Key, Event>(Mutex<Vec<(Key, Watcher<Event>)>>);

impl<Key: PartialEq, Event: Copy + 'static> Watchers<Key, Event> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Replaces the callback under `key`; `None` removes it.
    pub fn set(&self, key: Key, watcher: Option<impl Fn(Event) + Send + Sync + 'static>) {
        let mut watchers = self.0.lock();
        watchers.retain(|(present, _)| *present != key);
        watchers.extend(watcher.map(|watcher| (key, Arc::new(watcher) as Watcher<Event>)));
    }

    pub fn remove(&self, key: Key) {
        self.set(key, None::<fn(Event)>);
    }

    pub fn announce(&self, event: Event) {
        // A callback may re-enter the API, so none is called under the lock.
        let watchers: Vec<_> = self.0.lock().iter().map(|(_, watcher)| watcher.clone()).collect();
        watchers.iter().for_each(|watcher| watcher(event));
    }
}
