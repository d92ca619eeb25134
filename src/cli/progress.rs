//! A progress bar on standard error. It shows only on a terminal, and only once the work has lasted.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use avrct::api::Listener;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);
/// The bar's steps for one part, enough for a share of each of millions of runs.
const STEPS: u64 = 1 << 32;

/// Dropping it clears the bar.
pub struct Progress {
    label: &'static str,
    shown: OnceLock<Option<Shown>>,
}

struct Shown {
    bar: ProgressBar,
    stop: Sender<()>,
    painter: JoinHandle<()>,
}

impl Progress {
    pub fn labelled(label: &'static str) -> Self {
        Self { label, shown: OnceLock::new() }
    }
}

impl Listener for Progress {
    fn note(&self, text: &str) {
        super::tell(&format!("note: {}\n", avrct::render::printable(text)));
    }

    fn begin(&self, parts: u64) {
        self.shown
            .get_or_init(|| io::stderr().is_terminal().then(|| Shown::start(self.label, parts)).flatten());
    }

    fn solving(&self, step: &str, share: f64) {
        let Some(Some(shown)) = self.shown.get() else { return };
        let step = avrct::render::printable(step);
        shown.bar.set_message(format!("Solving `{step}` ({:.0} % of the budget)", 100.0 * share.min(1.0)));
    }

    fn advance(&self, fraction: f64) {
        let Some(Some(shown)) = self.shown.get() else { return };
        shown.bar.set_message(self.label);
        shown.bar.inc((fraction * STEPS as f64) as u64);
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
        if let Some(Shown { stop, painter, .. }) = self.shown.take().flatten() {
            drop(stop);
            _ = painter.join();
        }
    }
}
