//! A progress bar on standard error. It shows only on a terminal, and only once the work has lasted.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);
/// The bar's steps for one part, enough for a share of each of millions of runs.
const STEPS: u64 = 1 << 32;

/// Dropping it clears the bar.
pub struct Progress(Option<Shown>);

struct Shown {
    bar: ProgressBar,
    stop: Sender<()>,
    painter: JoinHandle<()>,
}

impl Progress {
    /// For work in this many parts of about equal size.
    pub fn new(label: &'static str, parts: u64) -> Self {
        Self(io::stderr().is_terminal().then(|| Shown::start(label, parts)).flatten())
    }

    /// Counts this fraction of one part as done.
    pub fn advance(&self, fraction: f64) {
        self.0.iter().for_each(|shown| shown.bar.inc((fraction * STEPS as f64) as u64));
    }
}

impl Shown {
    fn start(label: &'static str, parts: u64) -> Option<Self> {
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {percent:>3} %  {elapsed}").ok()?;
        let bar = ProgressBar::hidden().with_style(style.progress_chars("=> ")).with_message(label);
        bar.set_length(parts.saturating_mul(STEPS));
        let ((stop, stopped), painted) = (mpsc::channel(), bar.clone());
        let paint = move || {
            let goes_on_after = |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if goes_on_after(DELAY) {
                painted.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on_after(REDRAW) {
                    painted.tick();
                }
                painted.finish_and_clear();
            }
        };
        Some(Self { bar, stop, painter: thread::Builder::new().spawn(paint).ok()? })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(Shown { stop, painter, .. }) = self.0.take() {
            drop(stop);
            _ = painter.join();
        }
    }
}
