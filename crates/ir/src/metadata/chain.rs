//! Follows a chain of nodes (scopes, inlined frames, typedefs) that bad input may have made a ring.

use super::Node;

/// Yields `first` and each node that `step` leads to. On a ring it ends after a few turns.
pub(super) fn chain<'m>(
    first: Node<'m>,
    step: impl Fn(Node<'m>) -> Option<Node<'m>>,
) -> impl Iterator<Item = Node<'m>> {
    // Brent's method: a marker that moves up at each power of two is met again only on a ring.
    let (mut marker, mut steps) = (first.id(), 0_u64);
    std::iter::successors(Some(first), move |&node| {
        let next = step(node).filter(|next| next.id() != marker)?;
        steps += 1;
        if steps.is_power_of_two() {
            marker = next.id();
        }
        Some(next)
    })
}
