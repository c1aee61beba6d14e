package io.pindown.driver.libfabric.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.fabric.Heap;
import io.pindown.ffi.internal.fabric.IoVector;
import io.pindown.ffi.internal.fabric.PageAccess;
import io.pindown.spi.Work;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A reusable copy of posted {@link Work}, with its buffers at their virtual addresses. */
final class Operation {
  private final long[] addresses = new long[IoVector.CAPACITY];
  private final long[] lengths = new long[IoVector.CAPACITY];
  private final long[] descriptors = new long[IoVector.CAPACITY];
  private int buffers;

  long id;
  int kind;
  long length;
  long remoteAddress;
  long remoteKey;
  long operand;
  long expected;
  boolean hasImmediate;
  int immediate;

  /** The bytes that have been sent or have arrived; for a receive, the length of its message. */
  long moved;

  /** Whether this is a read or an atomic operation whose result has not all arrived. */
  boolean awaitsResult;

  /** The link of the one {@link Operations} that holds it. */
  @Nullable Operation next;

  void copy(Work work, KeyTable keys) {
    id = work.id();
    kind = Wire.kind(work.opcode());
    length = work.length();
    remoteAddress = work.remoteAddress();
    remoteKey = work.remoteKey();
    operand = work.operand();
    expected = work.expected();
    hasImmediate = work.hasImmediate();
    immediate = work.immediate();
    moved = 0;
    awaitsResult = kind == Wire.READ || kind == Wire.FETCH_AND_ADD || kind == Wire.COMPARE_AND_SWAP;
    buffers = work.buffers();
    for (int i = 0; i < buffers; i++) {
      FabricRegion region = keys.find(work.key(i));
      if (region == null || !region.contains(work.address(i), work.length(i))) {
        throw new PindownException(
            Reason.ACCESS_DENIED, "The local buffer is not registered in this domain.");
      }
      addresses[i] = region.hostAddress(work.address(i));
      lengths[i] = work.length(i);
      descriptors[i] = region.descriptor;
    }
  }

  boolean isReceive() {
    return kind == Wire.kind(Work.Opcode.RECEIVE);
  }

  boolean endsReceive() {
    return kind == Wire.SEND || (kind == Wire.WRITE && hasImmediate);
  }

  /** Copies all of the buffers' bytes into a message. */
  void copyTo(MemorySegment message, long position) {
    for (int i = 0; i < buffers; i++) {
      MemorySegment.copy(Heap.ALL, addresses[i], message, position, lengths[i]);
      position += lengths[i];
    }
  }

  /** Returns whether the buffers' first bytes can still be written. */
  boolean isWritable(long count) {
    for (int i = 0; i < buffers && count > 0; i++) {
      if (!PageAccess.stillAllows(addresses[i], Math.min(count, lengths[i]), true)) {
        return false;
      }
      count -= lengths[i];
    }
    return true;
  }

  /** Fills the buffers' first bytes from a message. */
  void copyFrom(MemorySegment message, long position, long count) {
    for (int i = 0; i < buffers && count > 0; i++) {
      long part = Math.min(count, lengths[i]);
      MemorySegment.copy(message, position, Heap.ALL, addresses[i], part);
      position += part;
      count -= part;
    }
  }

  /** Lists a range of the buffers' bytes, unless they can no longer be read or written. */
  boolean slice(long offset, long count, boolean write, Provider provider, IoVector into) {
    for (int i = 0; i < buffers && count > 0; i++) {
      long part = Math.min(count, lengths[i] - offset);
      if (part > 0) {
        if (!provider.mayMove(addresses[i] + offset, part, write)) {
          return false;
        }
        into.add(addresses[i] + offset, part, descriptors[i]);
        count -= part;
      }
      offset = Math.max(0, offset - lengths[i]);
    }
    return true;
  }
}
