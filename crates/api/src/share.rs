//! Most of an object repeats its last version or a sibling, so a cache need not hold it twice.

use std::sync::Arc;

use crate::{Meta, Object, ReplicaSet, Rollout, Str, template::Kinship};

impl Object {
    /// Stays equal to what it was, but takes less room: it shares what it has in common with `like`,
    /// and packs its pod template. One that has been cloned is left alone.
    pub fn compact(&mut self, like: Option<&Self>) {
        match (self, like) {
            (Self::Rollout(it), Some(Self::Rollout(like))) => alone(it, |it| it.compact(like)),
            (Self::Rollout(it), _) => alone(it, |it| it.compact(&Rollout::default())),
            (Self::ReplicaSet(it), Some(Self::ReplicaSet(like))) => {
                alone(it, |it| it.compact(like))
            }
            (Self::ReplicaSet(it), _) => alone(it, |it| it.compact(&ReplicaSet::default())),
            (Self::Service(it), Some(Self::Service(like))) => alone(it, |it| {
                it.metadata.share_with(&like.metadata);
                it.spec.selector.share_with(&like.spec.selector);
                it.spec.ports = exact(&it.spec.ports);
            }),
            (Self::Pod(it), Some(Self::Pod(like))) => {
                alone(it, |it| it.metadata.share_with(&like.metadata));
            }
            _ => {}
        }
    }
}

fn alone<T>(shared: &mut Arc<T>, change: impl FnOnce(&mut T)) {
    Arc::get_mut(shared).map(change);
}

impl Rollout {
    fn compact(&mut self, like: &Self) {
        self.metadata.share_with(&like.metadata);
        self.status.conditions = exact(&self.status.conditions);
        // Only then are they likely to be equal, and finding that they are not takes a parse.
        let [own, other] = [&self.metadata, &like.metadata].map(|it| (&it.uid, it.generation));
        if own == other && self.spec == like.spec {
            return self.spec = like.spec.clone();
        }
        alone(&mut self.spec, |spec| {
            spec.strategy.canary.iter_mut().for_each(|it| it.steps = exact(&it.steps));
            spec.template.share_metadata(&self.metadata.labels, like.spec.template.annotations());
            spec.template.pack(&like.spec.template, Kinship::Neighbour);
        });
    }
}

impl ReplicaSet {
    fn compact(&mut self, like: &Self) {
        let Self { metadata, spec, .. } = self;
        metadata.share_with(&like.metadata);
        spec.selector.match_labels.share_with(&like.spec.selector.match_labels);
        spec.template.share_metadata(&metadata.labels, like.spec.template.annotations());
        let is_sibling = metadata.owner_references == like.metadata.owner_references;
        let kinship = if is_sibling { Kinship::Sibling } else { Kinship::Neighbour };
        spec.template.pack(&like.spec.template, kinship);
    }
}

/// A copy with no spare room. Shrinking the original would leave a hole beside it.
fn exact<T: Clone>(items: &[T]) -> Vec<T> {
    items.to_vec()
}

impl Meta {
    fn share_with(&mut self, other: &Self) {
        self.labels.share_with(&other.labels);
        self.annotations.share_with(&other.annotations);
        text(&mut self.namespace, &other.namespace);
        text(&mut self.name, &other.name);
        text(&mut self.uid, &other.uid);
        if self.owner_references == other.owner_references {
            self.owner_references = other.owner_references.clone();
        }
    }
}

pub(crate) fn text(own: &mut Str, other: &Str) {
    if own == other {
        *own = other.clone();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::Kind;

    fn manifest(owner: &str, image: &str) -> Value {
        let env =
            Value::from_iter((0..40).map(|it| json!({"name": format!("N{it}"), "value": owner})));
        let labels = json!({"app": owner, "a-key-that-is-too-long-to-be-inline": image});
        let template = json!({
            "metadata": {"labels": labels, "annotations": {"note": owner}, "name": "pod"},
            "spec": {"containers": [{"name": "app", "image": image, "env": env}]},
        });
        json!({
            "metadata": {"name": image, "labels": labels, "ownerReferences": [{"uid": owner}]},
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        })
    }

    #[test]
    fn an_object_is_the_same_whatever_it_is_compacted_beside() {
        let manifests = [("a", "v1"), ("a", "v1"), ("a", "v2"), ("a", "v3"), ("b", "v3")]
            .map(|(owner, image)| manifest(owner, image));
        for kind in [Kind::Rollout, Kind::ReplicaSet] {
            let mut last = None;
            for manifest in &manifests {
                let whole = Object::from_json(kind, manifest.clone());
                let mut lean = Object::from_text(kind, &manifest.to_string()).unwrap();
                lean.compact(last.as_ref());
                assert_eq!(lean, whole);
                assert_eq!(lean.to_json()["spec"]["template"], manifest["spec"]["template"]);
                last = Some(lean);
            }
        }
    }
}
