mod findings;
mod links;
mod piecemeal;
mod probes;
mod store;
mod view;
mod wake;

use std::collections::{BTreeMap, BTreeSet};

use evenkeel_api::{Key, Kind, Meta, Object, Str, Tuning, Unreadable, names};
use evenkeel_plan::Inputs;

use crate::reconcile::Memory;
use findings::Findings;
pub use findings::Inquiry;
use links::{Link, Links};
pub use piecemeal::is_claimed;
use probes::Probes;
use store::{Store, Swap};
pub(crate) use view::{NoSnapshot, cannot_read};

/// A list that adds more objects than this is worth repacking the indexes for.
const LONG_LIST: usize = 1_000;

/// The objects that plans are made from, and which subjects their changes wake. A subject is a
/// Rollout, an AnalysisRun or an Experiment.
///
/// It is fed by one list and watch per kind, and by the replies to the controller's own requests.
/// It never goes backwards: what a reply has shown stays until the watch shows something newer.
/// Each kind's watch events must come in the order of their resourceVersions, though any may be
/// left out that a later one replaces.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    instance_id: Option<Str>,
    store: Store,
    links: Links,
    feeds: [Feed; Kind::ALL.len()],
    /// The kinds that were last fed one object at a time.
    piecemeal: BTreeSet<Kind>,
    pub(crate) remote: BTreeSet<Kind>,
    /// What Rollouts name and the watch of its kind leaves out: a `workloadRef`'s ReplicaSet, or a
    /// tracked ConfigMap or Secret.
    referenced: BTreeMap<Key, Option<Object>>,
    inputs: BTreeMap<Key, Inputs>,
    woken: BTreeSet<Key>,
    probes: BTreeMap<Key, Probes>,
    findings: Findings,
    /// Whether the controller is writing so much that routine reports should wait.
    pub is_busy: bool,
    /// What each subject's last round left for the next.
    pub(crate) memories: BTreeMap<Key, Memory>,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Feed {
    #[default]
    Awaited,
    Listed,
    Unavailable(String),
}

impl Cache {
    /// For the controller of the Rollouts labelled with this instance id, or with none.
    pub fn new(instance_id: Option<&str>) -> Self {
        Self { instance_id: instance_id.map(Str::new), ..Self::default() }
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.store.get(key).or_else(|| self.referenced.get(key)?.as_ref())
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        let all = self.store.range(Key::new(kind, "", ""), move |key| key.kind == kind);
        all.map(|(_, object)| object)
    }

    /// The resourceVersion up to which the watch of a kind has shown everything.
    pub fn position(&self, kind: Kind) -> u64 {
        self.store.position(kind)
    }

    /// Whether a kind has been listed, and its watch has held since.
    pub fn is_current(&self, kind: Kind) -> bool {
        self.feeds[kind as usize] == Feed::Listed
    }

    /// How many objects are known to be gone ahead of their watch.
    pub fn tombstones(&self) -> usize {
        self.store.tombstones()
    }

    /// Takes in all the objects of a kind as they were at `version`. A Rollout is not planned
    /// until each kind that it reads has been listed, or found [unavailable](Self::unavailable).
    pub fn listed(&mut self, kind: Kind, version: u64, objects: impl IntoIterator<Item = Object>) {
        if version >= self.position(kind) {
            let mut unlisted: BTreeSet<Key> = self.store.keys(kind).cloned().collect();
            let before = self.store.len();
            for object in objects {
                if self.covers(&object) {
                    let key = object.key();
                    unlisted.remove(&key);
                    self.put(&key, object, None);
                }
            }
            for key in &unlisted {
                self.remove(key, version);
            }
            self.store.advance(kind, version);
            if self.store.len() > before + LONG_LIST {
                self.store.repack();
                self.links.repack();
                store::repack(&mut self.inputs);
            }
        }
        self.piecemeal.remove(&kind);
        self.set_feed(kind, Feed::Listed);
    }

    /// Takes in a watch event of type `ADDED` or `MODIFIED`.
    pub fn changed(&mut self, object: Object) {
        if !self.covers(&object) {
            return self.deleted(&object);
        }
        let (key, version) = (object.key(), store::version(&object));
        self.put(&key, object, None);
        self.store.advance(key.kind, version);
    }

