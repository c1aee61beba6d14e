package io.pindown.driver.ehca.internal;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.Model;
import io.pindown.spi.model.PageSize;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** An IBM eHCA as Linux 3.6 drove it. */
final class EhcaModel implements Model {
  /** A receive of a shared queue has at most three buffers. */
  private static final int MESSAGE_REGIONS = 3;

  private static final long ALWAYS_PRESENT = 4096;
  private static final int PLANNED_DOMAIN = 1;

  private final PageRule rule;
  private final long maxRegions;
  private final int busyReplies;

  EhcaModel(DeviceOptions options) {
    rule = new PageRule(PageSize.mask(options, PageRule.ALL_SIZES) | ALWAYS_PRESENT);
    maxRegions = options.number("maxRegions", 1 << 16, 1, 1 << 24);
    busyReplies = (int) options.number("busy", 0, 0, EhcaAdapter.ATTEMPTS);
  }

  /** Returns what the call for the batch that starts at this entry must answer. */
  static int resultAfter(long first, EncodedTable table) {
    boolean last = first + Hcall.ENTRIES_PER_CALL >= table.entryCount();
    return last ? Hypervisor.H_SUCCESS : Hypervisor.H_PAGE_REGISTERED;
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.builder()
        .pageSizeMask(rule.mask())
        .maxRegions(maxRegions)
        .immediateData(true)
        .emptyMessages(true)
        .sharedReceives(true)
        .maxMessageRegions(MESSAGE_REGIONS)
        .build();
  }

  @Override
  public TablePlan plan(PageMap pages, Access access) {
    EncodedTable table = table(pages);
    return table.withCommands(() -> commands(table, access));
  }

  @Override
  public EmulatedAdapter newAdapter() {
    EmulatedHypervisor hypervisor = new EmulatedHypervisor(rule, maxRegions, busyReplies);
    return new EhcaAdapter(
        this, hypervisor, hypervisor.regions, wait -> LockSupport.parkNanos(wait.toNanos()));
  }

  EncodedTable table(PageMap pages) {
    EncodedTable table = EncodedTable.of(pages, rule.attempts(pages).getLast(), Hcall.ENTRY);
    if (hasZero(table.entries())) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "A page of this layout is at physical address 0, which the eHCA driver refuses.");
    }
    return table;
  }

  /** Has no branch, so that the compiler can test several entries at once. */
  private static boolean hasZero(MemorySegment entries) {
    long borrows = 0;
    for (long i = 0, count = entries.byteSize() / Long.BYTES; i < count; i++) {
      long entry = entries.getAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, i);
      borrows |= (entry - 1) & ~entry;
    }
    return borrows < 0;
  }

  private static List<EncodedCommand> commands(EncodedTable table, Access access) {
    List<EncodedCommand> commands = new ArrayList<>();
    commands.add(
        new EncodedCommand(
            "H_ALLOC_RESOURCE",
            "page size code %d, %s".formatted(PageRule.code(table.pageShift()), access),
            Hcall.allocate(PLANNED_DOMAIN, table, access)));
    for (long first = 0; first < table.entryCount(); first += Hcall.ENTRIES_PER_CALL) {
      MemorySegment batch = table.entries(first, Hcall.ENTRIES_PER_CALL);
      MemorySegment call = Hcall.registerPages(EmulatedHypervisor.FIRST_HANDLE, table, batch);
      long count = Hcall.COUNT.get(call);
      if (count > 1) {
        String where = "at 0x" + Long.toHexString(Hcall.LIST_ADDRESS);
        commands.add(new EncodedCommand("list page", where, batch));
      }
      String pages = count > 1 ? count + " entries by list" : "1 entry by value";
      String summary = pages + ", must return " + resultAfter(first, table);
      commands.add(new EncodedCommand("H_REGISTER_RPAGES", summary, call));
    }
    return commands;
  }
}
