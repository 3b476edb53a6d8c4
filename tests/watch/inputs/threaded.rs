// rustc inlines both methods, and copies the second's test into each branch of the first's.
use std::hint::black_box;

#[derive(Clone, Copy)]
struct Span<'a> {
    length: &'a Option<u32>,
}

impl Span<'_> {
    #[inline]
    fn first(&self) -> Option<u32> {
        self.length.map(|it| black_box(it) / 8)
    }

    #[inline]
    fn last(&self) -> Option<u32> {
        self.length.map(|it| black_box(it) - 1) // last
    }
}

#[inline(never)]
fn ends(span: &Span) -> (Option<u32>, Option<u32>) {
    (span.first(), span.last())
}

fn main() {
    for length in [None, Some(4)] {
        println!("{:?}", ends(black_box(&Span { length: &length })));
    }
}
