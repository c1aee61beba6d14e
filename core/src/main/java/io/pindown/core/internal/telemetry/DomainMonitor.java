package io.pindown.core.internal.telemetry;

import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.core.management.CacheMXBean;
import io.pindown.core.management.DomainMXBean;
import io.pindown.core.management.PoolMXBean;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The beans of one domain and its caches, pools and queues, which JMX and Flight Recorder read. A
 * failure to add or remove one is logged, and never thrown.
 */
public final class DomainMonitor {
  private static final AtomicLong NUMBERS = new AtomicLong();

  /** A bean whose figures come from sampling. */
  public interface Sampled {
    /** Looks at the object. The caller holds no lock. */
    void sample();
  }

  /** One bean, and how to take it out of JMX if it is there. */
  record Part(
      DomainMonitor domain,
      Class<?> type,
      String name,
      Object bean,
      @Nullable AutoCloseable listing) {}

  final String device;
  final String name;
  final boolean jmx;
  final Map<Object, Part> parts = new ConcurrentHashMap<>();

  /** Creates a monitor, which shows nothing until {@link #open}. */
  public DomainMonitor(String device, Optional<String> name, boolean jmx) {
    this.device = device;
    this.name = nameOr(name, "domain");
    this.jmx = jmx;
  }

  /** Returns the user's name for an object, or else one such as {@code pool-7}. */
  public static String nameOr(Optional<String> name, String kind) {
    return name.orElseGet(() -> kind + "-" + NUMBERS.incrementAndGet());
  }

  /** Returns Domain, Cache, Pool or Queue. */
  static String kindOf(Class<?> type) {
    return type.getSimpleName().replace("MXBean", "");
  }

  /** Returns the time for an age to count from. Without JMX no age is shown, and this is free. */
  public long now() {
    return jmx ? System.nanoTime() : 0;
  }

  public void open(DomainMXBean bean) {
    add(this, DomainMXBean.class, name, bean);
    Sampler.add(this);
  }

  public void add(RegionCache cache, String cacheName) {
    add(cache, CacheMXBean.class, cacheName, new CacheBean(cache));
  }

  public void add(RegionPool pool, String poolName) {
    add(pool, PoolMXBean.class, poolName, new PoolBean(pool));
  }

  /** Shows any object through a bean, until it is removed. */
  public <T> void add(Object object, Class<T> type, String partName, T bean) {
    try {
      AutoCloseable listing = jmx ? Jmx.register(this, type, partName, bean) : null;
      parts.put(object, new Part(this, type, partName, bean, listing));
    } catch (Throwable e) {
      Telemetry.cannot("register an MXBean", device, e);
    }
  }

  /** Stops showing an object that has closed, if it is shown. */
  public void remove(Object object) {
    try {
      Part part = parts.remove(object);
      if (part != null && part.listing != null) {
        part.listing.close();
      }
      if (part != null && part.bean instanceof Sampled sampled && Telemetry.isRecording()) {
        sampled.sample();
      }
    } catch (Throwable e) {
      Telemetry.cannot("unregister an MXBean", device, e);
    }
  }

  public void close() {
    parts.keySet().forEach(this::remove);
    Sampler.remove(this);
  }

  private record CacheBean(RegionCache cache) implements CacheMXBean {
    @Override
    public long getHits() {
      return cache.stats().hits();
    }

    @Override
    public long getMisses() {
      return cache.stats().misses();
    }

    @Override
    public long getEvictions() {
      return cache.stats().evictions();
    }

    @Override
    public long getEntries() {
      return cache.stats().entries();
    }

    @Override
    public long getRegisteredBytes() {
      return cache.stats().bytes();
    }
  }

  private record PoolBean(RegionPool pool) implements PoolMXBean {
    @Override
    public long getRegisteredBytes() {
      return pool.stats().registeredBytes();
    }

    @Override
    public long getUsedBytes() {
      return pool.stats().usedBytes();
    }

    @Override
    public long getBuffers() {
      return pool.stats().buffers();
    }
  }
}
