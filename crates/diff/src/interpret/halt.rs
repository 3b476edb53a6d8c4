//! Why a run stops.

/// Why a run did not return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    /// The input is one that the optimiser may assume never comes, so the run proves nothing.
    UndefinedBehaviour,
    /// Out of steps, or at something that is not modelled. What came before stands.
    GaveUp,
}

pub(crate) type Step<T> = Result<T, Halt>;

pub(crate) fn spend(budget: &mut usize, cost: usize) -> Step<()> {
    *budget = budget.checked_sub(cost).ok_or(Halt::GaveUp)?;
    Ok(())
}
