package io.pindown.core.internal.pool;

import org.jspecify.annotations.Nullable;

/**
 * A range of a slab: a {@link Block}, or else a gap between blocks. A slab's spans cover it, linked
 * in address order, and no two gaps are neighbours. The allocator's monitor guards the links.
 */
sealed class Span permits Block {
  final Slab slab;
  final long address;
  final long size;
  @Nullable Span previous;
  @Nullable Span next;

  Span(Slab slab, long address, long size) {
    this.slab = slab;
    this.address = address;
    this.size = size;
  }

  final long end() {
    return address + size;
  }

  final boolean isGap() {
    return !(this instanceof Block);
  }
}
