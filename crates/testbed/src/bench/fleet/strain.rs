//! What must not depend on what: memory on strangers and on the past, one Rollout on the others.

use std::{
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use evenkeel_api::Kind;
use serde_json::json;

use super::{
    bed::{Bed, Contender, each},
    workload::{self, App, Style},
};
use crate::{
    PATIENCE, Site,
    bench::usage::{self, Usage},
    collection, http_get, poll,
};

/// What counts as no more than before.
const MARGIN: f64 = 1.1;
const ROUNDS: u32 = 20;
/// Idle connections last up to 60 s, or 100 s to a provider. Free memory goes back within 20 s more.
const REST: Duration = Duration::from_secs(130);

#[derive(clap::Args)]
pub struct Args {
    /// The controller to measure [default: build evenkeel for release]
    #[arg(long, value_name = "PATH")]
    controller: Option<PathBuf>,
    /// Which to run [default: all]
    strains: Vec<Strain>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Strain {
    /// Memory beside 2,000 each of pods, Secrets, ConfigMaps and ReplicaSets that are not ours
    Strangers,
    /// Memory and metric series over 20 rounds of creating, updating and deleting 200 Rollouts
    Churn,
    /// An update of 150 Rollouts beside one that fails on every pass
    Failing,
    /// An abort behind an update of 600 Rollouts
    Abort,
}

/// Fails if a target is missed.
pub fn run(args: Args) -> Result<()> {
    let (ours, mut missed) = (super::ours(args.controller)?, Vec::<&Strain>::new());
    for strain in if args.strains.is_empty() { Strain::value_variants() } else { &args.strains } {
        eprintln!("{strain:?}");
        let mut bed = Bed::start()?;
        bed.start_controller(&ours)?;
        let (is_met, figures) = match strain {
            Strain::Strangers => strangers(&mut bed, &ours),
            Strain::Churn => churn(&mut bed),
            Strain::Failing => failing(&mut bed),
            Strain::Abort => abort(&mut bed),
        }?;
        println!("{:10} {figures}", format!("{strain:?}"));
        missed.extend((!is_met).then_some(strain));
    }
    println!("machine    {}", usage::machine()?);
    ensure!(missed.is_empty(), "missed: {missed:?}");
    Ok(())
}

fn strangers(bed: &mut Bed, ours: &Contender) -> Result<(bool, String)> {
    // The last style has the controller watch pods.
    let apps =
        App::group("own", 30, &[Style::Canary, Style::Istio, Style::BlueGreen, Style::Marked]);
    bed.deploy(&apps)?;
    let after_restart = |bed: &mut Bed| {
        bed.start_controller(ours)?;
        bed.until_quiet().map(|(_, usage)| usage.peak_memory)
    };
    let alone = after_restart(bed)?;
    bed.tell("adding strangers");
    // The controller reads Secrets and ConfigMaps of its own namespace, so half of them go there.
    let homes = ["argo-rollouts", &apps[0].namespace];
    let strangers = Vec::from_iter(
        App::group("other", 2000, &[Style::Idle]).into_iter().zip(homes.iter().cycle()),
    );
    each(&strangers, |(app, namespace)| {
        let mut objects = app.strangers(namespace).into_iter();
        objects.try_for_each(|(path, object)| bed.cluster.api().create(&path, object).map(drop))
    })?;
    let running = bed.until_quiet()?.1.peak_memory;
    let restarted = after_restart(bed)?;
    let figures = format!(
        "{alone:.1} MiB without them, {running:.1} MiB as they came, {restarted:.1} MiB after a restart"
    );
    Ok((running.max(restarted) <= alone * MARGIN, figures))
}

fn churn(bed: &mut Bed) -> Result<(bool, String)> {
    let site = Site::always(r#"{"ok": true}"#)?;
    let mut compared = Vec::new();
    for round in 1..=ROUNDS {
        // New names and namespaces, so that nothing left behind is used again.
        let apps = App::group(&format!("round{round:02}"), 200, &[Style::Analysed]);
        let namespaces = bed.make_namespaces(&apps)?;
        let templates = || namespaces.iter().map(|it| collection(Kind::AnalysisTemplate, it));
        for path in templates() {
            bed.cluster.api().create(&path, workload::check(&site.url()))?;
        }
        bed.create(&apps, false)?;
        bed.until("Healthy", &apps, |it| it.is_healthy_at(1))?;
        bed.update(&apps, 2)?;
        bed.until("Healthy", &apps, |it| it.is_healthy_at(2))?;
        let runs = || bed.cluster.api().list(&collection(Kind::AnalysisRun, ""));
        ensure!(runs()?.len() == apps.len(), "not every update was analysed");
        scrape(bed)?;
        bed.delete(&apps)?;
        poll("the runs to be collected", PATIENCE, || Ok(runs()?.is_empty().then_some(())))?;
        templates().try_for_each(|path| bed.cluster.api().delete(&path).map(drop))?;
        bed.until_quiet()?;
        let series = scrape(bed)?;
        bed.tell(format_args!("round {round}: {series} series"));
        if matches!(round, 2 | ROUNDS) {
            thread::sleep(REST);
            compared.push((bed.usage()?, series as f64));
        }
    }
    let (second, last) = (compared[0], compared[1]);
    let spell = |(Usage { memory, own_memory, .. }, series): (Usage, f64)| {
        format!("{memory:.1} MiB ({own_memory:.1} anonymous) and {series} series")
    };
    let figures = format!("{} after round 2, {} after the last", spell(second), spell(last));
    Ok((last.0.own_memory <= second.0.own_memory * MARGIN && last.1 <= second.1 * MARGIN, figures))
}

/// How many series there are.
fn scrape(bed: &Bed) -> Result<usize> {
    let page = http_get(("127.0.0.1", bed.metrics_port), "/metrics")?;
    Ok(page.lines().filter(|line| !line.starts_with('#')).count())
}

fn failing(bed: &mut Bed) -> Result<(bool, String)> {
    let apps = App::group("busy", 150, &[Style::Canary, Style::Istio, Style::BlueGreen]);
    bed.deploy(&apps)?;
    let update = |bed: &mut Bed, version: u32| -> Result<Duration> {
        bed.until("rid of their old pods", &apps, |it| it.is_alone)?;
        let began = Instant::now();
        bed.update(&apps, version)?;
        bed.until("Healthy", &apps, |it| it.is_healthy_at(version.into()))?;
        Ok(began.elapsed())
    };
    let before = update(bed, 2)?;
    let broken = App::group("broken", 1, &[Style::Canary]);
    bed.make_namespaces(&broken)?;
    let quotas = format!("/api/v1/namespaces/{}/resourcequotas", broken[0].namespace);
    let none = json!({"hard": {"count/replicasets.apps": 0}});
    bed.cluster.api().create(&quotas, json!({"metadata": {"name": "none"}, "spec": none}))?;
    let is_enforced = || Ok(bed.cluster.api().list(&quotas)?[0]["status"].get("hard").map(drop));
    poll("the quota to count", PATIENCE, is_enforced)?;
    bed.create(&broken, false)?;
    let beside = update(bed, 3)?;
    let refused =
        bed.cluster.requests(|it| it.namespace == broken[0].namespace && it.code == 403)?;
    ensure!(refused.len() > 1, "the Rollout that should fail was refused {} times", refused.len());
    bed.delete(&broken)?;
    let after = update(bed, 4)?;
    let figures = format!(
        "{beside:.1?} beside it, with {} refused writes; {before:.1?} before and {after:.1?} after",
        refused.len()
    );
    Ok((beside <= before.max(after).mul_f64(MARGIN), figures))
}

fn abort(bed: &mut Bed) -> Result<(bool, String)> {
    let (fleet, gated) =
        (App::group("idle", 600, &[Style::Idle]), App::group("gated", 1, &[Style::Gated]));
    bed.deploy(&[&fleet[..], &gated].concat())?;
    bed.update(&gated, 2)?;
    bed.until("Paused", &gated, |it| it.phase == "Paused")?;
    bed.until_quiet()?;
    // Frozen meanwhile, it finds the whole update in its queue, and the abort after that.
    bed.signal("STOP")?;
    bed.update(&fleet, 2)?;
    bed.signal("CONT")?;
    let began = Instant::now();
    poll("the update to begin", PATIENCE, || {
        Ok((bed.board.count(&fleet, |it| it.generation == 2 && !it.phase.is_empty()) > 0)
            .then_some(()))
    })?;
    let reaction = bed.reaction(&gated[0], json!({"abort": true}))?.resized;
    bed.until("aborted", &gated, |it| it.is_aborted)?;
    let untouched = bed.board.count(&fleet, |it| it.phase.is_empty());
    bed.until("Healthy", &fleet, |it| it.is_healthy_at(2))?;
    let figures = format!(
        "acted on in {reaction:.2?}, ahead of {untouched} of {}, whose update took {:.1?}",
        fleet.len(),
        began.elapsed()
    );
    Ok((untouched > fleet.len() / 2, figures))
}
