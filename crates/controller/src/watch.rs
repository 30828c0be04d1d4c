//! One list and watch, kept going, that feeds the cache.

use std::{convert::Infallible, sync::Arc, time::Duration};

use evenkeel_api::{Key, Kind, Object, names};
use evenkeel_engine::backoff;
use futures::{AsyncBufRead, AsyncBufReadExt};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, sleep_until, timeout},
};
use tracing::{debug, info, warn};

use crate::{
    Error,
    decode::{self, Event},
    echo,
    jitter::jitter,
    piecemeal::{Means, Piecemeal},
    server::{Fault, Url},
    shared::Shared,
    source::{Source, Sources},
    survey,
};

/// The API server ends each watch after this long, so a longer silence is a dead connection.
pub const WATCH_SECONDS: u64 = 290;
/// The longest wait between tries, and so how soon a new CRD or right is noticed.
pub const MAX_DELAY: Duration = Duration::from_secs(3);
/// In bytes. There may be thousands of watches, each of one large object.
const MAX_IDLE_BUFFER: usize = 32 << 10;
/// How often in a row a transient failure happens before it is taken as lasting.
const TRIES: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Kind(Kind),
    /// One that a Rollout names, and the watch of its kind may leave out.
    Referenced(Key),
}

impl Scope {
    fn kind(&self) -> Kind {
        match self {
            Self::Kind(kind) => *kind,
            Self::Referenced(key) => key.kind,
        }
    }
}

pub struct Watch {
    shared: Arc<Shared>,
    scope: Scope,
    source: Source,
    /// Where to resume.
    version: String,
    /// By which the log last said that the kind is followed.
    means: Means,
}

/// A watch that has started.
enum Feed<S> {
    Ordered(S),
    Piecemeal(Piecemeal),
}

impl Watch {
    pub fn new(shared: Arc<Shared>, scope: Scope) -> Self {
        let source = Source::usual(&shared.server, scope.kind());
        Self { shared, scope, source, version: String::new(), means: Means::Watch }
    }

    /// Tells `started` of the first list, or of the first lasting failure.
    pub async fn run(mut self, started: oneshot::Sender<Result<(), Error>>) -> Infallible {
        let resource = self.kind().plural();
        let (mut started, mut failures, mut reported) = (Some(started), 0, None);
        let mut own_failures = 0;
        loop {
            match self.start().await {
                Ok(feed) => {
                    started.take().map(|started| started.send(Ok(())));
                    own_failures = 0;
                    if reported.take().is_some() {
                        info!(resource, "now watching");
                    }
                    let began = Instant::now();
                    let Fault { message: cause, .. } = match feed {
                        Feed::Ordered(stream) => self.follow(stream).await,
                        Feed::Piecemeal(piecemeal) => piecemeal.follow(&self.shared).await,
                    };
                    debug!(resource, cause, "the watch broke; listing again");
                    if let Scope::Kind(kind) = self.scope {
                        self.shared.cache().interrupted(kind);
                    }
                    failures = if began.elapsed() > MAX_DELAY { 0 } else { failures };
                }
                Err(error) => {
                    own_failures = if self.shares_an_outage() { 0 } else { own_failures + 1 };
                    // An API server that is starting refuses for a moment what it used to allow.
                    let is_plain = started.is_some() && own_failures > 0 && !error.is_transient();
                    if is_plain || own_failures >= TRIES {
                        let why = error.to_string();
                        let heard = started.take().is_some_and(|it| it.send(Err(error)).is_ok());
                        if !heard && reported.as_ref() != Some(&why) {
                            self.report(&why);
                            reported = Some(why);
                        }
                    }
                }
            }
            failures = (failures + 1).min(2 * TRIES);
            sleep(jitter(backoff(failures).min(MAX_DELAY))).await;
        }
    }

    fn kind(&self) -> Kind {
        self.scope.kind()
    }

    fn url(&self) -> Url {
        let options = &self.shared.options;
        let elsewhere = options.job_namespace.as_ref().filter(|_| self.kind() == Kind::Job);
        let namespace = elsewhere.or(options.namespace.as_ref());
        let url = self.source.collection(namespace.map(String::as_str));
        match (&self.scope, &options.instance_id) {
            (Scope::Referenced(key), _) => self.source.collection(Some(&key.namespace)).only(key),
            (Scope::Kind(kind), _) if kind.is_watched_by_hash() => {
                url.with("labelSelector", names::HASH)
            }
            (Scope::Kind(Kind::Job), _) => url.with("labelSelector", names::RUN_UID),
            (Scope::Kind(kind), Some(id)) if kind.is_planned() => {
                url.with("labelSelector", &format!("{}={id}", names::INSTANCE_ID))
            }
            (Scope::Kind(kind), None) if kind.is_planned() => {
                url.with("labelSelector", &format!("!{}", names::INSTANCE_ID))
            }
            _ => url,
        }
    }

    /// Whether Rollouts cannot be watched either. This kind is then not to blame, and must not
    /// make those that read it invalid should their watch be the first to come back.
    fn shares_an_outage(&self) -> bool {
        let core = self.shared.options.core_kinds();
        !core.contains(&self.kind()) && !self.shared.cache().is_current(core[0])
    }

    /// Rollouts can be planned without a router or pods, but have to wait for the core kinds.
    fn report(&self, why: &str) {
        warn!("{why}");
        self.shared.update(|cache| match &self.scope {
            Scope::Kind(kind) if self.shared.options.core_kinds().contains(kind) => {}
            Scope::Kind(kind) => cache.unavailable(*kind, why.to_owned()),
            Scope::Referenced(key) => cache.unwatchable(key, why.to_owned()),
        });
    }

