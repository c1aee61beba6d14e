package io.pindown.testkit.internal;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.DriverInfo;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.TablePlan;
import io.pindown.core.PindownBuilder;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** One test's Pindown. It remembers what was opened, since only closing that shows the leaks. */
public final class TestPindown implements Pindown {
  private final List<String> leaks = new CopyOnWriteArrayList<>();
  private final List<Runnable> closers = new CopyOnWriteArrayList<>();
  private final Pindown pindown =
      PindownBuilder.create().leakTracking(true).onLeak(leaks::add).build();
  private final Map<String, Domain> domains = new HashMap<>();
  private final String name;
  private @Nullable Device device;

  /** Creates an instance that opens this device when it is first asked for. */
  public TestPindown(String name) {
    this.name = name;
  }

  /** Returns the test's device. */
  public synchronized Device device() {
    if (device == null) {
      device = open(name);
    }
    return device;
  }

  /** Returns the test's domain of this name. */
  public synchronized Domain domain(String domainName) {
    return domains.computeIfAbsent(domainName, _ -> device().newDomain());
  }

  /** Closes all that was opened, and returns the reports of regions that were not closed. */
  public List<String> end() {
    closers.forEach(Runnable::run);
    return List.copyOf(leaks);
  }

  @Override
  public Device open() {
    return remember(pindown.open());
  }

  @Override
  public Device open(String name) {
    return remember(pindown.open(name));
  }

  @Override
  public Domain adopt(MemorySegment ibvPd, DomainOptions options) {
    Domain adopted = pindown.adopt(ibvPd, options);
    closers.add(adopted::close);
    return adopted;
  }

  @Override
  public List<DeviceInfo> devices() {
    return pindown.devices();
  }

  @Override
  public List<DriverInfo> drivers() {
    return pindown.drivers();
  }

  @Override
  public TablePlan plan(String driver, PageMap pages, Access access) {
    return pindown.plan(driver, pages, access);
  }

  @Override
  public TablePlan plan(String driver, MemorySegment segment, Access access) {
    return pindown.plan(driver, segment, access);
  }

  private Device remember(Device opened) {
    closers.add(opened::close);
    return opened;
  }
}
