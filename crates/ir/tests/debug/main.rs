//! Expressions, merged locations and slot tags.
//!
//! `DBGKEEP_CASES` sets how many random cases each seeded test tries.

mod availability;
mod expression_cases;
mod expression_gdb;
mod expression_meaning;
mod expression_oracle;
mod merge_location;
mod oracle;
mod random_expression;
mod random_locations;
mod tag_slot;
mod vocabulary;

fn case_count() -> usize {
    std::env::var("DBGKEEP_CASES").map_or(2000, |count| count.parse().expect("a number"))
}