    /// Takes in a watch event of type `DELETED`.
    pub fn deleted(&mut self, object: &Object) {
        let (key, version) = (object.key(), store::version(object));
        self.remove(&key, version);
        self.store.advance(key.kind, version);
    }

    /// Takes note that the watch of a kind has broken. Its objects may now lag by any amount, so
    /// the Rollouts that read them are not planned until the kind is next listed.
    pub fn interrupted(&mut self, kind: Kind) {
        self.feeds[kind as usize] = Feed::Awaited;
    }

    /// Takes note that a kind cannot be read, until it is next listed. `why` says what to do.
    pub fn unavailable(&mut self, kind: Kind, why: String) {
        self.reset(kind);
        self.set_feed(kind, Feed::Unavailable(why));
    }

    /// Takes note that a kind's objects are in another cluster. A claim on one may be that of a
    /// third cluster's Rollout, so it is released only if its Rollout has been seen here.
    pub fn mark_remote(&mut self, kind: Kind) {
        self.remote.insert(kind);
    }

    /// Forgets a kind's objects and versions, so that the next list counts however old it seems.
    /// For when the cluster itself has gone back, as after etcd is restored from a backup.
    pub fn reset(&mut self, kind: Kind) {
        for key in self.store.keys(kind).cloned().collect::<Vec<_>>() {
            self.remove(&key, u64::MAX);
        }
        self.store.rewind(kind);
    }

    /// Takes in the state of a ReplicaSet, ConfigMap or Secret that is named. It may lack the hash
    /// label, so it needs a watch of its own, and its Rollout waits for the first such call.
    pub fn referenced(&mut self, key: &Key, object: Option<Object>) {
        let old = self.referenced.insert(key.clone(), object.clone());
        if !old.is_some_and(|old| wake::same(old.as_ref(), object.as_ref())) {
            self.woken.extend(self.links.get(&Link::Reads(key.clone())).iter().cloned());
            self.index_readers(key);
        }
    }

    /// Takes note that such an object cannot be watched, so that its Rollouts wait for it no longer.
    pub fn unwatchable(&mut self, key: &Key, cause: String) {
        let (namespace, name) = (key.namespace.clone(), key.name.clone());
        let metadata = Meta { namespace, name, ..Meta::default() };
        self.referenced(
            key,
            Some(Object::Unreadable(key.kind, Unreadable { metadata, cause }.into())),
        );
    }

    /// Forgets what [`referenced`](Self::referenced) took in, unless a Rollout still names it.
    /// Returns whether it did, in which case the watch can end.
    pub fn unreference(&mut self, key: &Key) -> bool {
        let unused = self.links.get(&Link::Reads(key.clone())).is_empty();
        if unused {
            self.referenced.remove(key);
        }
        unused
    }

    /// What a subject reads, and so what has to be watched for it.
    pub fn inputs(&self, subject: &Key) -> Option<&Inputs> {
        self.inputs.get(subject)
    }

    /// The subjects for which something has changed since they were last planned.
    pub fn take_woken(&mut self) -> BTreeSet<Key> {
        std::mem::take(&mut self.woken)
    }

    /// Those of them that are `idle`. One left here in mid-round needs no further round if that
    /// round plans again after the change.
    pub fn take_woken_if(&mut self, mut idle: impl FnMut(&Key) -> bool) -> Vec<Key> {
        self.woken.extract_if(.., |key| idle(key)).collect()
    }

    pub(crate) fn mark_planned(&mut self, rollout: &Key) {
        self.woken.remove(rollout);
    }

    /// Whether the watch of its kind shows an object. One that it leaves out would go stale here.
    pub(crate) fn covers(&self, object: &Object) -> bool {
        let labels = &object.meta().labels;
        match object.kind() {
            kind if kind.is_planned() => {
                labels.get(names::INSTANCE_ID) == self.instance_id.as_ref()
            }
            kind if kind.is_watched_by_hash() => labels.contains_key(names::HASH),
            Kind::Job => labels.contains_key(names::RUN_UID),
            _ => true,
        }
    }

