use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use evenkeel_api::{Key, Kind, Time};
use evenkeel_engine::{Cache, Inquiry};
use tokio::sync::{Notify, Semaphore, watch};

use crate::{
    Error, Options,
    echo::Echoes,
    events::Recorder,
    load::Load,
    metrics::Metrics,
    notifications::Notifier,
    plugins::{self, Plugins},
    primary::Primary,
    probes::{self, Prober},
    server::Server,
    source::{Source, Sources},
};

/// How many requests the rounds of AnalysisRuns have in flight between them.
const MAX_RUN_REQUESTS: usize = 32;

/// How many questions are put to AWS at a time. Its rate limit is shared by the whole account.
const MAX_INQUIRIES: usize = 4;

/// What the watches, the rounds and the dispatcher have in common, for one term as the leader.
pub struct Shared {
    pub options: Options,
    pub server: Server,
    pub recorder: Arc<Recorder>,
    pub notifier: Notifier,
    pub plugins: Arc<Plugins>,
    /// What `plugins` is configured with.
    pub plugin_config: watch::Sender<evenkeel_plugins::Config>,
    pub turns: plugins::calls::Turns,
    /// Tells the dispatcher that the cache may have woken something.
    pub changed: Notify,
    pub stopping: AtomicBool,
    pub run_requests: Semaphore,
    pub inquiries: Semaphore,
    pub echoes: Echoes,
    cache: Mutex<Cache>,
    prober: OnceLock<Prober>,
    primary: Primary,
    /// Of each router's kind that is or was followed.
    sources: Mutex<BTreeMap<Kind, Sources>>,
    load: Mutex<Load>,
}

impl Shared {
    #[cfg(test)]
    pub fn new(server: Server, options: Options) -> Arc<Self> {
        Self::begin_term(server.clone(), Recorder::new(server), options)
    }

    pub fn begin_term(server: Server, recorder: Arc<Recorder>, options: Options) -> Arc<Self> {
        recorder.begin_term(server.clone());
        let mut cache = Cache::new(options.instance_id.as_deref());
        if options.verification.is_some() {
            cache.ask_load_balancers();
        }
        Arc::new(Self {
            cache: Mutex::new(cache),
            echoes: Echoes::default(),
            recorder,
            notifier: Notifier::default(),
            plugins: plugins::host(&server, &options),
            plugin_config: watch::Sender::default(),
            turns: Default::default(),
            prober: OnceLock::new(),
            primary: Primary::default(),
            sources: Mutex::default(),
            load: Mutex::default(),
            changed: Notify::new(),
            stopping: AtomicBool::new(false),
            run_requests: Semaphore::new(MAX_RUN_REQUESTS),
            inquiries: Semaphore::new(MAX_INQUIRIES),
            options,
            server,
        })
    }

    pub fn metrics(&self) -> &Arc<Metrics> {
        &self.server.conduct.metrics
    }

    /// Whatever is still under way can then write nothing.
    pub async fn end_term(&self) {
        self.server.conduct.mandate.revoke();
        self.stopping.store(true, Ordering::Relaxed);
        self.metrics().set_leader(Weak::new());
        self.plugins.stop().await;
    }

    /// Made when it is first needed, so that a fleet without analysis does not pay for it.
    pub fn prober(&self) -> &Prober {
        self.prober.get_or_init(|| probes::prober(self))
    }

    /// The cluster that holds a kind now.
    pub async fn server_of(&self, kind: Kind) -> Result<Server, Error> {
        if !matches!(kind, Kind::VirtualService | Kind::DestinationRule) {
            return Ok(self.server.clone());
        }
        let Options { namespace, home_namespace, .. } = &self.options;
        let home = namespace.as_ref().unwrap_or(home_namespace);
        let primary = self.primary.server(&self.server, home).await?;
        if primary.is_some() {
            self.cache().mark_remote(kind);
        }
        Ok(primary.unwrap_or_else(|| self.server.clone()))
    }

    /// Where the cached objects of a kind are from.
    pub fn sources(&self, kind: Kind) -> Sources {
        let surveyed = lock(&self.sources).get(&kind).cloned();
        surveyed.unwrap_or_else(|| [Source::usual(&self.server, kind)].into())
    }

    /// Returns those before.
    pub fn set_sources(&self, kind: Kind, sources: Sources) -> Option<Sources> {
        lock(&self.sources).insert(kind, sources)
    }

    /// Whether an object is within the watches' scope. Any other would go stale in the cache.
    pub fn looks_after(&self, key: &Key) -> bool {
        self.options.namespace.as_ref().is_none_or(|only| key.namespace == *only)
    }

    /// Whether an answer is still of use.
    pub fn is_open(&self, inquiry: &Inquiry) -> bool {
        !self.stopping.load(Ordering::Relaxed) && self.cache().is_open(inquiry)
    }

    pub fn load(&self) -> MutexGuard<'_, Load> {
        lock(&self.load)
    }

    pub fn cache(&self) -> MutexGuard<'_, Cache> {
        lock(&self.cache)
    }

    /// Changes the cache, and has the dispatcher look for Rollouts that this wakes.
    pub fn update(&self, change: impl FnOnce(&mut Cache)) {
        change(&mut self.cache());
        self.changed.notify_one();
    }
}

/// Ignores poison: the planner runs under the cache's lock but only reads, so a panic there leaves
/// the cache whole, and must not stop other Rollouts.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn now() -> Time {
    SystemTime::now().into()
}
