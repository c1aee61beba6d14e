package io.pindown.driver.ehca.internal;

import static io.pindown.spi.model.EncodedCommand.malformed;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.ehca.internal.Hypervisor.Reply;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EmulatedAdapter.Use;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.RegionTable;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The driver's half of a running eHCA: the sequence of calls, and what their results mean. */
final class EhcaAdapter implements EmulatedAdapter {
  static final int ATTEMPTS = 5;

  private static final MemorySegment NO_LIST = EncodedCommand.allocate(0);

  private final EhcaModel model;
  private final Hypervisor hypervisor;
  private final RegionTable regions;
  private final Consumer<Duration> sleep;
  private final Map<Keys, Long> handles = new HashMap<>();

  EhcaAdapter(
      EhcaModel model, Hypervisor hypervisor, RegionTable regions, Consumer<Duration> sleep) {
    this.model = model;
    this.hypervisor = hypervisor;
    this.regions = regions;
    this.sleep = sleep;
  }

  @Override
  public Keys map(int domain, PageMap pages, Access access) {
    EncodedTable table = model.table(pages);
    Reply region = call(Hcall.allocate(domain, table, access), NO_LIST);
    expect(Hypervisor.H_SUCCESS, region, "H_ALLOC_RESOURCE", Reason.KEY_LIMIT);
    try {
      for (long first = 0; first < table.entryCount(); first += Hcall.ENTRIES_PER_CALL) {
        MemorySegment batch = table.entries(first, Hcall.ENTRIES_PER_CALL);
        Reply reply = call(Hcall.registerPages(region.handle(), table, batch), batch);
        expect(EhcaModel.resultAfter(first, table), reply, "H_REGISTER_RPAGES", Reason.TABLE_LIMIT);
      }
      handles.put(region.keys(), region.handle());
    } catch (RuntimeException | Error e) {
      try {
        free(region.handle());
      } catch (RuntimeException second) {
        e.addSuppressed(second);
      }
      throw e;
    }
    return region.keys();
  }

  @Override
  public void unmap(Keys keys) {
    Long handle = handles.get(keys);
    if (handle == null) {
      throw malformed("no region has key 0x%x", keys.local());
    }
    free(handle);
    handles.remove(keys);
  }

  @Override
  public Extent translate(int domain, long key, Use use, long iova, long length) {
    return regions.translate(domain, key, use, iova, length);
  }

  private void free(long handle) {
    Reply reply = call(Hcall.free(handle), NO_LIST);
    expect(Hypervisor.H_SUCCESS, reply, "H_FREE_RESOURCE", Reason.DEVICE_ERROR);
  }

  private Reply call(MemorySegment registers, MemorySegment listPage) {
    for (int attempt = 1; ; attempt++) {
      Reply reply = hypervisor.call(registers, listPage);
      int result = reply.result();
      if (result < Hypervisor.H_LONG_BUSY_1_MS || result > Hypervisor.H_LONG_BUSY_100_S) {
        return reply;
      }
      if (attempt == ATTEMPTS) {
        return new Reply(Hypervisor.H_BUSY);
      }
      sleep.accept(Duration.ofMillis(Math.powExact(10L, result - Hypervisor.H_LONG_BUSY_1_MS)));
    }
  }

  private void expect(int wanted, Reply reply, String call, Reason whenFull) {
    int result = reply.result();
    if (result == wanted) {
      return;
    }
    String failed = call + " returned " + result + ": ";
    throw switch (result) {
      // Linux ignores this result, and hands out keys to a region that lacks pages.
      case Hypervisor.H_SUCCESS ->
          new PindownException(
              Reason.DEVICE_ERROR,
              failed + "the hypervisor reported success before the last page.");
      case Hypervisor.H_BUSY, Hypervisor.H_RESOURCE ->
          new PindownException(
              Reason.DEVICE_ERROR, failed + "the hypervisor stayed busy. Try again later.");
      case Hypervisor.H_CONSTRAINED, Hypervisor.H_NO_MEM, Hypervisor.H_NOT_ENOUGH_RESOURCES ->
          new PindownException(
              whenFull,
              "%sthe hypervisor is full with %d regions. Close some, or register fewer."
                  .formatted(failed, handles.size()));
      default -> new PindownException(Reason.DEVICE_ERROR, failed + "expected " + wanted + ".");
    };
  }
}