    /// Takes in a reply to the round of the Rollout `by`, which will plan again unprompted.
    pub(crate) fn replied(&mut self, object: Object, by: &Key) {
        self.put(&object.key(), object, Some(by));
    }

    /// Takes note that the round of the Rollout `by` removed an object, or found it gone.
    pub(crate) fn bury(&mut self, key: &Key, uid: &Str, by: &Key) {
        let swap = self.store.bury(key, uid);
        self.follow(key, swap, Some(by));
    }

    fn put(&mut self, key: &Key, mut object: Object, by: Option<&Key>) {
        if self.store.outdates(key, &object) {
            return;
        }
        object.compact(self.store.get(key).or_else(|| self.sibling(&object)));
        let swap = self.store.put(key, object);
        self.follow(key, Some(swap), by);
    }

    fn sibling(&self, object: &Object) -> Option<&Object> {
        let family = self.links.get(&Link::ControlledBy(object.meta().controller()?.uid.clone()));
        self.store.get(family.iter().find(|key| key.kind == object.kind())?)
    }

    fn remove(&mut self, key: &Key, version: u64) {
        let swap = self.store.remove(key, version);
        self.follow(key, swap, None);
    }

    /// Brings the indexes up to date with a change, and wakes whom it concerns, except `by`.
    fn follow(&mut self, key: &Key, swap: Option<Swap>, by: Option<&Key>) {
        let Some(Swap { old, new }) = swap else { return };
        if wake::same(old.as_ref(), new.as_ref()) {
            return;
        }
        let [before, after] = [&old, &new].map(|it| it.as_ref().map_or_else(Vec::new, Link::of));
        if before != after {
            before.iter().for_each(|link| self.links.remove(link, key));
            after.into_iter().for_each(|link| self.links.insert(link, key));
        }
        if key.kind.is_planned() {
            self.index_inputs(key, new.as_ref());
            self.drop_stale_probes(key, new.as_ref());
            if old.as_ref().map(|it| &it.meta().uid) != new.as_ref().map(|it| &it.meta().uid) {
                self.inquire(key, Vec::new());
            }
        }
        self.index_readers(key);
        let mut woken = std::mem::take(&mut self.woken);
        let is_private = wake::is_a_measurement(old.as_ref(), new.as_ref());
        for object in old.iter().chain(&new) {
            self.concerned(key, object, |subject| {
                let is_concerned = Some(subject) != by && (subject == key || !is_private);
                if is_concerned && !woken.contains(subject) {
                    woken.insert(subject.clone());
                }
            });
        }
        self.woken = woken;
    }

    /// A workload's template says which ConfigMaps and Secrets its Rollouts read.
    fn index_readers(&mut self, key: &Key) {
        if matches!(key.kind, Kind::Deployment | Kind::PodTemplate | Kind::ReplicaSet) {
            for reader in self.links.get(&Link::Reads(key.clone())).to_vec() {
                let tracks =
                    |it: &&Object| matches!(it, Object::Rollout(it) if Tuning::tracks_config(it));
                if let Some(rollout) = self.get(&reader).filter(tracks).cloned() {
                    self.index_inputs(&reader, Some(&rollout));
                }
            }
        }
    }

    fn index_inputs(&mut self, key: &Key, subject: Option<&Object>) {
        let inputs = subject.and_then(|it| Inputs::of(it, |key| self.get(key)));
        if inputs.as_ref() == self.inputs.get(key) {
            return;
        }
        for link in Link::to(&self.inputs.remove(key).unwrap_or_default()) {
            self.links.remove(&link, key);
        }
        let Some(inputs) = inputs else { return };
        for link in Link::to(&inputs) {
            self.links.insert(link, key);
        }
        // A copy has no spare room.
        self.inputs.insert(key.clone(), inputs.clone());
    }

    fn set_feed(&mut self, kind: Kind, feed: Feed) {
        if self.feeds[kind as usize] == feed {
            return;
        }
        self.feeds[kind as usize] = feed;
        let readers = self.inputs.iter().filter(|(_, inputs)| inputs.kinds.contains(&kind));
        self.woken.extend(readers.map(|(rollout, _)| rollout.clone()));
    }
}
