// Rust's enums, strings and collections, in functions whose optimised code keeps few of them.
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy)]
enum Shape {
    Dot,
    Circle(u32),
    Box { width: u32, height: u32 },
}

struct Order {
    name: String,
    shapes: Vec<Shape>,
    discount: Option<u8>,
}

#[inline(never)]
fn total(order: &Order) -> u32 {
    let mut sum = 0;
    for (index, shape) in order.shapes.iter().enumerate() {
        let copy = *shape;
        let area = match copy {
            Shape::Dot => 0,
            Shape::Circle(radius) => 3 * radius * radius,
            Shape::Box { width, height } => width * height,
        };
        sum += area; // area
    }
    let cut = order.discount.map(|percent| sum * u32::from(percent) / 100);
    let title = order.name.as_str();
    let firsts = &order.shapes[..2];
    let pair = (sum, title.len());
    sum - cut.unwrap_or(0) // total
}

#[inline(never)]
fn count(text: &str) -> usize {
    let mut seen = HashMap::new();
    let mut words = Vec::new();
    for word in text.split(' ') {
        let times = seen.entry(word).or_insert(0);
        *times += 1;
        let label = format!("{word}:{times}");
        words.push(label); // word
    }
    words.len()
}

#[inline(never)]
fn work(worker: usize, ticket: &AtomicUsize, ledger: &Mutex<usize>) {
    for round in 0..20 {
        let number = ticket.fetch_add(1, Ordering::SeqCst);
        let mut guard = ledger.lock().unwrap();
        let before = *guard;
        let code = worker * 100 + round;
        *guard = before + 1; // work
    }
}

fn main() {
    let shapes = vec![Shape::Circle(2), Shape::Dot, Shape::Box { width: 4, height: 5 }];
    let order = Order { name: "für you".to_owned(), shapes, discount: Some(25) };
    println!("{}", total(black_box(&order)));
    println!("{}", count(black_box("a b a")));
    let shared = Arc::new((AtomicUsize::new(0), Mutex::new(0)));
    let workers: Vec<_> = (0..3)
        .map(|worker| {
            let shared = Arc::clone(&shared);
            std::thread::spawn(move || work(worker, &shared.0, &shared.1))
        })
        .collect();
    workers.into_iter().for_each(|it| it.join().unwrap());
    println!("{}", shared.1.lock().unwrap());
}
