//! Work on many threads whose results do not depend on their number.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

/// The most results for each thread that wait for their turn. It bounds the memory.
const WAITING_PER_THREAD: usize = 32;

/// Gives what `work` makes of each job to `take`, in the jobs' order, until that breaks.
///
/// Only threads with nothing else to do work ahead, so a break wastes no time that had another use.
/// `take` should not wait on Rayon: its thread could pick up other work, and hold up all the results.
pub(crate) fn in_order<J, R: Send, B: Send>(
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(J) -> R + Sync,
    take: impl FnMut(R) -> ControlFlow<B> + Send,
) -> ControlFlow<B> {
    let threads = rayon::current_num_threads();
    let queue = Mutex::new(ReorderQueue {
        jobs,
        waiting: VecDeque::new(),
        taken: 0,
        take: Some(take),
        is_full: false,
        end: None,
    });
    let serve = |_| {
        loop {
            let Some((number, job)) = lock(&queue).start(WAITING_PER_THREAD * threads) else { return };
            let result = work(job);
            ReorderQueue::finish(&queue, number, result);
        }
    };
    loop {
        (0..threads).into_par_iter().with_max_len(1).for_each(serve);
        let mut queue = lock(&queue);
        match queue.end.take() {
            Some(end) => return end,
            None => queue.is_full = false,
        }
    }
}

/// Rayon passes a panic on by itself.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct ReorderQueue<I, R, F, B> {
    jobs: I,
    /// A place for each job that was started and is not yet taken.
    waiting: VecDeque<Option<R>>,
    taken: usize,
    /// The consumer. `None` while a thread runs it, and after it has returned `Break`.
    take: Option<F>,
    /// While this holds, no job starts until all have been taken. A thread never blocks to wait for that.
    is_full: bool,
    end: Option<ControlFlow<B>>,
}

impl<I: Iterator, R, F: FnMut(R) -> ControlFlow<B>, B> ReorderQueue<I, R, F, B> {
    fn start(&mut self, places: usize) -> Option<(usize, I::Item)> {
        self.is_full |= self.waiting.len() == places;
        if self.is_full || self.end.is_some() {
            return None;
        }
        let Some(job) = self.jobs.next() else {
            self.end = Some(ControlFlow::Continue(()));
            return None;
        };
        self.waiting.push_back(None);
        Some((self.taken + self.waiting.len() - 1, job))
    }

    /// Puts a result in its place, and hands over all whose turn has come.
    fn finish(mutex: &Mutex<Self>, number: usize, result: R) {
        let mut queue = lock(mutex);
        let place = number - queue.taken;
        queue.waiting[place] = Some(result);
        let Some(mut take) = queue.take.take() else { return };
        while let Some(result) = queue.waiting.front_mut().and_then(Option::take) {
            queue.waiting.pop_front();
            queue.taken += 1;
            drop(queue);
            let flow = take(result);
            queue = lock(mutex);
            if flow.is_break() {
                queue.end = Some(flow);
                return;
            }
        }
        queue.take = Some(take);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
    }

    #[test]
    fn results_come_in_order_and_none_after_a_break() {
        for (threads, jobs, last) in
            [(1, 500, 300), (2, 500, 0), (5, 500, 499), (5, 500, 300), (5, 300, 500), (3, 0, 0)]
        {
            let mut taken = Vec::new();
            let work = |job: usize| {
                (0..job * 7 % 5).for_each(|_| std::thread::yield_now());
                job
            };
            let take = |job| {
                taken.push(job);
                if job == last { ControlFlow::Break(job) } else { ControlFlow::Continue(()) }
            };
            let end = on_threads(threads, || in_order(0..jobs, work, take));
            assert_eq!(end.break_value(), (last < jobs).then_some(last));
            assert_eq!(taken, (0..jobs.min(last + 1)).collect::<Vec<_>>());
        }
    }

    #[test]
    fn others_work_ahead_of_a_slow_job_but_only_so_far() {
        let (started, places) = (AtomicUsize::new(0), 2 * WAITING_PER_THREAD);
        let work = |job| {
            started.fetch_add(1, SeqCst);
            if job == 0 {
                while started.load(SeqCst) < places {
                    std::thread::yield_now();
                }
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
            started.load(SeqCst)
        };
        let mut seen = Vec::new();
        let take = |started| {
            seen.push(started);
            ControlFlow::<()>::Continue(())
        };
        assert!(on_threads(2, || in_order(0..1000, work, take)).is_continue());
        assert_eq!((seen[0], seen.len()), (places, 1000));
    }
}
