// Locals of async functions, in the future's memory or inlined into its caller; references to promoted
// variables; a slice whose halves only the caller holds; a static that was split.
use std::future::Future;
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

#[inline(never)]
#[no_mangle]
pub fn stop() {
    unsafe { std::arch::asm!("nop") };
}
#[inline(never)]
fn note(n: u64) {
    black_box(n);
}

struct Yield(bool);
impl Future for Yield {
    type Output = ();
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if black_box(self.0) {
            return Poll::Ready(());
        }
        self.0 = true;
        Poll::Pending
    }
}

async fn step(attempt: u64) -> u64 {
    let backoff = attempt * 3 + 1;
    Yield(false).await;
    stop(); // SHOWS backoff = 31
    Yield(false).await;
    backoff + attempt
}

async fn retry(attempt: u64) -> u64 {
    let backoff = attempt * 5 + 1;
    note(backoff + 2);
    stop(); // SHOWS backoff = 51
    Yield(false).await;
    attempt
}

fn finish(mut future: Pin<&mut (impl Future<Output = u64> + ?Sized)>) -> u64 {
    let mut context = Context::from_waker(Waker::noop());
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut context) {
            return value;
        }
    }
}

struct Window {
    start: u64,
    width: u64,
}

#[inline(always)]
fn widen(width: &mut u64, by: u64) {
    *width += by;
    stop(); // SHOWS *width = 12
}

#[inline(never)]
fn area(by: u64) -> u64 {
    let mut window = Window { start: by, width: 8 };
    widen(&mut window.width, by);
    window.start * window.width
}

#[inline(always)]
fn clamp(level: u64, limit: u64) -> u64 {
    let excess = level + 7 + limit;
    note(0);
    stop(); // SHOWS excess = 20
    (excess + black_box(level)) * limit
}

#[inline(never)]
fn weigh(parcels: &[u64]) {
    note(parcels.iter().copied().next().unwrap_or(0));
    stop(); // SHOWS parcels.length = 3; parcels[1] = 22
    note(1);
}

static mut WINDOW: Window = Window { start: 10, width: 64 };

#[inline(never)]
fn spare(by: u64) -> u64 {
    unsafe { WINDOW.start += by };
    stop(); // SHOWS futures::WINDOW.width = 64; futures::WINDOW.start = 14
    unsafe { WINDOW.width - WINDOW.start }
}

fn main() {
    let mut boxed: Pin<Box<dyn Future<Output = u64>>> = black_box(Box::pin(step(black_box(10))));
    note(finish(boxed.as_mut()));
    note(finish(pin!(retry(black_box(10)))));
    note(area(black_box(4)));
    note(clamp(black_box(4), black_box(9)));
    let parcels = black_box(&[11, 22, 33][..]);
    weigh(parcels);
    black_box(parcels);
    note(spare(black_box(4)));
}
