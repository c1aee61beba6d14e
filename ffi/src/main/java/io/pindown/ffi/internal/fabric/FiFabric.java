package io.pindown.ffi.internal.fabric;

import io.pindown.ffi.internal.generated.fabric.fabric_h;
import io.pindown.ffi.internal.generated.fabric.fi_eq_attr;
import io.pindown.ffi.internal.generated.fabric.fi_ops_fabric;
import io.pindown.ffi.internal.generated.fabric.fid_fabric;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A {@code struct fid_fabric}. */
public final class FiFabric extends Fid {
  private final FiInfo info;

  private FiFabric(long address, FiInfo info) {
    super(address);
    this.info = info;
  }

  /** Opens the fabric of an offer, which must stay open for as long as the fabric. */
  public static FiFabric open(FiInfo info) {
    long function = FabricLibrary.function("fi_fabric");
    long attributes = info.fabricAttributes().address();
    return new FiFabric(
        create("fi_fabric", out -> Native.call(function, attributes, out, 0)), info);
  }

  /** Returns the offer that it was opened from. */
  public FiInfo info() {
    return info;
  }

  /** Opens a domain. */
  public FiDomain openDomain() {
    return new FiDomain(open("fi_domain", fi_ops_fabric.domain$offset(), info.struct));
  }

  /** Opens an event queue, which has a descriptor if it is to be waited for. */
  public FiEventQueue openEventQueue(boolean waitable) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attributes = newStruct(arena);
      fi_eq_attr.wait_obj(attributes, waitable ? fabric_h.FI_WAIT_FD() : fabric_h.FI_WAIT_NONE());
      return new FiEventQueue(open("fi_eq_open", fi_ops_fabric.eq_open$offset(), attributes));
    }
  }

  /** Opens a passive endpoint, which does not listen yet. */
  public FiListener openListener() {
    return new FiListener(open("fi_passive_ep", fi_ops_fabric.passive_ep$offset(), info.struct));
  }

  /** Returns whether the queue's descriptor will signal its next entry; if not, read it first. */
  public boolean tryWait(FiQueue queue) {
    long trywait = function(fid_fabric.ops$offset(), fi_ops_fabric.trywait$offset());
    int result = (int) Native.call(trywait, address, queue.listOfSelf(), 1);
    if (result != -fabric_h.FI_EAGAIN()) {
      FabricLibrary.check("fi_trywait", result);
    }
    return result == 0;
  }

  private long open(String call, long entry, MemorySegment argument) {
    long function = function(fid_fabric.ops$offset(), entry);
    return create(call, out -> Native.call(function, address, argument.address(), out, 0));
  }
}
