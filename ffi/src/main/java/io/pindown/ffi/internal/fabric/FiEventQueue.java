package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.pindown.ffi.internal.generated.fabric.fabric_h;
import io.pindown.ffi.internal.generated.fabric.fi_eq_cm_entry;
import io.pindown.ffi.internal.generated.fabric.fi_eq_err_entry;
import io.pindown.ffi.internal.generated.fabric.fi_ops_eq;
import io.pindown.ffi.internal.generated.fabric.fid_eq;
import org.jspecify.annotations.Nullable;

/** A {@code struct fid_eq}. Reading it is also what makes a provider set up connections. */
public final class FiEventQueue extends FiQueue {
  /** What happened to an endpoint, which is named by its {@link Fid#id()}. */
  public sealed interface Event {}

  /**
   * A peer asks to connect.
   *
   * @param info what to accept or reject it with, which the reader closes
   * @param data what the peer sent along
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Requested(FiInfo info, byte[] data) implements Event {}

  /**
   * An endpoint is connected.
   *
   * @param endpoint which one
   */
  public record Connected(long endpoint) implements Event {}

  /**
   * An endpoint is disconnected, or could not connect.
   *
   * @param endpoint which one
   * @param error a positive error number, or 0 if the peer closed its end
   */
  public record Ended(long endpoint, int error) implements Event {}

  FiEventQueue(long address) {
    super(address, STRUCT_BYTES + Integer.BYTES);
  }

  /** Returns the next event without waiting, or null if there is none. */
  public @Nullable Event read() {
    long read = function(fid_eq.ops$offset(), fi_ops_eq.read$offset());
    long kind = entries.address() + STRUCT_BYTES;
    // When a caller hangs up, tcp looks at errno. After a stale EAGAIN it would retry without end.
    Native.clearErrno();
    long length = Native.call(read, address, kind, entries.address(), STRUCT_BYTES, 0, 0);
    if (length == -fabric_h.FI_EAGAIN()) {
      return null;
    }
    if (length == -fabric_h.FI_EAVAIL()) {
      return readFailure();
    }
    FabricLibrary.check("fi_eq_read", length);
    int event = entries.get(JAVA_INT, STRUCT_BYTES);
    if (event == fabric_h.FI_CONNREQ()) {
      long data = fi_eq_cm_entry.sizeof();
      return new Requested(
          new FiInfo(fi_eq_cm_entry.info(entries).address()),
          entries.asSlice(data, length - data).toArray(JAVA_BYTE));
    }
    long endpoint = fi_eq_cm_entry.fid(entries).address();
    return event == fabric_h.FI_CONNECTED() ? new Connected(endpoint) : new Ended(endpoint, 0);
  }

  private Event readFailure() {
    entries.fill((byte) 0);
    long readerr = function(fid_eq.ops$offset(), fi_ops_eq.readerr$offset());
    FabricLibrary.check("fi_eq_readerr", Native.call(readerr, address, entries.address(), 0));
    return new Ended(
        fi_eq_err_entry.fid(entries).address(), Math.abs(fi_eq_err_entry.err(entries)));
  }
}
