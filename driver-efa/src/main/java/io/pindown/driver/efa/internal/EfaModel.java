package io.pindown.driver.efa.internal;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.driver.efa.internal.PageList.Mode;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Sizes;
import io.pindown.spi.model.AccessBits;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.Model;
import io.pindown.spi.model.PageSize;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** An Elastic Fabric Adapter as Linux drives it. */
final class EfaModel implements Model {
  /** Every size from 4 KiB up that the command can express. One real device reported these. */
  private static final long PAGE_SIZES = 0xffff_f000L;

  /** Above 4 MiB the kernel's allocator never returns contiguous memory. */
  private static final long MOST_CONTINUOUS = 524_288;

  private static final int PLANNED_DOMAIN = 1;

  /** A send request has descriptors for two buffers. */
  private static final int MESSAGE_REGIONS = 2;

  /** Which kind of memory the kernel is assumed to get for a list that is not inline. */
  enum ListMemory {
    AUTO,
    CONTINUOUS,
    INDIRECT
  }

  private final ListMemory listMemory;
  private final AccessBits rights;
  private final Capabilities capabilities;

  EfaModel(DeviceOptions options) {
    listMemory = options.choice("list", ListMemory.AUTO);
    AccessBits all = AdminLayout.RIGHTS;
    rights =
        new AccessBits(
            all.localWrite(),
            options.flag("remoteWrite", true) ? all.remoteWrite() : 0,
            options.flag("remoteRead", true) ? all.remoteRead() : 0,
            all.remoteAtomic());
    capabilities =
        Capabilities.builder()
            .access(rights.all())
            .pageSizeMask(PageSize.mask(options, PAGE_SIZES))
            .maxRegions(options.number("maxRegions", 1 << 18, 1, 1 << 24))
            .maxRegionLength(options.number("maxRegionLength", Long.MAX_VALUE, 1, Long.MAX_VALUE))
            .endpoints(options.flag("endpoints", true))
            .immediateData(true)
            .emptyMessages(true)
            .maxMessageRegions(MESSAGE_REGIONS)
            .dmaBuf(true)
            .build();
  }

  @Override
  public Capabilities capabilities() {
    return capabilities;
  }

  @Override
  public TablePlan plan(PageMap pages, Access access) {
    long permissions = rights.encode(access);
    EncodedTable table = table(pages);
    return table
        .withTableBytes(mode(table).tableBytes(table.entryCount()))
        .withCommands(() -> commands(PLANNED_DOMAIN, table, permissions));
  }

  @Override
  public EmulatedAdapter newAdapter() {
    EfaEmulator device = new EfaEmulator(capabilities);
    return device.regions.asAdapter(
        (domain, pages, access) -> register(device, domain, rights.encode(access), table(pages)),
        keys -> device.execute(AdminLayout.deregMr(keys.local()), Map.of()));
  }

  private Keys register(EfaEmulator device, int domain, long permissions, EncodedTable table) {
    PageList list = PageList.of(table, mode(table));
    Map<Long, MemorySegment> memory = new HashMap<>();
    list.buffers().forEach(buffer -> memory.put(buffer.address(), buffer.bytes()));
    MemorySegment done =
        device.execute(AdminLayout.regMr(domain, table, permissions, list), memory);
    return new Keys(AdminLayout.LKEY.get(done), AdminLayout.RKEY.get(done));
  }

  EncodedTable table(PageMap pages) {
    if (pages.length() > capabilities.maxRegionLength()) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "A region of %s is above the adapter's maximum of %s: register it in parts."
              .formatted(
                  Sizes.format(pages.length()), Sizes.format(capabilities.maxRegionLength())));
    }
    return EncodedTable.of(
        pages, PageSize.best(pages, capabilities.pageSizeMask()), PageList.ENTRY);
  }

  /** Returns the buffers that the device will fetch, and then the command. */
  List<EncodedCommand> commands(int domain, EncodedTable table, long permissions) {
    PageList list = PageList.of(table, mode(table));
    List<EncodedCommand> commands = new ArrayList<>();
    for (PageList.Buffer buffer : list.buffers()) {
      String summary = "at bus address 0x" + Long.toHexString(buffer.address());
      commands.add(new EncodedCommand(buffer.name(), summary, buffer.bytes()));
    }
    String summary =
        "%s list, page count %d"
            .formatted(list.mode().name().toLowerCase(Locale.ROOT), table.entryCount());
    commands.add(
        new EncodedCommand("REG_MR", summary, AdminLayout.regMr(domain, table, permissions, list)));
    return commands;
  }

  private Mode mode(EncodedTable table) {
    if (table.entryCount() <= PageList.MAX_INLINE) {
      return Mode.INLINE;
    }
    return switch (listMemory) {
      case AUTO -> table.entryCount() <= MOST_CONTINUOUS ? Mode.CONTINUOUS : Mode.INDIRECT;
      case CONTINUOUS -> Mode.CONTINUOUS;
      case INDIRECT -> Mode.INDIRECT;
    };
  }
}