    async fn start(&mut self) -> Result<Feed<impl AsyncBufRead + Unpin + use<>>, Error> {
        let kind = self.kind();
        let failed = |fault| Error::watching(kind, fault);
        if kind.is_routing() {
            let sources = survey::sources(&self.shared, kind).await?;
            self.adopt(&sources);
            let may = self.source.may;
            if survey::is_spread(&self.shared, kind) || !may.list || !may.watch {
                let piecemeal = Piecemeal::start(&self.shared, kind, sources).await;
                return piecemeal.map(Feed::Piecemeal).map_err(failed);
            }
        }
        self.list_and_open().await.map(Feed::Ordered).map_err(failed)
    }

    fn adopt(&mut self, sources: &Sources) {
        let (kind, means) = (self.kind(), Means::of(sources));
        self.source = sources[0].clone();
        let before = self.shared.set_sources(kind, sources.clone());
        // The versions of two clusters cannot be compared.
        if before.is_some_and(|before| !before[0].server.is(&self.source.server)) {
            self.shared.update(|cache| cache.reset(kind));
        }
        if std::mem::replace(&mut self.means, means) != means {
            means.announce(sources.iter().find(|it| !it.may.watch).unwrap_or(&self.source));
        }
    }

    /// The list counts only once the watch is open too, since a role may allow one without the other.
    async fn list_and_open(&mut self) -> Result<impl AsyncBufRead + Unpin + use<>, Fault> {
        let mut objects = Vec::new();
        // A list is in the order of names, so siblings come together.
        let keep = |mut object: Object| {
            object.compact(objects.last());
            objects.push(object);
        };
        self.version = self.source.list(self.url(), keep).await?;
        let version: u64 = self.version.parse().map_err(|_| {
            Fault::other(format!("resourceVersion {:?} is not a number", self.version))
        })?;
        let stream = self.open().await?;
        debug!(resource = self.kind().plural(), objects = objects.len(), "listed");
        self.shared.update(|cache| match &self.scope {
            Scope::Referenced(key) => cache.referenced(key, objects.pop()),
            Scope::Kind(kind) => {
                // The list is consistent, so it is older only if the cluster itself went back.
                if version < cache.position(*kind) {
                    cache.reset(*kind);
                }
                cache.listed(*kind, version, objects);
            }
        });
        Ok(stream)
    }

    async fn open(&self) -> Result<impl AsyncBufRead + Unpin + use<>, Fault> {
        let url = (self.url().with("watch", "true").with("allowWatchBookmarks", "true"))
            .with("resourceVersion", &self.version)
            .with("timeoutSeconds", &WATCH_SECONDS.to_string());
        self.source.server.watch(url).await
    }

    /// Resumes each watch that ends in good order, until one does not.
    async fn follow(&mut self, mut stream: impl AsyncBufRead + Unpin) -> Fault {
        let mut ended = self.drain(&mut stream).await;
        loop {
            if let Err(fault) = ended {
                return fault;
            }
            let not_before = Instant::now() + Duration::from_secs(1);
            ended = match self.open().await {
                Ok(mut stream) => self.drain(&mut stream).await,
                Err(fault) => Err(fault),
            };
            if ended.is_ok() {
                sleep_until(not_before).await;
            }
        }
    }

    async fn drain(&mut self, stream: &mut (impl AsyncBufRead + Unpin)) -> Result<(), Fault> {
        let handle = |line: &[u8]| {
            decode::event(echo::reader(&self.shared), self.kind(), line).map(|it| self.handle(it))
        };
        each_line(stream, handle).await
    }

    fn handle(&mut self, event: Event) {
        let (object, exists) = match event {
            Event::Changed(object) => (object, true),
            Event::Deleted(object) => (object, false),
            Event::Bookmark(Some(version)) => return self.version = version,
            Event::Bookmark(None) => return,
        };
        self.version = object.meta().resource_version.to_string();
        self.shared.update(|cache| match &self.scope {
            Scope::Referenced(key) => cache.referenced(key, exists.then_some(object)),
            Scope::Kind(_) if exists => cache.changed(object),
            Scope::Kind(_) => cache.deleted(&object),
        });
    }
}

/// Reads a watch to its end.
pub async fn each_line(
    stream: &mut (impl AsyncBufRead + Unpin),
    mut handle: impl FnMut(&[u8]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let events = async {
        let mut line = Vec::new();
        while stream.read_until(b'\n', &mut line).await.map_err(|e| Fault::caused_by(&e))? > 0 {
            handle(&line)?;
            line.clear();
            line.shrink_to(MAX_IDLE_BUFFER);
        }
        Ok(())
    };
    let ended = timeout(Duration::from_secs(WATCH_SECONDS + 10), events).await;
    ended.unwrap_or_else(|_| Err(Fault::other("the connection went silent")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::BED;

    #[test]
    fn a_watch_that_has_expired_ends_so_that_its_kind_is_listed_again() {
        let shared = Shared::new(BED.server.clone(), crate::Options::default());
        let mut watch = Watch::new(shared.clone(), Scope::Kind(Kind::Rollout));
        watch.version = "1".into();
        BED.runtime.block_on(async {
            let stream = watch.open().await.unwrap();
            let fault = watch.follow(stream).await;
            assert!(fault.message.contains("too old resource version"), "{fault:?}");
            assert!(watch.start().await.is_ok());
        });
        assert!(shared.cache().is_current(Kind::Rollout));
    }
}
