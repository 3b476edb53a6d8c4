// `cc` gives entries to many variables that have none here. That must not make `coverage` call the result worse.
use std::sync::{mpsc, Arc, Mutex};

pub fn map<T: Send + 'static, R: Send + 'static>(workers: usize, jobs: Vec<T>, f: fn(T) -> R) -> Vec<R> {
    if workers == 0 {
        return jobs.into_iter().map(f).collect();
    }
    let queue = Arc::new(Mutex::new(jobs.into_iter().enumerate()));
    let (tx, rx) = mpsc::channel();
    let handles: Vec<_> = (0..workers).map(|worker| {
        let (queue, tx) = (queue.clone(), tx.clone());
        std::thread::spawn(move || loop {
            let Some((slot, job)) = queue.lock().unwrap().next() else { break };
            let result = f(job);
            tx.send((slot, worker, result)).unwrap();
        })
    }).collect();
    drop(tx);
    let mut done: Vec<_> = rx.iter().collect();
    for handle in handles { handle.join().unwrap(); }
    done.sort_by_key(|d| d.0);
    done.into_iter().map(|d| d.2).collect()
}
fn main() { println!("{:?}", map(std::hint::black_box(2), vec![vec![1u8], vec![2]], |v| format!("{v:?}"))); }
