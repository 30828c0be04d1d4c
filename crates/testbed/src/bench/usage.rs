//! What a process has used, and how busy the machine is, from `/proc`.

use std::{fs, thread, time::Duration};

use anyhow::{Context, Result};

use crate::Process;

const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub struct Usage {
    /// User and system time.
    pub cpu: Duration,
    /// The resident set, in MiB.
    pub memory: f64,
    pub peak_memory: f64,
    /// That part of it which is not pages of files. The kernel may take those back at any time.
    pub own_memory: f64,
}

impl Usage {
    pub fn of(process: &Process) -> Result<Self> {
        let read = |file| fs::read_to_string(format!("/proc/{}/{file}", process.id()));
        let (stat, status) = (read("stat")?, read("status")?);
        // The program's name may have spaces. User and system time are the 12th and 13th after it.
        let fields = stat.rsplit_once(')').context("no process name")?.1.split_whitespace();
        let ticks = fields.skip(11).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?;
        let mib = |name: &str| -> Result<f64> {
            let kib = status.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB"));
            Ok(kib.context("the process has ended")?.trim().parse::<f64>()? / 1024.0)
        };
        Ok(Self {
            cpu: TICK * ticks,
            memory: mib("VmRSS:")?,
            peak_memory: mib("VmHWM:")?,
            own_memory: mib("RssAnon:")?,
        })
    }
}

pub fn machine() -> Result<String> {
    let (loads, cpus) =
        (fs::read_to_string("/proc/loadavg")?, fs::read_to_string("/proc/cpuinfo")?);
    let load = loads.split(' ').next().unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let (cores, model) = (thread::available_parallelism()?, model.map_or("a CPU", |it| it.1));
    Ok(format!("{cores} cores of {model}, load {load} over the last minute"))
}
