//! What is measured, the targets, and the table.

use std::collections::BTreeMap;

use crate::bench::median;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    Memory,
    PeakMemory,
    StartCpu,
    StartTime,
    StartWrites,
    UpdateCpu,
    UpdateRequests,
    Promote,
    PromoteReply,
    UpdateTime,
}

pub type Figures = BTreeMap<Figure, f64>;

impl Figure {
    pub fn label(self) -> &'static str {
        match self {
            Self::Memory => "Memory at rest",
            Self::PeakMemory => "Peak memory while starting",
            Self::StartCpu => "CPU to start and settle",
            Self::StartTime => "Time to start and settle",
            Self::StartWrites => "Writes after a restart",
            Self::UpdateCpu => "CPU for each Rollout updated",
            Self::UpdateRequests => "Requests for each Rollout updated",
            Self::Promote => "From a promote to the resize",
            Self::PromoteReply => "The promote's own request",
            Self::UpdateTime => "Until all are Healthy",
        }
    }

    pub fn spell(self, value: f64) -> String {
        match self {
            Self::Memory | Self::PeakMemory => format!("{value:.0} MiB"),
            Self::StartCpu => format!("{value:.2} s"),
            Self::StartTime | Self::UpdateTime => format!("{value:.1} s"),
            Self::UpdateCpu | Self::Promote | Self::PromoteReply => format!("{value:.1} ms"),
            Self::UpdateRequests => format!("{value:.1}"),
            Self::StartWrites => format!("{value:.0}"),
        }
    }

    /// The most that ours may be, as a part of the peer's.
    pub fn target(self) -> Option<f64> {
        match self {
            Self::Memory | Self::PeakMemory | Self::StartCpu => Some(0.1),
            Self::UpdateCpu => Some(0.2),
            Self::UpdateRequests => Some(0.8),
            Self::Promote => Some(0.6),
            Self::UpdateTime => Some(1.0),
            Self::StartTime | Self::StartWrites | Self::PromoteReply => None,
        }
    }
}

/// Each contender's figures, run by run. Ours come first, then those that they are compared with.
pub struct Results(pub Vec<(&'static str, Vec<Figures>)>);

impl Results {
    pub fn figures(&self) -> impl Iterator<Item = Figure> {
        self.0[0].1[0].keys().copied()
    }

    pub fn median(&self, contender: usize, figure: Figure) -> f64 {
        median(self.0[contender].1.iter().map(|run| run[&figure]))
    }

    /// The median of each run's own ratio.
    pub fn ratio(&self, figure: Figure) -> Option<f64> {
        let runs = self.0[0].1.iter().zip(&self.0.get(1)?.1);
        Some(median(runs.map(|(ours, peer)| ours[&figure] / peer[&figure])))
    }

    pub fn is_missed(&self, figure: Figure) -> bool {
        let judged = self.ratio(figure).zip(figure.target());
        judged.is_some_and(|(ratio, target)| ratio.is_nan() || ratio > target)
    }

    /// In Markdown.
    pub fn table(&self) -> String {
        let mut head = Vec::from_iter(self.0.iter().map(|(name, _)| name.to_string()));
        head.extend(self.0.get(1).into_iter().flat_map(|_| ["Ratio".into(), "Target".into()]));
        let line = |label: &str, cells: &[String]| {
            let cells = cells
                .iter()
                .zip(&head)
                .map(|(cell, head)| format!(" {cell:>0$} |", head.len().max(10)));
            format!("| {label:33} |{}\n", String::from_iter(cells))
        };
        let mut table = line("", &head) + &line("---", &vec!["---:".into(); head.len()]);
        for figure in self.figures() {
            let medians = (0..self.0.len()).map(|it| figure.spell(self.median(it, figure)));
            let verdict = if self.is_missed(figure) { " missed" } else { "" };
            let target = figure.target().map(|it| format!("{it}{verdict}")).unwrap_or_default();
            let ratio = self.ratio(figure).map(|it| [format!("{it:.3}"), target]);
            table +=
                &line(figure.label(), &Vec::from_iter(medians.chain(ratio.into_iter().flatten())));
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_judged_by_the_median_of_the_ratios_within_runs() {
        let results = |ours: [f64; 3]| {
            let runs = |all: [f64; 3]| all.map(|it| Figures::from([(Figure::Memory, it)])).into();
            Results(vec![("ours", runs(ours)), ("peer", runs([100.0, 400.0, 1000.0]))])
        };
        let (met, missed) = (results([9.0, 80.0, 90.0]), results([11.0, 30.0, 110.0]));
        assert!(!met.is_missed(Figure::Memory) && !met.table().contains("missed"));
        assert!(missed.is_missed(Figure::Memory) && missed.table().contains("0.1 missed"));
    }
}
