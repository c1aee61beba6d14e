package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireEqual;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.core.internal.name.DeviceName;
import java.util.List;
import java.util.Optional;

/**
 * Checks a model's plans against the layout alone, sharing no arithmetic with any driver.
 *
 * @param declaredSizes the mask of page sizes that plans may use
 */
record Planner(Pindown pindown, String model, long declaredSizes) {
  private static final String SIMULATED = "sim:";
  private static final PageMap ONE_PAGE =
      PageMap.of(1L << 30, Probe.PAGE, List.of(new Extent(1L << 30, Probe.PAGE)));

  /** Returns the planner of the model that a device runs, or else of its driver's, if any. */
  static Optional<Planner> of(Pindown pindown, DeviceName name, Device device) {
    boolean simulated = name.base().startsWith(SIMULATED);
    String driver = simulated ? name.base().substring(SIMULATED.length()) : device.driver();
    if (pindown.drivers().stream()
        .noneMatch(each -> each.name().equals(driver) && each.hasModel())) {
      return Optional.empty();
    }
    String model = simulated ? withModelOptions(pindown, driver, name.pairs()) : driver;
    long declaredSizes = simulated ? device.capabilities().pageSizeMask() : -1;
    return Optional.of(new Planner(pindown, model, declaredSizes));
  }

  /**
   * Keeps the options that the model takes, and leaves those of the core and the simulator. Only
   * the model knows which are its own, so it is asked. One may be valid only with another, so the
   * rest are offered again after each that it takes.
   */
  private static String withModelOptions(Pindown pindown, String driver, List<String> options) {
    DeviceName model = new DeviceName(driver, List.of());
    for (int i = 0; i < options.size(); i++) {
      String option = options.get(i);
      if (!model.pairs().contains(option) && isAccepted(pindown, model.with(option))) {
        model = model.with(option);
        i = -1;
      }
    }
    return model.toString();
  }

  private static boolean isAccepted(Pindown pindown, DeviceName model) {
    try {
      var _ = pindown.plan(model.toString(), ONE_PAGE, Access.LOCAL_READ);
      return true;
    } catch (PindownException e) {
      return e.reason() != Reason.INVALID_ARGUMENT;
    }
  }

  TablePlan requireExact(PageMap pages) {
    TablePlan plan = pindown.plan(model, pages, Access.LOCAL_WRITE);
    long size = plan.pageSize();
    boolean declared = Long.bitCount(size) == 1 && (size & declaredSizes) != 0;
    require(declared, "The plan uses pages of %d bytes, which the device does not declare.", size);
    long firstEntry = Long.divideUnsigned(pages.iova(), size);
    long needed = Long.divideUnsigned(pages.iova() + pages.length() - 1, size) - firstEntry + 1;
    requireEqual(needed, plan.entryCount(), "For pages of " + size + " bytes, the entry count");

    // Within one device page and one extent both sides are linear, so one byte of each is enough.
    long offset = 0;
    long extentStart = -(pages.address() & (pages.hostPageSize() - 1));
    for (int extent = 0; offset < pages.length(); extent++) {
      long extentEnd = Math.min(extentStart + pages.extentByteCount(extent), pages.length());
      while (offset < extentEnd) {
        long iova = pages.iova() + offset;
        long entry = Long.divideUnsigned(iova, size) - firstEntry;
        long actual = plan.busAddress(entry) + (iova & (size - 1));
        long expected = pages.extentBusAddress(extent) + offset - extentStart;
        if (actual != expected) {
          throw new Violation(
              "With pages of %d bytes, entry %d puts byte %d at bus address 0x%x, and it lies at 0x%x."
                  .formatted(size, entry, offset, actual, expected),
              null);
        }
        offset = Math.min(offset + size - (iova & (size - 1)), extentEnd);
      }
      extentStart = extentEnd;
    }
    return plan;
  }
}
