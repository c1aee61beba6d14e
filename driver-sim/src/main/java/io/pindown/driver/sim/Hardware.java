package io.pindown.driver.sim;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.MappedRegion;
import io.pindown.spi.model.Model;
import io.pindown.spi.model.PageSize;
import io.pindown.spi.model.RegionTable;
import java.nio.ByteOrder;
import java.util.function.LongUnaryOperator;

/**
 * The adapter that a device simulates, as its options shape it.
 *
 * @param title what it is, for people
 * @param limits its capabilities, except for how memory is pinned
 * @param adapter its keys and tables
 * @param table whether registration finds the frames and builds a table of them
 */
record Hardware(String title, Capabilities limits, EmulatedAdapter adapter, boolean table) {
  private static final EntryFormat ENTRY = new EntryFormat(ByteOrder.LITTLE_ENDIAN, 0);
  private static final int IDEAL_MESSAGE_REGIONS = 32;

  /** Returns the ideal adapter: every right, operation and page size. */
  static Hardware ideal(DeviceOptions options) {
    Capabilities.Builder limits =
        Capabilities.builder()
            .pageSizeMask(PageSize.mask(options, -Memory.PAGE))
            .atomics(true)
            .immediateData(true)
            .emptyMessages(true)
            .sharedReceives(true)
            .maxMessageRegions(IDEAL_MESSAGE_REGIONS)
            .dmaBuf(true)
            .keys(options.choice("keys", Capabilities.Keys.TABLE))
            .onDemandPaging(options.flag("onDemandPaging", false));
    options.text("access").map(Hardware::rights).ifPresent(limits::access);
    boolean table = options.flag("table", true);
    Capabilities narrowed = narrow(limits.build(), options);
    if (narrowed.keys() == Capabilities.Keys.WINDOW) {
      throw new PindownException(
          PindownException.Reason.INVALID_ARGUMENT,
          "The simulator has no memory windows: option 'keys' must be table or registration.");
    }
    RegionTable regions = new RegionTable(Long.MAX_VALUE);
    long sizes = narrowed.pageSizeMask();
    RegionTable.Mapper map =
        table
            ? (domain, pages, access) -> regions.add(encoded(domain, pages, access, sizes))
            : (domain, pages, access) -> regions.add(computed(domain, pages, access));
    EmulatedAdapter adapter = regions.asAdapter(map, keys -> regions.remove(keys.local()));
    return new Hardware("Simulated ideal adapter", narrowed, adapter, table);
  }

  private static MappedRegion encoded(int domain, PageMap pages, Access access, long pageSizes) {
    PageSize size = PageSize.best(pages, pageSizes);
    var entries = ENTRY.decode(EncodedTable.of(pages, size, ENTRY).entries(), size.bytes());
    return new MappedRegion(domain, access, pages.iova(), pages.length(), size.bytes(), entries);
  }

  /** Without a table every layout is one extent. */
  private static MappedRegion computed(int domain, PageMap pages, Access access) {
    long size = pages.hostPageSize();
    LongUnaryOperator entries = entry -> pages.extentBusAddress(0) + entry * size;
    return new MappedRegion(domain, access, pages.iova(), pages.length(), size, entries);
  }

  /** Returns a driver's model. */
  static Hardware of(String title, Model model, DeviceOptions options) {
    return new Hardware(title, narrow(model.capabilities(), options), model.newAdapter(), true);
  }

  private static Capabilities narrow(Capabilities limits, DeviceOptions options) {
    return limits.toBuilder()
        .maxRegions(atMost(limits.maxRegions(), options, "maxRegions"))
        .maxRegionLength(atMost(limits.maxRegionLength(), options, "maxRegionLength"))
        .maxMessageLength(atMost(limits.maxMessageLength(), options, "maxMessageLength"))
        .endpoints(options.flag("endpoints", true) && limits.endpoints())
        .atomics(
            options.flag("atomics", true)
                && limits.atomics()
                && limits.access().includes(Access.REMOTE_ATOMIC))
        .immediateData(options.flag("immediateData", true) && limits.immediateData())
        .emptyMessages(options.flag("emptyMessages", true) && limits.emptyMessages())
        .sharedReceives(options.flag("sharedReceives", true) && limits.sharedReceives())
        .maxMessageRegions((int) atMost(limits.maxMessageRegions(), options, "maxMessageRegions"))
        .dmaBuf(options.flag("dmaBuf", true) && limits.dmaBuf())
        .build();
  }

  private static long atMost(long limit, DeviceOptions options, String name) {
    return Math.min(limit, options.number(name, limit, 1, Long.MAX_VALUE));
  }

  private static Access rights(String text) {
    try {
      return Access.parse(text);
    } catch (PindownException e) {
      throw new PindownException(e.reason(), "Option 'access': " + e.getMessage(), e);
    }
  }
}
