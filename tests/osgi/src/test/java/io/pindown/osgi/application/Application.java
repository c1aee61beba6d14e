package io.pindown.osgi.application;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.List;

/** The code of an application's bundle, which imports nothing but {@code io.pindown}. */
public final class Application {
  private Application() {}

  /** Returns the name of each driver, with the problem of one that did not load. */
  public static List<String> drivers() {
    return Pindown.load().drivers().stream()
        .map(driver -> driver.name() + (driver.isLoaded() ? "" : ": " + driver.problem()))
        .toList();
  }

  /** Moves text from a cached region into a pooled one by RDMA read, and returns what arrived. */
  public static String move(String deviceName, String text) {
    try (Device device = Pindown.load().open(deviceName);
        Domain domain = device.newDomain();
        RegionCache cache = domain.newCache();
        RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
        Arena arena = Arena.ofShared();
        Region source = cache.acquire(arena.allocateFrom(text), Access.REMOTE_READ);
        Region target = pool.allocate(source.length());
        Endpoint reader = domain.newEndpoint();
        Endpoint owner = domain.newEndpoint()) {
      reader.connect(owner.address());
      owner.connect(reader.address());
      reader.read(source.remote(), target).await(Duration.ofSeconds(30));
      return target.segment().getString(0);
    }
  }
}
