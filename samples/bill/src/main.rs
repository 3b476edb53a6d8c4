//! Splits a bill among those who pay, and divides by zero if nobody does.

#[derive(Clone, Copy, PartialEq)]
enum Guest {
    Paying,
    Invited,
}

#[inline(never)]
fn share(prices: &[u32], tip_percent: u32, table: &[Guest]) -> u32 {
    let food: u32 = prices.iter().sum();
    let tip = food * tip_percent / 100;
    let payers = table.iter().filter(|&&it| it == Guest::Paying).count();
    (food + tip) / payers as u32
}

fn main() {
    let prices = vec![1200, 850, 1450];
    let seats = 2 + std::env::args().count();
    let mut table = vec![Guest::Invited; seats];
    if seats > 3 {
        table[0] = Guest::Paying;
    }
    println!("{}", share(&prices, 5 * seats as u32, &table));
}
