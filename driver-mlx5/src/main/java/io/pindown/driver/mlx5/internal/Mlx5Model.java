package io.pindown.driver.mlx5.internal;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PageMap;
import io.pindown.TablePlan;
import io.pindown.driver.mlx5.internal.Mlx5Command.CreateMkey;
import io.pindown.driver.mlx5.internal.Mlx5Command.UmrContext;
import io.pindown.driver.mlx5.internal.Mlx5Command.UmrList;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.Model;
import io.pindown.spi.model.PageSize;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** A ConnectX as Linux drives it. */
final class Mlx5Model implements Model {
  private static final long SIZES_IN_5_BITS = 0xffff_f000L;
  private static final long SIZES_IN_6_BITS = 0xffff_ffff_ffff_f000L;
  private static final int PLANNED_DOMAIN = 1;

  /** A send request of 512 bytes has room for this many buffers beside its other segments. */
  private static final int MESSAGE_REGIONS = 30;

  /** How the list reaches the device. */
  enum Path {
    /** Inside CREATE_MKEY. */
    CREATE,
    /** In work requests, to a key that was created free. */
    UMR
  }

  private final Path path;
  private final EntryFormat format;
  private final Capabilities capabilities;

  Mlx5Model(DeviceOptions options) {
    path = options.choice("path", Path.CREATE);
    boolean paging = options.flag("paging", true);
    format = paging || path == Path.UMR ? Mlx5Layout.ENTRY : Mlx5Layout.BARE_ENTRY;
    boolean sixBits = options.number("pageSizeBits", 5, 5, 6) == 6;
    capabilities =
        Capabilities.builder()
            .access(Mlx5Layout.RIGHTS.all())
            .pageSizeMask(sixBits ? SIZES_IN_6_BITS : SIZES_IN_5_BITS)
            .maxRegions(options.number("maxRegions", 1 << 24, 1, 1 << 24))
            .atomics(true)
            .immediateData(true)
            .emptyMessages(true)
            .sharedReceives(true)
            .maxMessageRegions(MESSAGE_REGIONS)
            .dmaBuf(true)
            .reusesKeys(options.flag("reuseKeys", true))
            .build();
  }

  @Override
  public Capabilities capabilities() {
    return capabilities;
  }

  @Override
  public TablePlan plan(PageMap pages, Access access) {
    EncodedTable table = table(pages);
    return table
        .withTableBytes(listBytes(table))
        .withCommands(() -> commands(PLANNED_DOMAIN, table, access));
  }

  @Override
  public EmulatedAdapter newAdapter() {
    Mlx5Emulator device = newEmulator();
    return device.regions.asAdapter(
        (domain, pages, access) -> device.register(commands(domain, table(pages), access)),
        device::revoke);
  }

  Mlx5Emulator newEmulator() {
    return new Mlx5Emulator(capabilities, format);
  }

  EncodedTable table(PageMap pages) {
    return EncodedTable.of(pages, PageSize.best(pages, capabilities.pageSizeMask()), format);
  }

  List<Mlx5Command> commands(int domain, EncodedTable table, Access access) {
    MemorySegment context = Mlx5Layout.context(domain, table, access, listBytes(table));
    if (path == Path.CREATE) {
      return List.of(new CreateMkey(Mlx5Layout.createMkey(context, table.entries()).asReadOnly()));
    }
    List<Mlx5Command> commands = new ArrayList<>();
    MemorySegment free = Mlx5Layout.freeContext(listBytes(table));
    commands.add(new CreateMkey(Mlx5Layout.createMkey(free, table.entries(0, 0)).asReadOnly()));
    for (long first = 0; first < table.entryCount(); first += Mlx5Layout.UMR_MAX_ENTRIES) {
      MemorySegment list = Mlx5Layout.umrList(table.entries(first, Mlx5Layout.UMR_MAX_ENTRIES));
      commands.add(new UmrList(first * EntryFormat.BYTES / Mlx5Layout.OCTWORD, list.asReadOnly()));
    }
    commands.add(new UmrContext(context.asReadOnly()));
    return commands;
  }

  private long listBytes(EncodedTable table) {
    int alignment = path == Path.UMR ? Mlx5Layout.UMR_ALIGNMENT : Mlx5Layout.OCTWORD;
    return Mlx5Layout.padded(table.entries().byteSize(), alignment);
  }
}
