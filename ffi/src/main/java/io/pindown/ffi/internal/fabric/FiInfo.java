package io.pindown.ffi.internal.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.pindown.ffi.internal.generated.fabric.fabric_h;
import io.pindown.ffi.internal.generated.fabric.fi_domain_attr;
import io.pindown.ffi.internal.generated.fabric.fi_ep_attr;
import io.pindown.ffi.internal.generated.fabric.fi_fabric_attr;
import io.pindown.ffi.internal.generated.fabric.fi_info;
import io.pindown.ffi.internal.generated.fabric.fi_rx_attr;
import io.pindown.ffi.internal.generated.fabric.fi_tx_attr;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** A {@code struct fi_info}: one way to reach a provider. */
public final class FiInfo implements AutoCloseable {
  /** The efa provider sizes each endpoint's packet pools by this; its default takes 70 MiB. */
  private static final long QUEUE_SIZE = 256;

  final MemorySegment struct;

  FiInfo(long address) {
    struct = Heap.ALL.asSlice(address, fi_info.sizeof());
  }

  /**
   * What to ask a provider for, besides messages that arrive in order.
   *
   * @param provider its name
   * @param connected whether to ask for connected endpoints, or else for reliable datagrams
   * @param fabric the fabric's name, where a provider has several
   * @param domain the domain's name
   * @param source the local IP address
   */
  public record Query(
      String provider,
      boolean connected,
      Optional<String> fabric,
      Optional<String> domain,
      Optional<String> source) {}

  /** Returns the provider's first offer, if it has any. */
  public static Optional<FiInfo> find(Query query) {
    FabricLibrary.startProviders();
    try (Arena arena = Arena.ofConfined();
        FiInfo hints = hints(query)) {
      long result = arena.allocate(JAVA_LONG).address();
      long status =
          Native.call(
              FabricLibrary.function("fi_getinfo"),
              FabricLibrary.apiVersion(),
              query.source().map(text -> arena.allocateFrom(text).address()).orElse(0L),
              0,
              query.source().isPresent() ? fabric_h.FI_SOURCE() : 0,
              hints.struct.address(),
              result);
      if ((int) status == -fabric_h.FI_ENODATA()) {
        return Optional.empty();
      }
      FabricLibrary.check("fi_getinfo", status);
      FiInfo found = new FiInfo(Heap.pointer(result));
      // Asked for one provider, libfabric may offer another that is layered on it.
      if (!text(fi_fabric_attr.prov_name(found.fabricAttributes())).equals(query.provider())) {
        found.close();
        return Optional.empty();
      }
      return Optional.of(found);
    }
  }

  /** The library allocates the hints, at its own sizes, and frees their strings with them. */
  private static FiInfo hints(Query query) {
    long address = Native.call(FabricLibrary.function("fi_dupinfo"), 0);
    FabricLibrary.check("fi_dupinfo", address == 0 ? -12 : 0);
    FiInfo hints = new FiInfo(address);
    MemorySegment struct = hints.struct;
    fi_info.caps(struct, fabric_h.FI_MSG());
    fi_ep_attr.type(
        fi_info.ep_attr(struct), query.connected() ? fabric_h.FI_EP_MSG() : fabric_h.FI_EP_RDM());
    fi_tx_attr.msg_order(fi_info.tx_attr(struct), fabric_h.FI_ORDER_SAS());
    fi_rx_attr.msg_order(fi_info.rx_attr(struct), fabric_h.FI_ORDER_SAS());
    fi_tx_attr.size(fi_info.tx_attr(struct), QUEUE_SIZE);
    fi_rx_attr.size(fi_info.rx_attr(struct), QUEUE_SIZE);
    MemorySegment domain = fi_info.domain_attr(struct);
    fi_domain_attr.threading(domain, fabric_h.FI_THREAD_SAFE());
    fi_domain_attr.resource_mgmt(domain, fabric_h.FI_RM_ENABLED());
    // Unless FI_MR_LOCAL is offered, the efa provider opens a registration cache.
    fi_domain_attr.mr_mode(
        domain,
        fabric_h.FI_MR_LOCAL()
            | fabric_h.FI_MR_VIRT_ADDR()
            | fabric_h.FI_MR_ALLOCATED()
            | fabric_h.FI_MR_PROV_KEY());
    query.domain().ifPresent(name -> fi_domain_attr.name(domain, Heap.string(name)));
    MemorySegment fabric = hints.fabricAttributes();
    fi_fabric_attr.prov_name(fabric, Heap.string(query.provider()));
    query.fabric().ifPresent(name -> fi_fabric_attr.name(fabric, Heap.string(name)));
    return hints;
  }

  /** Returns the domain's name: that of a network interface, or of an adapter. */
  public String domainName() {
    return text(fi_domain_attr.name(fi_info.domain_attr(struct)));
  }

  /** Returns the length of the longest message that {@link FiEndpoint#inject} takes. */
  public long injectSize() {
    return fi_tx_attr.inject_size(fi_info.tx_attr(struct));
  }

  /** Returns the most buffers of one message. */
  public long maxBuffers() {
    return Math.min(
        fi_tx_attr.iov_limit(fi_info.tx_attr(struct)),
        fi_rx_attr.iov_limit(fi_info.rx_attr(struct)));
  }

  /** Returns how many registrations a domain can hold, or 0 if the provider does not say. */
  public long maxRegions() {
    return fi_domain_attr.mr_cnt(fi_info.domain_attr(struct));
  }

  MemorySegment fabricAttributes() {
    return fi_info.fabric_attr(struct);
  }

  private static String text(MemorySegment string) {
    return string.address() == 0 ? "" : Heap.ALL.getString(string.address());
  }

  @Override
  public void close() {
    var _ = Native.call(FabricLibrary.function("fi_freeinfo"), struct.address());
  }
}
