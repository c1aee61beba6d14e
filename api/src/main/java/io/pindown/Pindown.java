package io.pindown;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.ServiceLoader;

/** The entry point: lists and opens devices. It holds nothing that needs closing. */
public interface Pindown {
  /**
   * Returns a Pindown over every driver on the module path or class path, or in OSGi, in an
   * installed bundle.
   *
   * @throws PindownException if {@code pindown-core} is absent
   */
  static Pindown load() {
    return ServiceLoader.load(Pindown.class, Pindown.class.getClassLoader())
        .findFirst()
        .or(() -> ServiceLoader.load(Pindown.class).findFirst())
        .orElseGet(Pindown::loadByName);
  }

  /** In OSGi the API's bundle can import the core's class, but cannot see its services file. */
  private static Pindown loadByName() {
    try {
      return Class.forName("io.pindown.core.internal.dispatch.InstalledPindown")
          .asSubclass(Pindown.class)
          .getConstructor()
          .newInstance();
    } catch (ClassNotFoundException _) {
      throw new PindownException(
          PindownException.Reason.UNAVAILABLE,
          "Cannot load Pindown: only its API is present. Depend on io.pindown:pindown-all,"
              + " or on pindown-core and a driver.");
    } catch (ReflectiveOperationException e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      throw cause instanceof PindownException known
          ? known
          : new PindownException(
              PindownException.Reason.UNAVAILABLE, "Cannot load Pindown: " + cause, cause);
    }
  }

  /** Lists the devices that can be opened now, hardware first. */
  List<DeviceInfo> devices();

  /** Lists the drivers, with those that failed to load and the reason why one finds no device. */
  List<DriverInfo> drivers();

  /**
   * Opens the first hardware device that has an active port, or the first of all if every port is
   * down. It never falls back to the simulator, whose keys no peer could use. The caller closes the
   * device.
   */
  Device open();

  /**
   * Opens a device, which the caller closes.
   *
   * @param name a name from {@link #devices()}, with options if wanted, such as {@code
   *     sim?pinning=none&maxRegions=16}; {@code driver=NAME} overrides the choice of driver
   */
  Device open(String name);

  /**
   * Borrows the caller's protection domain, so that keys work with the caller's queue pairs.
   * Closing the result deregisters its regions and never frees the {@code ibv_pd} or its context.
   *
   * @param ibvPd a valid {@code struct ibv_pd*} that outlives the result
   */
  default Domain adopt(MemorySegment ibvPd) {
    return adopt(ibvPd, DomainOptions.defaults());
  }

  /** Borrows the caller's protection domain as {@link #adopt(MemorySegment)} does, with options. */
  Domain adopt(MemorySegment ibvPd, DomainOptions options);

  /** Plans the table for a described layout, registered with {@link Access#LOCAL_WRITE}. */
  default TablePlan plan(String driver, PageMap pages) {
    return plan(driver, pages, Access.LOCAL_WRITE);
  }

  /**
   * Predicts the translation table that a driver builds for a described layout.
   *
   * @param driver a driver with a model, with options if wanted, such as {@code efa}
   */
  TablePlan plan(String driver, PageMap pages, Access access);

  /** Plans for live memory with {@link Access#LOCAL_WRITE}, or no write if it is read-only. */
  default TablePlan plan(String driver, MemorySegment segment) {
    return plan(driver, segment, segment.isReadOnly() ? Access.LOCAL_READ : Access.LOCAL_WRITE);
  }

  /**
   * Predicts the table for live memory, from its real frames where the process may read them; see
   * {@link PageMap#assumed()}. Pages are faulted in, with their contents unchanged.
   */
  TablePlan plan(String driver, MemorySegment segment, Access access);
}
