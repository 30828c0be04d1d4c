//! Follows a router's kind that cannot have one list and one watch.

use std::{collections::BTreeMap, time::Duration};

use evenkeel_api::{Key, Kind, Object};
use evenkeel_engine::is_claimed;
use futures::{
    AsyncBufReadExt, StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use tokio::{
    select,
    time::{Instant, sleep, sleep_until, timeout_at},
};
use tracing::{info, warn};

use crate::{
    decode::{self, Event},
    server::Fault,
    shared::Shared,
    source::{self, Source, Sources},
    survey,
    watch::WATCH_SECONDS,
};

/// Between two polls.
const INTERVAL: Duration = Duration::from_secs(10);
/// After a write, polls come this often for a while: a gateway is about to report on it.
const EAGER_INTERVAL: Duration = Duration::from_secs(1);
const EAGER_FOR: Duration = Duration::from_secs(5);
/// A watch that names no version begins with all that exists, and nothing marks the end of that.
/// Taking a lull for the end does no harm: the rest follows, and a round reads what it misses.
const LULL: Duration = Duration::from_millis(200);
const MAX_BEGINNING: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Means {
    Watch,
    List,
    /// Only objects that Rollouts name can be found.
    Get,
}

impl Means {
    pub fn of(sources: &[Source]) -> Self {
        if sources.iter().all(|source| source.may.watch) {
            Self::Watch
        } else if sources.iter().all(|source| source.may.list) {
            Self::List
        } else {
            Self::Get
        }
    }

    pub fn announce(self, resource: &Source) {
        let seconds = INTERVAL.as_secs();
        match self {
            Self::Watch => info!(%resource, "now watching"),
            Self::List => warn!(
                "not allowed to watch {resource}, so they are listed every {seconds} s: add watch \
                 to the controller's role to have changes seen at once"
            ),
            Self::Get => warn!(
                "not allowed to list or watch {resource}, so those that Rollouts name are read \
                 every {seconds} s: add both to the controller's role to have changes seen at \
                 once, and routes found by label"
            ),
        }
    }
}

/// Of all sources, each with its source's index. `None` is the orderly end of one.
type Events = SelectAll<BoxStream<'static, Result<Option<(usize, Event)>, Fault>>>;

/// All objects that these means can find, and what happens to them from then on.
pub async fn gather(
    shared: &Shared,
    sources: &[Source],
    means: Means,
    lull: Duration,
) -> Result<(BTreeMap<Key, Object>, Events), Fault> {
    let (mut found, mut events) = (vec![BTreeMap::new(); sources.len()], Events::new());
    for (index, source) in sources.iter().enumerate() {
        let url = source.collection(shared.options.namespace.as_deref());
        match means {
            Means::Watch => {
                let url = url.with("watch", "true");
                let url = url.with("timeoutSeconds", &WATCH_SECONDS.to_string());
                let kind = source.kind;
                let decoded = source.server.watch(url).await?.lines().map(move |line| {
                    let line = line.map_err(|error| Fault::caused_by(&error))?;
                    Ok(Some((index, decode::event(decode::fitting, kind, line.as_bytes())?)))
                });
                events.push(decoded.chain(stream::iter([Ok(None)])).boxed());
            }
            Means::List => {
                source.list(url, |it| drop(found[index].insert(it.key(), it))).await?;
            }
            Means::Get => {}
        }
    }
    let latest = Instant::now() + MAX_BEGINNING;
    while let Ok(Some(event)) = timeout_at(latest.min(Instant::now() + lull), events.next()).await {
        match event?.ok_or_else(|| Fault::other("the watch ended as it began"))? {
            (index, Event::Changed(object)) => drop(found[index].insert(object.key(), object)),
            (index, Event::Deleted(object)) => drop(found[index].remove(&object.key())),
            (_, Event::Bookmark(_)) => {}
        }
    }
    Ok((found.into_iter().rev().flatten().collect(), events))
}

pub struct Piecemeal {
    kind: Kind,
    sources: Sources,
    means: Means,
    events: Events,
    /// How long it last took to catch up.
    effort: Duration,
}

impl Piecemeal {
    pub async fn start(shared: &Shared, kind: Kind, sources: Sources) -> Result<Self, Fault> {
        let (means, events) = (Means::of(&sources), Events::new());
        let mut piecemeal = Self { kind, sources, means, events, effort: Duration::ZERO };
        piecemeal.catch_up(shared).await?;
        shared.update(|cache| cache.pieced_together(kind));
        Ok(piecemeal)
    }

    pub async fn follow(self, shared: &Shared) -> Fault {
        let (kind, sources) = (self.kind, self.sources.clone());
        select! {
            fault = self.keep_up(shared) => fault,
            () = survey::outdated(shared, kind, &sources) => Fault::other("CRDs or rights changed"),
        }
    }

    async fn keep_up(mut self, shared: &Shared) -> Fault {
        loop {
            let waited = match self.means {
                Means::Watch => self.drain(shared).await,
                Means::List | Means::Get => {
                    self.rest(shared).await;
                    Ok(())
                }
            };
            if let Err(fault) = waited {
                return fault;
            }
            if let Err(fault) = self.catch_up(shared).await {
                return fault;
            }
        }
    }

    async fn catch_up(&mut self, shared: &Shared) -> Result<(), Fault> {
        let began = Instant::now();
        let mut known = shared.cache().versions(self.kind);
        let (found, events) = gather(shared, &self.sources, self.means, LULL).await?;
        self.events = events;
        shared.update(|cache| {
            for (key, object) in found {
                cache.read_back(&key, known.remove(&key).unwrap_or(0), Some(object));
            }
        });
        let mut due = match self.means {
            Means::Get => shared.cache().named(self.kind),
            Means::Watch | Means::List => Default::default(),
        };
        shared.update(|cache| {
            for (key, version) in known {
                let may_matter = cache.get(&key).is_some_and(|held| match self.means {
                    Means::Watch => true,
                    Means::List => false,
                    Means::Get => is_claimed(held.meta()),
                });
                if may_matter {
                    due.insert(key);
                } else if !due.contains(&key) {
                    cache.read_back(&key, version, None);
                }
            }
        });
        for key in due.iter().filter(|key| shared.looks_after(key)) {
            read_back(shared, &self.sources, key).await?;
        }
        self.effort = began.elapsed();
        Ok(())
    }

    /// Returns when one of the watches ends.
    async fn drain(&mut self, shared: &Shared) -> Result<(), Fault> {
        let began = Instant::now();
        let latest = began + Duration::from_secs(WATCH_SECONDS + 10);
        loop {
            let event = timeout_at(latest, self.events.next()).await;
            let event = event.map_err(|_| Fault::other("the connection went silent"))?;
            let Some((_, event)) = event.transpose()?.flatten() else {
                sleep_until(began + EAGER_INTERVAL).await;
                return Ok(());
            };
            match event {
                // Another group may have an object of the same name.
                Event::Changed(object) | Event::Deleted(object) if self.sources.len() > 1 => {
                    read_back(shared, &self.sources, &object.key()).await?;
                }
                Event::Changed(object) => shared.update(|cache| cache.appeared(object)),
                Event::Deleted(object) => shared.update(|cache| cache.vanished(&object)),
                Event::Bookmark(_) => {}
            }
        }
    }

    /// However many objects there are, polling takes no more than a fifth of the time.
    async fn rest(&mut self, shared: &Shared) {
        let due = Instant::now() + INTERVAL;
        sleep(EAGER_INTERVAL.max(4 * self.effort)).await;
        while Instant::now() < due
            && shared.load().last_write(self.kind).is_none_or(|at| at.elapsed() > EAGER_FOR)
        {
            sleep(EAGER_INTERVAL).await;
        }
    }
}

async fn read_back(shared: &Shared, sources: &[Source], key: &Key) -> Result<(), Fault> {
    let known = shared.cache().version(key);
    let found = match source::read(sources, key).await {
        // It harms only the Rollout that names it, whose round reads it and reports the refusal.
        Err(Fault { code: Some(403), .. }) => None,
        read => read?,
    };
    shared.update(|cache| cache.read_back(key, known, found));
    Ok(())
}
