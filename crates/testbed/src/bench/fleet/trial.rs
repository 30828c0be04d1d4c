//! One controller's turn at the workload.

use std::{
    collections::BTreeMap,
    slice, thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::json;

use super::{
    Size,
    bed::{Bed, Contender},
    copies,
    figures::{Figure, Figures},
    workload::{App, Style},
};
use crate::{Request, bench::median};

const PROMOTES: u64 = 15;
/// Between a Rollout's pause and its promote, for the last writes to be over.
const LULL: Duration = Duration::from_millis(500);

pub fn run(contender: &Contender, size: &Size) -> Result<Figures> {
    let (mut bed, mut figures) = (Bed::start()?, Figures::new());
    let updated =
        App::group("busy", size.updated, &[Style::Canary, Style::Istio, Style::BlueGreen]);
    let gated = App::group("gated", 1, &[Style::Gated]);
    bed.tell(format_args!("deploying {} Rollouts", updated.len()));
    bed.start_controller(contender)?;
    bed.deploy(&[&updated[..], &gated].concat())?;
    update(&mut bed, &updated, &mut figures)?;
    fill(&mut bed, contender, &App::group("idle", size.idle, &[Style::Idle]))?;
    restart(&mut bed, contender, size.rest, &mut figures)?;
    promote(&bed, &gated[0], &mut figures)?;
    Ok(figures)
}

/// What an update costs is counted until the last old pod has gone.
fn update(bed: &mut Bed, apps: &[App], figures: &mut Figures) -> Result<()> {
    bed.until_quiet()?;
    bed.tell("updating them all");
    let (before, earlier, began) = (bed.usage()?, bed.cluster.request_count()?, Instant::now());
    bed.update(apps, 2)?;
    bed.until("Healthy", apps, |it| it.is_healthy_at(2))?;
    figures.insert(Figure::UpdateTime, began.elapsed().as_secs_f64());
    bed.until("rid of their old pods", apps, |it| it.is_alone)?;
    let (_, after) = bed.until_quiet()?;
    let (requests, count) = (bed.requests_after(earlier)?, apps.len() as f64);
    bed.tell(format_args!("requests for each: {}", tally(&requests, count)));
    let counted = requests.iter().filter(|it| it.resource != "events").count();
    figures.insert(Figure::UpdateRequests, counted as f64 / count);
    figures.insert(Figure::UpdateCpu, (after.cpu - before.cpu).as_secs_f64() * 1000.0 / count);
    Ok(())
}

/// The controller settles one, so that the copies are as it would have left them.
fn fill(bed: &mut Bed, contender: &Contender, apps: &[App]) -> Result<()> {
    bed.tell(format_args!("adding {} idle Rollouts", apps.len()));
    let model = App::group("model", 1, &[Style::Idle]);
    bed.stop_controller();
    bed.make_namespaces(&[&model[..], apps].concat())?;
    bed.create(&model, true)?;
    bed.start_controller(contender)?;
    bed.until("Healthy", &model, |it| it.is_healthy_at(1))?;
    bed.until_quiet()?;
    bed.stop_controller();
    copies::make(&bed.cluster, &model[0], apps)?;
    bed.until("Healthy", apps, |it| it.is_healthy_at(1))?;
    bed.until_kubernetes_rests()
}

fn restart(bed: &mut Bed, contender: &Contender, rest: u64, figures: &mut Figures) -> Result<()> {
    bed.tell(format_args!("restarting the controller, and leaving it for {rest} s"));
    let (earlier, began) = (bed.cluster.request_count()?, Instant::now());
    bed.start_controller(contender)?;
    let (settled, usage) = bed.until_quiet()?;
    figures.insert(Figure::StartTime, (settled - began).as_secs_f64());
    figures.insert(Figure::StartCpu, usage.cpu.as_secs_f64());
    thread::sleep(Duration::from_secs(rest).saturating_sub(began.elapsed()));
    let usage = bed.usage()?;
    figures.insert(Figure::Memory, usage.memory);
    figures.insert(Figure::PeakMemory, usage.peak_memory);
    let mut writes = bed.requests_after(earlier)?;
    // A question about its rights stores nothing.
    writes.retain(|it| it.is_write() && it.resource != "selfsubjectaccessreviews");
    bed.tell(format_args!("writes: {}", tally(&writes, 1.0)));
    figures.insert(Figure::StartWrites, writes.len() as f64);
    Ok(())
}

fn promote(bed: &Bed, app: &App, figures: &mut Figures) -> Result<()> {
    bed.tell("promoting one Rollout, step by step");
    bed.update(slice::from_ref(app), 2)?;
    let mut reactions = Vec::new();
    for pause in 0..PROMOTES {
        let step = 2 * pause + 1;
        bed.until("Paused", slice::from_ref(app), |it| it.phase == "Paused" && it.step == step)?;
        thread::sleep(LULL);
        reactions.push(bed.reaction(app, json!({"pauseConditions": null}))?);
    }
    let millis = |time: Duration| time.as_secs_f64() * 1000.0;
    figures.insert(Figure::Promote, median(reactions.iter().map(|it| millis(it.resized))));
    figures.insert(Figure::PromoteReply, median(reactions.iter().map(|it| millis(it.answered))));
    Ok(())
}

fn tally(requests: &[Request], per: f64) -> String {
    let mut counts = BTreeMap::<String, f64>::new();
    for Request { verb, resource, code, .. } in requests {
        let failure = if *code < 400 { String::new() } else { format!(" ({code})") };
        *counts.entry(format!("{verb} {resource}{failure}")).or_default() += 1.0;
    }
    let counts =
        Vec::from_iter(counts.iter().map(|(what, all)| format!("{:.1} {what}", all / per)));
    if counts.is_empty() { "none".into() } else { counts.join(", ") }
}
