//! Each write comes back twice in the same bytes, as its reply and on a watch, in either order.
//! The second is not parsed, since the first has put the object in the cache.

use std::{hash::BuildHasher, sync::Mutex};

use evenkeel_api::{Key, Kind, Object, Str};
use foldhash::quality::RandomState;

use crate::{
    decode::{self, Read},
    shared::{Shared, lock},
};

/// An object that is displaced before its echo comes is only parsed again.
const SLOTS: usize = 512;

/// The objects that were parsed last, by the hash of their JSON.
pub struct Echoes {
    hasher: RandomState,
    slots: Mutex<Vec<Option<Parsed>>>,
}

#[derive(Clone)]
struct Parsed {
    hash: u64,
    key: Key,
    version: Str,
}

impl Default for Echoes {
    fn default() -> Self {
        Self { hasher: RandomState::default(), slots: Mutex::new(vec![None; SLOTS]) }
    }
}

pub fn reader(shared: &Shared) -> impl Read {
    |kind: Kind, json: &[u8]| {
        let Echoes { hasher, slots } = &shared.echoes;
        let hash = hasher.hash_one((kind as usize, json.trim_ascii_end()));
        let slot = hash as usize % SLOTS;
        let earlier = lock(slots)[slot].take_if(|it| it.hash == hash);
        earlier.and_then(|it| cached(shared, &it)).or_else(|| {
            let object = decode::fitting(kind, json)?;
            let (key, version) = (object.key(), object.meta().resource_version.clone());
            lock(slots)[slot] = Some(Parsed { hash, key, version });
            Some(object)
        })
    }
}

fn cached(shared: &Shared, Parsed { key, version, .. }: &Parsed) -> Option<Object> {
    shared.cache().get(key).filter(|it| it.meta().resource_version == *version).cloned()
}
