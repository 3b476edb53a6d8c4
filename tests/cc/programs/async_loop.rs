use std::hint::black_box;
#[inline(never)]
fn note(v: u64) {
    black_box(v);
}
use std::{
    future::Future,
    pin::{Pin, pin},
    task::{Context, Poll, Waker},
};
struct Pause(bool);
impl Future for Pause {
    type Output = ();
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if std::mem::replace(&mut self.0, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}
async fn retry(limit: u64, base: u32) {
    let mut tries = 0u64;
    let delay = base as u64 * 5;
    while tries < limit {
        Pause(false).await;
        tries += 1;
        note(delay * tries); // SHOWS tries = 1; delay = 35; limit = 3
    }
}
fn main() {
    let task: Pin<&mut dyn Future<Output = ()>> = pin!(retry(black_box(3), black_box(7)));
    let mut task = black_box(task);
    while task
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
        .is_pending()
    {}
}
