package io.pindown.ffi.internal.verbs.queue;

import io.pindown.ffi.internal.generated.verbs.verbs_h;
import org.jspecify.annotations.Nullable;

/**
 * A request that the peer's adapter answers by itself, and of which its application sees nothing.
 *
 * @param opcode the {@code ibv_wr_opcode}
 * @param local its one buffer, if it has any
 * @param remote what it names at the peer
 */
record Probe(int opcode, @Nullable Range local, Range remote) {
  /** Some bytes, as a key knows them. */
  record Range(long address, int length, int key) {}

  /** No key is checked for no bytes. */
  static final Probe EMPTY_WRITE = new Probe(verbs_h.IBV_WR_RDMA_WRITE(), null, new Range(0, 0, 0));
}
