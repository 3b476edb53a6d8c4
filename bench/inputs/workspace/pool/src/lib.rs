//! A thread pool and an executor. One job runs at a time, so that every run takes the same steps.

use std::pin::{Pin, pin};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Waker};
use std::thread::{JoinHandle, spawn};

type Job<T> = Box<dyn FnOnce(usize) -> T + Send>;

pub struct Pool<T> {
    queues: Vec<Sender<Job<T>>>,
    workers: Vec<JoinHandle<usize>>,
    results: Receiver<T>,
    submitted: usize,
}

impl<T: Send + 'static> Pool<T> {
    pub fn new(size: usize) -> Self {
        let (done, results) = channel();
        let (mut queues, mut workers) = (Vec::new(), Vec::new());
        for worker in 0..size {
            let (queue, jobs) = channel::<Job<T>>();
            let done = done.clone();
            queues.push(queue);
            workers.push(spawn(move || {
                let mut finished = 0;
                for job in jobs {
                    let result = job(worker);
                    finished += 1;
                    done.send(result).unwrap();
                }
                finished
            }));
        }
        Pool {
            queues,
            workers,
            results,
            submitted: 0,
        }
    }

    pub fn run(&mut self, job: impl FnOnce(usize) -> T + Send + 'static) -> T {
        let worker = self.submitted % self.queues.len();
        self.submitted += 1;
        self.queues[worker].send(Box::new(job)).unwrap();
        self.results.recv().unwrap()
    }

    /// Ends the workers, and returns how many jobs each has run.
    pub fn finish(self) -> Vec<usize> {
        let workers = self.queues.into_iter().zip(self.workers);
        let end = |(queue, worker): (_, JoinHandle<usize>)| {
            drop(queue);
            worker.join().unwrap()
        };
        workers.map(end).collect()
    }
}

/// Is pending for so many polls.
pub struct Delay(pub u32);

impl Future for Delay {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        let Some(left) = self.0.checked_sub(1) else {
            return Poll::Ready(());
        };
        self.0 = left;
        Poll::Pending
    }
}

/// The future's result, and the number of polls that it took.
pub fn block_on<F: Future>(future: F) -> (F::Output, u32) {
    let mut future = pin!(future);
    let mut context = Context::from_waker(Waker::noop());
    let mut polls = 0;
    loop {
        polls += 1;
        if let Poll::Ready(result) = future.as_mut().poll(&mut context) {
            return (result, polls);
        }
    }
}
