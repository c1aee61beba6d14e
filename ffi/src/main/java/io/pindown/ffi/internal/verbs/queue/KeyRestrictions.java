package io.pindown.ffi.internal.verbs.queue;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.os.PageAccess;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.spi.Work;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Refuses the work that a device would get wrong on some of a domain's regions. Any thread may use
 * it. There are three cases:
 *
 * <ul>
 *   <li>A device has on-demand paging for each operation separately, and breaks the connection if
 *       another operation meets a missing page.
 *   <li>Some providers copy a short message by CPU to the address in its receive, which must then
 *       be the virtual address of host memory.
 *   <li>On iWARP the buffer of a read needs the remote-write right.
 * </ul>
 */
public final class KeyRestrictions {
  private record Restriction(boolean paged, boolean notVirtual) {}

  private record Sink(boolean isOpen, long toVirtual) {}

  private static final int HOST_KEYS = 1024;

  private final DeviceContext device;
  private final boolean copiesReceives;
  private final Map<Long, Restriction> byKey = new ConcurrentHashMap<>();

  private final Map<Long, Sink> sinks = new ConcurrentHashMap<>();

  /** Keys that were found to be host memory, so that each is probed once. They are inverted. */
  private final AtomicLongArray hostKeys;

  /** Whether a region ever had on-demand paging. Until then, sends skip all checks. */
  private volatile boolean anyPaged;

  /** Starts with no region. */
  public KeyRestrictions(DeviceContext device) {
    this.device = device;
    this.copiesReceives = device.mayCopyReceives();
    this.hostKeys = new AtomicLongArray(copiesReceives ? HOST_KEYS : 0);
  }

  /** Refuses remote rights that the device cannot serve on a region with on-demand paging. */
  public void checkPagedRights(Access access) {
    checkPagedRight(access, Access.REMOTE_READ, verbs_h.IBV_ODP_SUPPORT_READ(), "reads");
    checkPagedRight(access, Access.REMOTE_WRITE, verbs_h.IBV_ODP_SUPPORT_WRITE(), "writes");
    checkPagedRight(
        access, Access.REMOTE_ATOMIC, verbs_h.IBV_ODP_SUPPORT_ATOMIC(), "atomic operations");
  }

  /**
   * Notes a new region.
   *
   * @param paged whether it has on-demand paging
   * @param notVirtual whether its keys know it by an IOVA, or by an offset in a dma-buf
   */
  public void add(long localKey, boolean paged, boolean notVirtual) {
    if (paged || (notVirtual && copiesReceives)) {
      if (paged) {
        anyPaged = true;
      }
      byKey.put(localKey, new Restriction(paged, notVirtual));
    }
  }

  /** Notes what a read into a new region of host memory must know, on iWARP. */
  public void addSink(long localKey, Access access, long iova, long address) {
    if (device.isIwarp()) {
      sinks.put(localKey, new Sink(access.includes(Access.REMOTE_WRITE), address - iova));
    }
  }

  /** Returns a buffer's virtual address if its key lacks the right that a read needs on iWARP. */
  OptionalLong closedSink(long localKey, long address) {
    Sink sink = sinks.get(localKey);
    if (sink == null) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot read into a dma-buf on %s: iWARP would open all of it to the peer. Have the peer write to it."
              .formatted(device.name()));
    }
    return sink.isOpen() ? OptionalLong.empty() : OptionalLong.of(address + sink.toVirtual());
  }

  /** Forgets a region. Call it before the region is deregistered and its key given again. */
  public void remove(long localKey) {
    if (device.isIwarp()) {
      sinks.remove(localKey);
    }
    if (!byKey.isEmpty()) {
      byKey.remove(localKey);
    }
    if (copiesReceives && hostKeys.get(slot(localKey)) == ~localKey) {
      hostKeys.set(slot(localKey), 0);
    }
  }

  void checkSend(Work work) {
    if (anyPaged) {
      checkPaging(
          work,
          switch (work.opcode()) {
            case READ -> verbs_h.IBV_ODP_SUPPORT_READ();
            case WRITE -> verbs_h.IBV_ODP_SUPPORT_WRITE();
            case SEND -> verbs_h.IBV_ODP_SUPPORT_SEND();
            default -> verbs_h.IBV_ODP_SUPPORT_ATOMIC();
          });
    }
  }

  void checkReceive(Work work, boolean shared) {
    if (anyPaged) {
      checkPaging(
          work, shared ? verbs_h.IBV_ODP_SUPPORT_SRQ_RECV() : verbs_h.IBV_ODP_SUPPORT_RECV());
    }
    if (copiesReceives && !work.mayInline()) {
      for (int index = 0; index < work.buffers(); index++) {
        if (!isHostMemory(work.key(index), work.address(index))) {
          throw new PindownException(
              Reason.UNSUPPORTED,
              "Cannot receive on %s into a region with an IOVA, a dma-buf or a device's memory: its provider may copy a short message to that address by CPU. Receive into host memory, or have the peer write to this region."
                  .formatted(device.name()));
        }
      }
    }
  }

  private boolean isHostMemory(long key, long address) {
    if (hostKeys.get(slot(key)) == ~key) {
      return true;
    }
    Restriction known = byKey.get(key);
    if ((known != null && known.notVirtual()) || !PageAccess.allows(address, 1, false)) {
      return false;
    }
    hostKeys.set(slot(key), ~key);
    return true;
  }

  /** Most devices put a region's index above the low byte of its key. */
  private static int slot(long key) {
    return (int) (key ^ key >>> 8) & (HOST_KEYS - 1);
  }

  private void checkPaging(Work work, int operation) {
    if (pages(operation)) {
      return;
    }
    for (int index = 0; index < work.buffers(); index++) {
      Restriction known = byKey.get(work.key(index));
      if (known != null && known.paged()) {
        String name = work.opcode().name().toLowerCase(Locale.ROOT).replace('_', '-');
        throw noPagingFor(
            operation == verbs_h.IBV_ODP_SUPPORT_SRQ_RECV() ? "a shared receive" : "a " + name);
      }
    }
  }

  private void checkPagedRight(Access access, Access right, int operation, String name) {
    if (access.includes(right) && !pages(operation)) {
      throw noPagingFor("a peer's " + name);
    }
  }

  private boolean pages(int operation) {
    return (device.limits().pagingOperations() & operation) != 0;
  }

  private PindownException noPagingFor(String operation) {
    return new PindownException(
        Reason.UNSUPPORTED,
        "%s has no on-demand paging for %s. Register the memory without it."
            .formatted(device.name(), operation));
  }
}
