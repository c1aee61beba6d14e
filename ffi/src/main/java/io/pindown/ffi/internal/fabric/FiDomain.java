package io.pindown.ffi.internal.fabric;

import io.pindown.ffi.internal.generated.fabric.fabric_h;
import io.pindown.ffi.internal.generated.fabric.fi_av_attr;
import io.pindown.ffi.internal.generated.fabric.fi_cq_attr;
import io.pindown.ffi.internal.generated.fabric.fi_ops_domain;
import io.pindown.ffi.internal.generated.fabric.fi_ops_mr;
import io.pindown.ffi.internal.generated.fabric.fid_domain;
import io.pindown.spi.ErrnoException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.atomic.AtomicLong;

/** A {@code struct fid_domain}. */
public final class FiDomain extends Fid {
  /** Providers that let the caller choose keys want each to be unique. */
  private final AtomicLong lastKey = new AtomicLong();

  FiDomain(long address) {
    super(address);
  }

  /** Opens a completion queue, which has a descriptor if it is to be waited for. */
  public FiCompletionQueue openCompletionQueue(boolean waitable) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attributes = newStruct(arena);
      fi_cq_attr.format(attributes, fabric_h.FI_CQ_FORMAT_MSG());
      fi_cq_attr.wait_obj(attributes, waitable ? fabric_h.FI_WAIT_FD() : fabric_h.FI_WAIT_NONE());
      return new FiCompletionQueue(open("fi_cq_open", fi_ops_domain.cq_open$offset(), attributes));
    }
  }

  /** Opens an address vector for one peer. */
  public FiAddressVector openAddressVector() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment attributes = newStruct(arena);
      fi_av_attr.type(attributes, fabric_h.FI_AV_TABLE());
      fi_av_attr.count(attributes, 1);
      return new FiAddressVector(open("fi_av_open", fi_ops_domain.av_open$offset(), attributes));
    }
  }

  /** Opens an endpoint from the fabric's offer, or from a peer's request to connect. */
  public FiEndpoint openEndpoint(FiInfo info) {
    try (var _ = new SignalHandlers()) {
      return new FiEndpoint(open("fi_endpoint", fi_ops_domain.endpoint$offset(), info.struct));
    }
  }

  /**
   * Registers memory for sends, and for receives if it is writable.
   *
   * @throws ErrnoException if the provider refuses
   */
  public FiMemoryRegion register(long start, long length, boolean writable) {
    long access = fabric_h.FI_SEND() | (writable ? fabric_h.FI_RECV() : 0);
    long reg = function(fid_domain.mr$offset(), fi_ops_mr.reg$offset());
    try (Arena arena = Arena.ofConfined()) {
      long out = arena.allocate(ValueLayout.JAVA_LONG).address();
      long key = lastKey.incrementAndGet();
      int result = (int) Native.callNine(reg, address, start, length, access, 0, key, 0, out, 0);
      if (result != 0) {
        throw new ErrnoException("fi_mr_reg", Math.abs(result));
      }
      return new FiMemoryRegion(Heap.pointer(out));
    }
  }

  private long open(String call, long entry, MemorySegment argument) {
    long function = function(fid_domain.ops$offset(), entry);
    return create(call, out -> Native.call(function, address, argument.address(), out, 0));
  }
}
