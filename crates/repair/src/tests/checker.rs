//! The checker, given proposals and formulas that are broken on purpose.

use std::cell::RefCell;

use dbgkeep_ir::Id;

use super::{Compiled, calls};
use crate::analysis::Analysis;
use crate::check::{
    Arriving, Claim, Holds, Landmark, Prefer, Proposer, Rejected, Relation, Restated, Route, Stop,
    check,
};
use crate::flow::Place;
use crate::ids::{BlockId, InstructionId, MachineLoopId, NodeId, ObjectId, SourceLoopId};
use crate::machine::register_value;
use crate::propose::Guesses;
use crate::report::EvidenceSet;
use crate::term::{Leaf, Term, Terms};

const SUM: &str = "long f(long n) {
  long sum = 0, last = 0;
  for (long i = 0; i < n; i++) {
    long v = get(0);
    if (v & 1) { note(1); sum += v; } else { fill(0); sum ^= 3; }
    note(3);
    last ^= v;
  }
  return sum * last;
}";

const NESTED: &str = "long f(long *p, long n, long m) {
  long total = 0, cell = n;
  fill(&cell);
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < m; j++) {
      if (p[j] > i) note(7);
      total += p[j];
    }
    note(8);
  }
  note(9);
  return total + cell;
}";

/// Gives a random answer to one question in `one_in`, and adds random claims before the honest ones.
struct Liar<'a> {
    honest: Guesses<'a>,
    analysis: &'a Analysis<'a>,
    random: RefCell<fastrand::Rng>,
    one_in: u32,
}

impl Liar<'_> {
    fn or_any<I: Id>(&self, honest: Option<I>, count: usize) -> Option<I> {
        let mut random = self.random.borrow_mut();
        match random.u32(..self.one_in) {
            0 if count > 0 => Some(I::from_index(random.usize(..count))),
            _ => honest,
        }
    }

    fn node_count(&self) -> usize {
        self.analysis.source.as_ref().unwrap().nodes.len()
    }
}

impl Proposer for Liar<'_> {
    fn landmark(&self, terms: &mut Terms, id: InstructionId) -> Option<NodeId> {
        self.or_any(self.honest.landmark(terms, id), self.node_count())
    }

    fn source_loop(&self, route: &Route, id: MachineLoopId) -> Option<SourceLoopId> {
        let loops = &self.analysis.source.as_ref().unwrap().graph.loops;
        self.or_any(self.honest.source_loop(route, id), loops.ids().len())
    }

    fn meeting_point(&self, route: &Route, block: BlockId, arriving: &[Stop]) -> Option<NodeId> {
        self.or_any(
            self.honest.meeting_point(route, block, arriving),
            self.node_count(),
        )
    }

    fn addresses(&self, terms: &mut Terms) -> Vec<(ObjectId, Term)> {
        let mut all = self.honest.addresses(terms);
        all.iter_mut()
            .for_each(|it| it.1 = terms.offset(it.1, self.random.borrow_mut().i64(0..2) * 8));
        all
    }

    fn claims(
        &self,
        terms: &mut Terms,
        route: &Route,
        block: BlockId,
        arriving: &[Arriving],
        rejected: &Rejected,
    ) -> Vec<Claim> {
        let (mut random, mut claims) = (self.random.borrow_mut(), Vec::new());
        for (source, _) in arriving[0].facts.all(terms) {
            let register = Place {
                base: terms.leaf(Leaf::Registers),
                offset: random.i64(0..16) * 8,
            };
            let holds =
                [Holds::In(register), Holds::Stepping(random.i64(-1..3))][random.usize(..2)];
            claims.extend((random.u32(..self.one_in) == 0).then_some(Claim { source, holds }));
        }
        claims.extend(self.honest.claims(terms, route, block, arriving, rejected));
        claims
    }
}

fn relate<'a>(
    terms: &mut Terms,
    analysis: &'a Analysis<'a>,
    lies: Option<(u64, u32)>,
) -> Relation<'a> {
    let source = analysis.source.as_ref().unwrap();
    let honest = Guesses::new(terms, analysis, source);
    let Some((seed, one_in)) = lies else {
        return check(terms, analysis, source, &honest, EvidenceSet::default());
    };
    let liar = Liar {
        honest,
        analysis,
        random: fastrand::Rng::with_seed(seed).into(),
        one_in,
    };
    check(terms, analysis, source, &liar, EvidenceSet::default())
}

