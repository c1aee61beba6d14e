package io.pindown.ffi.internal.verbs.queue;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.Access;
import io.pindown.ffi.internal.generated.verbs.ibv_mr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.queue.Probe.Range;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * A few registered bytes that the peer's driver may use: one that it writes where a request cannot
 * be empty, and the count of our receives, which it reads on iWARP. A count is followed by its
 * complement, so that a torn copy shows.
 */
final class Mailbox {
  private static final long WRITTEN = 0;
  private static final long ONE = 1;
  private static final long OWN_COUNT = 8;
  private static final long PEERS_COUNT = 16;
  private static final long BYTES = 24;
  private static final VarHandle COUNT = JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN).varHandle();

  /** A page of its own, since libibverbs may keep a registered page from a forked child. */
  private final MemorySegment page = Arena.ofAuto().allocate(Libc.pageSize(), Libc.pageSize());

  private final long mr;

  Mailbox(MemorySegment pd) {
    page.set(JAVA_BYTE, ONE, (byte) 1);
    int rights = Access.REMOTE_READ.and(Access.REMOTE_WRITE).bits();
    mr = Verbs.regMr(pd, page.address(), BYTES, page.address(), rights);
  }

  /** Returns what the peer is told. */
  Range remote() {
    return new Range(page.address(), 1, NativeMemory.getInt(mr, ibv_mr.rkey$offset()));
  }

  /** Returns the request that writes the byte of the peer's mailbox. */
  Probe knockAt(Range peers) {
    return new Probe(verbs_h.IBV_WR_RDMA_WRITE(), local(ONE, 1), peers);
  }

  boolean wasKnockedAt() {
    return (byte) JAVA_BYTE.varHandle().getVolatile(page, WRITTEN) != 0;
  }

  void showReceives(int count) {
    COUNT.setRelease(page, OWN_COUNT, (long) count << 32 | Integer.toUnsignedLong(~count));
  }

  /** Returns the request that fetches the count of the peer's receives. */
  Probe askForReceives(Range peers) {
    Range count = new Range(peers.address() + OWN_COUNT, Long.BYTES, peers.key());
    return new Probe(verbs_h.IBV_WR_RDMA_READ(), local(PEERS_COUNT, Long.BYTES), count);
  }

  /** Returns the count that was last fetched, or the one given if there is no whole one. */
  int peersReceives(int known) {
    long both = (long) COUNT.getAcquire(page, PEERS_COUNT);
    return (int) (both >>> 32) == ~(int) both ? ~(int) both : known;
  }

  /** Deregisters it, and returns 0 or the error. */
  int destroy() {
    return Verbs.deregMr(mr);
  }

  private Range local(long offset, int length) {
    return new Range(
        page.address() + offset, length, NativeMemory.getInt(mr, ibv_mr.lkey$offset()));
  }
}
