"""The order in which ld.so relocates objects: each after its needs (_dl_sort_maps).

It decides who provides a unique symbol, and who is first to draw on the static TLS reserve.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from symsim._loaders.elf.step_log import Mapped

MAX_SORT_STEPS = (
    2_000_000  # the older sort is cubic on cycles; past this size the newer one is used
)

_Needs = Mapping[Mapped, Sequence[Mapped]]


def relocation_order(
    tree: Sequence[Mapped], needs: _Needs, *, depth_first: bool, libc_first: bool
) -> list[Mapped]:
    """Order a breadth-first list whose first object is the program or the opened one."""
    root = tree[0]
    order = None if depth_first else _sort_by_moving(tree[1:], needs)
    if order is None:
        order = [mapped for mapped in _sort_depth_first(tree, needs) if mapped is not root]
    if libc_first:
        order.sort(key=lambda mapped: mapped.binary.soname != "libc.so.6")
    return [*order, root]


def _sort_depth_first(tree: Sequence[Mapped], needs: _Needs) -> list[Mapped]:
    """From glibc 2.35: walk from each object, the last first, and never into the program."""
    order = []
    seen = {mapped for mapped in tree if mapped.parent is None}
    for start in reversed(tree):
        if start in seen:
            continue
        seen.add(start)
        stack = [(start, iter(needs.get(start, ())))]
        while stack:
            need = next((n for n in stack[-1][1] if n not in seen), None)
            if need is None:
                order.append(stack.pop()[0])
            else:
                seen.add(need)
                stack.append((need, iter(needs.get(need, ()))))
    return order


def _sort_by_moving(objects: Sequence[Mapped], needs: _Needs) -> list[Mapped] | None:
    """Before 2.35: move each object behind the last that needs it, giving up on one in a cycle."""
    pending, settled = list(objects), []
    wants = {mapped: set(needs.get(mapped, ())) for mapped in objects}
    turns: dict[Mapped, int] = {}
    steps = 0
    while pending:
        steps += len(pending)
        if steps > MAX_SORT_STEPS:
            return None
        head = pending[0]
        turns[head] = turns.get(head, 0) + 1
        last = next((k for k in range(len(pending) - 1, 0, -1) if head in wants[pending[k]]), 0)
        pending.insert(last, pending.pop(0))
        if not last or turns.get(pending[0], 0) > len(pending):
            settled.append(pending.pop(0))
            turns.clear()
    return settled[::-1]
