//! Objects to domain types. Knows nothing of what should happen.

mod attempt;
pub mod config;
mod confirmation;
mod drain;
pub mod guest;
pub mod lookup;
mod memo;
pub mod order;
mod plugin_steps;
mod revision;
mod route;
mod services;
mod source;
mod spec;
mod traffic;
mod trial;
pub mod unsupported;
mod wiring;
mod witness;

use std::sync::Arc;

use evenkeel_api::{
    Faults, Invalid, Key, Kind, Object, Opening, Pod, PodTemplate, ReplicaSet, Rollout, Time,
    Tuning, validate,
};
use evenkeel_routers::{Part, selections};

use crate::{Inputs, Snapshot};
pub use attempt::{Attempt, Cause, Turn};
pub use confirmation::{Confirmation, ROUTES_UNANSWERED};
pub use drain::Drain;
pub use memo::{High, Memo, PausedStep, Reach};
pub use revision::Revision;
pub use route::Route;
pub use services::routed_services;
pub use source::Source;
pub use spec::{Pause, Spec, Style, count};
pub use traffic::{Lane, Traffic};
pub use trial::{Analysis, Slot};
pub use witness::Witnesses;

/// What a Rollout's plan reads, but for its ConfigMaps and Secrets.
pub fn inputs(rollout: &Rollout) -> Inputs {
    let spec = Spec::new(rollout, 0);
    let namespace = &rollout.metadata.namespace;
    let services = services::named_services(&spec, false).map(|service| service.key(namespace));
    let parts = spec.parts(&rollout.metadata, &[]);
    let routed = parts.iter().filter(|part| !part.is_plugin()).flat_map(Part::keys);
    let routed = routed.filter(|key| !key.name.is_empty()).cloned();
    let selections = spec.routing().map_or_else(Vec::new, |it| selections(it, &rollout.metadata));
    let guests = rollout.status.guests().map(|it| it.service_name.clone());
    let guests = guests.map(|name| Key::new(Kind::Service, namespace.clone(), name));
    let objects = services.chain(routed).chain(source::key(rollout)).chain(guests);
    let pods = (spec.has_roles() || counts_pods(rollout)).then_some(Kind::Pod);
    // Any Service may be claimed.
    let kinds = [Kind::Rollout, Kind::ReplicaSet, Kind::Service].into_iter().chain(pods);
    let kinds = kinds.chain(spec.trial_kinds()).chain(parts.iter().flat_map(Part::kinds));
    let kinds = kinds.chain(selections.iter().map(|it| it.kind));
    let inputs = Inputs::new(objects.chain(spec.templates(namespace)).collect(), kinds);
    Inputs { selections, ..inputs }
}

/// After an eviction a ReplicaSet's counts are too high for a while, so the pods are counted too.
pub fn counts_pods(rollout: &Rollout) -> bool {
    rollout.spec.restart_at.is_some() || rollout.status.restarted_at.is_some()
}

/// One Rollout and everything around it, at one moment.
pub struct World<'a> {
    pub now: Time,
    pub snapshot: &'a Snapshot,
    pub rollout: Arc<Rollout>,
    pub spec: Spec<'a>,
    pub tuning: Tuning,
    /// `None` if the workload that holds the template cannot be had.
    pub source: Option<Source<'a>>,
    /// Its template with the pins that tracking calls for, unless those cannot be told.
    pinned: Option<PodTemplate>,
    /// The first mistake in the spec, or in what it names.
    pub invalid: Option<Invalid>,
    /// Oldest first.
    pub revisions: Vec<Revision>,
    pub traffic: Traffic,
    pub parts: Vec<Part<'a>>,
    pub objects: Vec<Object>,
    /// Those that have not ended and are not being deleted. `None` if they cannot be listed.
    pub pods: Option<Vec<Arc<Pod>>>,
    /// Whether an inconclusive trial holds the attempt.
    is_inconclusive: bool,
    /// The present or next release window, if the attempt has to keep to them.
    pub window: Option<Opening>,
}

