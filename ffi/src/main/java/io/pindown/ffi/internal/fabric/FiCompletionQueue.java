package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.fabric.fabric_h;
import io.pindown.ffi.internal.generated.fabric.fi_cq_err_entry;
import io.pindown.ffi.internal.generated.fabric.fi_cq_msg_entry;
import io.pindown.ffi.internal.generated.fabric.fi_ops_cq;
import io.pindown.ffi.internal.generated.fabric.fid_cq;

/** A {@code struct fid_cq}. Reading it is also what makes a provider move data. */
public final class FiCompletionQueue extends FiQueue {
  private static final int BATCH = 64;
  private static final long ENTRY_BYTES = fi_cq_msg_entry.sizeof();

  private final long read = function(fid_cq.ops$offset(), fi_ops_cq.read$offset());

  /** Takes completions. The context is the number that the operation was posted with. */
  public interface Handler {
    /** Takes a success; the length is that of a received message. */
    void completed(long context, long length);

    /** Takes a failure, with a positive error number. */
    void failed(long context, int error);
  }

  FiCompletionQueue(long address) {
    super(address, Math.max(BATCH * ENTRY_BYTES, STRUCT_BYTES));
  }

  /**
   * Stops the descriptor from signalling completions, and leaves it to signal the sockets. It is
   * for a new queue of the tcp provider, whose owner reads it after each call that may complete a
   * send.
   *
   * <p>Version 1.17 writes to a socket pair for each completion, and its next poll reads that byte
   * back: an eighth of a round trip. With the pair out of its epoll set, the byte stays, and no
   * other is written. Later versions behave so by themselves.
   */
  public void signalOnlySockets() {
    if (!FabricLibrary.isAtLeast(1, 18)) {
      Epoll.removeOnlyMember(descriptor());
    }
  }

  /** Hands over one batch without waiting, and returns whether there was any. */
  public boolean read(Handler handler) {
    long count = Native.call(read, address, entries.address(), BATCH);
    if (count == -fabric_h.FI_EAGAIN()) {
      return false;
    }
    if (count == -fabric_h.FI_EAVAIL()) {
      readFailure(handler);
      return true;
    }
    FabricLibrary.check("fi_cq_read", count);
    for (long at = 0; at < count * ENTRY_BYTES; at += ENTRY_BYTES) {
      handler.completed(
          entries.get(JAVA_LONG, at + fi_cq_msg_entry.op_context$offset()),
          entries.get(JAVA_LONG, at + fi_cq_msg_entry.len$offset()));
    }
    return count > 0;
  }

  private void readFailure(Handler handler) {
    // Whatever is left in the entry would be taken for a buffer to copy details to.
    entries.fill((byte) 0);
    long readerr = function(fid_cq.ops$offset(), fi_ops_cq.readerr$offset());
    FabricLibrary.check("fi_cq_readerr", Native.call(readerr, address, entries.address(), 0));
    handler.failed(
        fi_cq_err_entry.op_context(entries).address(), Math.abs(fi_cq_err_entry.err(entries)));
  }
}
