//! How objects relate to one another, indexed so that nothing scans the fleet.

use std::collections::BTreeMap;

use evenkeel_api::{Key, Kind, Object, Str, names};
use evenkeel_plan::{Inputs, claimants, follow};

/// Something by which a group of objects is looked up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Link {
    /// What the object with this uid controls. A Job is its run's even in another namespace.
    ControlledBy(Str),
    /// The ReplicaSets of this namespace that nothing controls.
    Ownerless(Str),
    /// The Services and router objects on which this Rollout has something to undo.
    ClaimedBy(Key),
    /// The copies of ConfigMaps and Secrets that were made for this Rollout.
    CopiedFor(Key),
    /// The subjects that have this object among their inputs.
    Reads(Key),
    /// The subjects that choose objects of this kind and namespace by their labels.
    Selects(Kind, Str),
    /// The objects that lead to this one, so that their readers read it too.
    LeadsTo(Key),
    /// The templates that include others.
    Nesting,
}

impl Link {
    pub fn of(object: &Object) -> Vec<Self> {
        let claims = claimants(object).into_iter().map(Self::ClaimedBy);
        claims.chain(follow(object).map(Self::LeadsTo)).chain(Self::family(object)).collect()
    }

    /// Those by which a subject is found when one of its inputs changes.
    pub fn to(inputs: &Inputs) -> impl Iterator<Item = Self> {
        let selections =
            inputs.selections.iter().map(|it| Self::Selects(it.kind, it.namespace.clone()));
        inputs.objects.iter().cloned().map(Self::Reads).chain(selections)
    }

    fn family(object: &Object) -> Option<Self> {
        let meta = object.meta();
        if let Object::Template(_, template) = object {
            return (!template.spec().templates.is_empty()).then_some(Self::Nesting);
        }
        match (object.kind(), meta.controller()) {
            (Kind::Job, _) => meta.labels.get(names::RUN_UID).cloned().map(Self::ControlledBy),
            (Kind::ReplicaSet | Kind::Pod | Kind::AnalysisRun | Kind::Experiment, Some(owner)) => {
                Some(Self::ControlledBy(owner.uid.clone()))
            }
            (Kind::Service, Some(owner)) if owner.kind == Kind::Experiment.name() => {
                Some(Self::ControlledBy(owner.uid.clone()))
            }
            (kind, _) if kind.is_config() => copied_for(object).map(Self::CopiedFor),
            (Kind::ReplicaSet, None) => Some(Self::Ownerless(meta.namespace.clone())),
            _ => None,
        }
    }
}

pub(super) fn copied_for(copy: &Object) -> Option<Key> {
    Some(beside(copy, Kind::Rollout, copy.meta().annotations.get(names::COPY_FOR)?.clone()))
}

/// The key of another object in the namespace of `object`.
pub(super) fn beside(object: &Object, kind: Kind, name: Str) -> Key {
    Key { kind, namespace: object.meta().namespace.clone(), name }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Links(BTreeMap<Link, Vec<Key>>);

impl Links {
    /// In key order.
    pub fn get(&self, link: &Link) -> &[Key] {
        self.0.get(link).map_or(&[], Vec::as_slice)
    }

    pub fn insert(&mut self, link: Link, key: &Key) {
        let keys = self.0.entry(link).or_default();
        if let Err(index) = keys.binary_search(key) {
            // Most groups are small and stay so. Doubling would leave a third of their room unused.
            if keys.len() == keys.capacity() {
                keys.reserve_exact(1 + keys.len() / 8);
            }
            keys.insert(index, key.clone());
        }
    }

    pub fn repack(&mut self) {
        super::store::repack(&mut self.0);
    }

    pub fn remove(&mut self, link: &Link, key: &Key) {
        let Some(keys) = self.0.get_mut(link) else { return };
        if let Ok(index) = keys.binary_search(key) {
            keys.remove(index);
        }
        if keys.is_empty() {
            self.0.remove(link);
        }
    }
}