impl<'a> World<'a> {
    pub fn observe(snapshot: &'a Snapshot, now: Time) -> Self {
        let rollout = &*snapshot.subject;
        let spec = Spec::new(rollout, revision::last_replicas(snapshot));
        let (source, checked) = match Source::find(snapshot) {
            Ok(it) => (Some(it), validate::spec(&rollout.spec, it.selector, it.template)),
            Err(invalid) => (None, validate::settings(&rollout.spec).and(Err(invalid))),
        };
        let mut tuning = Tuning::of(rollout);
        tuning.faults.extend(source.iter().flat_map(Source::misplaced));
        let checked = checked.and_then(|()| tuning.faults.first().cloned().map_or(Ok(()), Err));
        let pinned = source.map(|it| config::pinned(snapshot, it.template)).transpose();
        let checked = checked.and_then(|()| pinned.clone().map(drop));
        let checked = checked.and_then(|()| unsupported::check(snapshot));
        let invalid = checked.and_then(|()| trial::check(snapshot, &spec)).err();
        let listed = snapshot.why_unavailable(Kind::Pod).is_none();
        let pods = snapshot.pods.iter().filter(|pod| pod.is_active()).cloned();
        let mut world = Self {
            now,
            snapshot,
            rollout: snapshot.subject.clone(),
            parts: spec.parts(&rollout.metadata, &snapshot.objects),
            spec,
            tuning,
            source,
            pinned: pinned.unwrap_or_default(),
            invalid,
            revisions: Vec::new(),
            traffic: Traffic::default(),
            objects: snapshot.objects.clone(),
            pods: listed.then(|| pods.collect()),
            is_inconclusive: false,
            window: None,
        };
        let told = order::last_told(snapshot, &world.spec, &world.parts);
        world.objects.extend(told.map(|told| told.stand_in(&rollout.metadata)));
        world.revisions = revision::all(&world);
        world.read_traffic(rollout.status.canary.stable_ping_pong == "ping");
        let invalid = world.invalid.take().or_else(|| world.traffic.fault.clone());
        world.invalid = invalid.or_else(|| unsupported::check_routers(&world, Faults::FIRST).err());
        world
    }

    /// Takes in what is the attempt's to say: whether a trial holds it, whether it keeps to the
    /// release windows and, with ping-pong, which Service is the stable one.
    pub fn orient(&mut self, attempt: &Attempt) {
        self.is_inconclusive = attempt.doubt(self).is_some();
        let windows = self.tuning.windows.as_ref().filter(|_| attempt.goes_forward(self));
        self.window = windows.map(|it| it.opening(self.now));
        if self.traffic.stable_is_ping != attempt.stable_is_ping {
            self.read_traffic(attempt.stable_is_ping);
        }
    }

