package ${package};

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PageMap;
import io.pindown.TablePlan;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.Model;
import io.pindown.spi.model.PageSize;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The adapter's model: its limits, its page-size rule, and the encoder joined to the emulator. */
final class ${classPrefix}Model implements Model {
  private static final int PLANNED_DOMAIN = 1;

  private final Capabilities capabilities;

  ${classPrefix}Model(DeviceOptions options) {
    capabilities =
        Capabilities.builder()
            .access(${classPrefix}Layout.RIGHTS.all())
            .pageSizeMask(${classPrefix}Layout.PAGE_SIZES)
            .maxRegions(options.number("maxRegions", 1 << 16, 1, 1 << 24))
            // The simulator offers the operations that are declared here, and refuses the others.
            .immediateData(true)
            .emptyMessages(true)
            .sharedReceives(true)
            .maxMessageRegions(4)
            .build();
  }

  @Override
  public Capabilities capabilities() {
    return capabilities;
  }

  @Override
  public TablePlan plan(PageMap pages, Access access) {
    EncodedTable table = table(pages);
    MemorySegment command = ${classPrefix}Layout.register(PLANNED_DOMAIN, table, access);
    String summary = table.entryCount() + " entries";
    return table.withCommands(() -> List.of(new EncodedCommand("REGISTER", summary, command)));
  }

  @Override
  public EmulatedAdapter newAdapter() {
    ${classPrefix}Emulator device = new ${classPrefix}Emulator(capabilities.maxRegions());
    return device.regions.asAdapter(
        (domain, pages, access) ->
            device.register(${classPrefix}Layout.register(domain, table(pages), access)),
        keys -> device.regions.remove(keys.local()));
  }

  private EncodedTable table(PageMap pages) {
    PageSize size = PageSize.best(pages, capabilities.pageSizeMask());
    return EncodedTable.of(pages, size, ${classPrefix}Layout.ENTRY);
  }
}