#[test]
fn random_proposals_lose_facts_and_never_add_a_false_one() {
    for source in [SUM, NESTED] {
        let counts = Compiled::new(source).analyse(|terms, analysis| {
            let (honest, mut kept, mut lost) = (relate(terms, analysis, None), 0, 0);
            for seed in 0..80 {
                let lied_to = relate(terms, analysis, Some((seed, 2 + seed as u32 % 12)));
                for id in calls(analysis) {
                    let given = &analysis.step(id).unwrap().before.conditions;
                    lost += honest
                        .facts_at(id)
                        .count()
                        .saturating_sub(lied_to.facts_at(id).count());
                    for fact in lied_to.facts_at(id) {
                        let value =
                            Restated::new(terms.resize(fact.source, terms.bits(fact.machine)));
                        // A condition can be known by another route, in a form that no proof relates.
                        let right = honest
                            .target(terms, id, value, Prefer::Whole)
                            .map(|it| it.term());
                        let is_comparable =
                            |&it: &Term| terms.bits(it) > 1 || terms.as_constant(it).is_some();
                        let Some(right) = right.filter(is_comparable) else {
                            continue;
                        };
                        let name = terms.print(fact.source, &|it| format!("{it:?}"));
                        assert!(
                            terms.proves_equal(right, fact.machine, given),
                            "seed {seed}: {name}"
                        );
                        kept += 1;
                    }
                }
            }
            (kept, lost)
        });
        let (kept, lost) = counts.unwrap();
        assert!(kept > 300 && lost > 100, "{kept} kept, {lost} lost");
    }
}

#[test]
fn a_carried_value_is_proved_only_if_every_way_round_keeps_it() {
    let has_sum = |code: &str| {
        let dump = Compiled::from_two(code, SUM, &[]).dump();
        dump.lines()
            .any(|it| it.trim_start().starts_with("sum@") && it.ends_with("(Induction)"))
    };
    assert!(has_sum(SUM));
    assert!(!has_sum(&SUM.replace("sum ^= 3", "sum ^= 4")));
    assert!(!has_sum(&SUM.replace("sum = 0", "sum = 1")));
}

#[test]
fn a_loop_that_does_several_iterations_at_once_has_no_count() {
    let source = "void f(int *restrict p, int *restrict q, long n) {\n for (long i = 0; i < n; i++)\n p[i] = q[i] * 7;\n}";
    let is_counted = |flags: &[&str]| {
        Compiled::from_two(source, source, flags)
            .dump()
            .contains(", counted")
    };
    assert!(is_counted(&["-fno-vectorize", "-fno-unroll-loops"]));
    assert!(!is_counted(&["-fno-vectorize"]));
    assert!(!is_counted(&["-fno-unroll-loops"]));
}

#[test]
fn a_call_that_passes_something_else_is_no_anchor() {
    let source = "long f(long a) {\n long b = get(a + 1);\n note(0);\n return b;\n}";
    let first_call = |code: &str| {
        let landmark = Compiled::from_two(code, source, &[]).analyse(|terms, analysis| {
            relate(terms, analysis, None).route.landmarks[calls(analysis)[0]]
        });
        landmark.unwrap()
    };
    assert!(matches!(first_call(source), Landmark::At(_)));
    assert_eq!(
        first_call(&source.replace("a + 1", "a + 2")),
        Landmark::StrayCall
    );
}

#[test]
fn a_formula_is_accepted_only_if_it_gives_the_value() {
    let compiled = Compiled::new("long f(long a) {\n note(a + 5);\n return a;\n}");
    let accepted = compiled.analyse(|terms, analysis| {
        let (relation, id) = (relate(terms, analysis, None), calls(analysis)[0]);
        let (step, argument) = (analysis.step(id).unwrap(), terms.leaf(Leaf::Argument(0)));
        let target = relation
            .target(terms, id, Restated::new(argument), Prefer::Whole)
            .unwrap();
        let (rbx, rdi) = (3, 5);
        assert_eq!(
            register_value(terms, &step.before, rbx),
            Some(target.term())
        );
        let formulas = [
            (rbx, 0, false),
            (rbx, 0, true),
            (rbx, 1, false),
            (rdi, -5, false),
            (rdi, -5, true),
            (rdi, 0, false),
        ];
        formulas.map(|(register, offset, is_during_call)| {
            let register = terms.leaf(Leaf::Register(register));
            let formula = terms.offset(register, offset);
            target
                .accept(terms, &step.before, is_during_call, formula)
                .is_some()
        })
    });
    assert_eq!(accepted.unwrap(), [true, true, false, true, false, false]);
}