    /// The source of the revision that is wanted.
    pub fn wanted(&self) -> Option<Source<'_>> {
        Some(Source { template: self.pinned.as_ref()?, ..self.source? })
    }

    /// Whether the update may be given no more traffic until a release window opens.
    pub fn is_closed(&self) -> bool {
        self.window.is_some_and(|it| !it.has(self.now))
    }

    /// By how many pods a routed canary may grow at a time, if that is limited.
    pub fn max_surge(&self) -> Option<u32> {
        Some(self.tuning.max_surge.as_ref()?.scaled(self.spec.replicas, true)?.max(1))
    }

    pub fn position(&self, hash: &str) -> Option<usize> {
        self.revisions.iter().position(|revision| revision.hash == hash)
    }

    pub fn revision(&self, hash: &str) -> Option<&Revision> {
        self.position(hash).map(|index| &self.revisions[index])
    }

    /// Also if the revision is gone.
    pub fn is_down(&self, hash: &str) -> bool {
        self.revision(hash).is_none_or(Revision::is_down)
    }

    /// Whether this plan is the one that creates a revision's ReplicaSet.
    pub fn is_creating(&self, hash: &str) -> bool {
        self.revision(hash).is_some_and(|revision| revision.object.metadata.uid.is_empty())
    }

    pub fn pods_of(&self, revision: &Revision) -> impl Iterator<Item = &Arc<Pod>> {
        let owner = &revision.object.metadata;
        self.pods.iter().flatten().filter(move |pod| pod.metadata.is_controlled_by(owner))
    }

    /// The `restartAt` that has yet to be carried out.
    pub fn restart_at(&self) -> Option<Time> {
        self.rollout.spec.restart_at.filter(|at| Some(*at) != self.rollout.status.restarted_at)
    }

    pub fn pods_before(&self, revision: &Revision, at: Time) -> impl Iterator<Item = &Arc<Pod>> {
        self.pods_of(revision).filter(move |pod| pod.metadata.creation_timestamp < Some(at))
    }

    /// When a retiring revision loses its pods, if it has a delay. That starts once nothing leads to it.
    pub fn end_of_delay(&self, revision: &Revision, delay: i64) -> Option<Time> {
        let may_start = !self.traffic.is_unsure()
            && !self.traffic.leads_to(&revision.hash)
            && !self.has_failed(&Object::ReplicaSet(revision.object.clone()));
        let from_now = may_start.then(|| self.now.plus_seconds(delay).ceil());
        revision.scale_down_deadline().or(from_now).filter(|_| delay > 0)
    }

    /// The available pods that all revisions but one can be relied on for.
    pub fn capacity_besides(&self, index: usize) -> u32 {
        let others = self.revisions.iter().enumerate().filter(|(other, _)| *other != index);
        others.map(|(_, revision)| revision.capacity()).fold(0, u32::saturating_add)
    }

    /// Whether an update has to stay where it is.
    pub fn is_held(&self) -> bool {
        self.rollout.spec.paused || self.invalid.is_some() || self.is_inconclusive
    }

    pub fn has_failed(&self, object: &Object) -> bool {
        !self.snapshot.failures.is_empty() && self.snapshot.failure(&object.key()).is_some()
    }

    /// Takes in an object as a planned write leaves it.
    pub fn replace(&mut self, object: Object) {
        match object {
            Object::Rollout(mut rollout) => {
                if !Arc::ptr_eq(&rollout.spec, &self.rollout.spec) {
                    Arc::make_mut(&mut rollout).metadata.generation += 1;
                }
                self.rollout = rollout;
            }
            Object::ReplicaSet(replica_set) => {
                let name = &replica_set.metadata.name;
                if let Some(revision) = self.revisions.iter_mut().find(|it| it.name() == name) {
                    revision.replace(replica_set);
                }
            }
            Object::Pod(pod) => {
                let mut pods = self.pods.iter_mut().flatten();
                if let Some(old) = pods.find(|old| old.metadata.name == pod.metadata.name) {
                    *old = pod;
                }
            }
            mut object => {
                let Some(index) = lookup::position(&self.objects, &object.key()) else { return };
                // A gateway has yet to confirm the generation that this write makes.
                if let (Object::Unstructured(_, old), Object::Unstructured(_, new)) =
                    (&self.objects[index], &object)
                    && old.body != new.body
                {
                    object.meta_mut().generation += 1;
                }
                self.objects[index] = object;
                self.read_traffic(self.traffic.stable_is_ping);
            }
        }
    }

    /// Takes in that a planned write creates a router's object, or deletes it.
    pub fn set_presence(&mut self, object: Object, is_there: bool) {
        let key = object.key();
        self.objects.retain(|other| !other.has_key(&key));
        self.objects.extend(is_there.then_some(object));
        self.read_traffic(self.traffic.stable_is_ping);
    }

    pub fn add_revision(&mut self, replica_set: Arc<ReplicaSet>) {
        self.revisions.extend(Revision::new(replica_set));
    }

    pub fn remove_pod(&mut self, pod: &Pod) {
        if let Some(pods) = &mut self.pods {
            pods.retain(|other| other.metadata.name != pod.metadata.name);
        }
        for index in 0..self.revisions.len() {
            self.revisions[index].available = revision::available(self, &self.revisions[index]);
        }
    }

    fn read_traffic(&mut self, stable_is_ping: bool) {
        self.traffic = Traffic::read(self, stable_is_ping);
    }
}
