package io.pindown.guice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.verifyNoInteractions;
import static org.mockito.Mockito.when;

import com.google.inject.Guice;
import com.google.inject.Injector;
import com.google.inject.Key;
import com.google.inject.Module;
import com.google.inject.Stage;
import com.google.inject.name.Names;
import com.google.inject.util.Modules;
import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.core.PindownBuilder;
import io.pindown.spi.Driver;
import java.io.IOException;
import java.io.StringReader;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.mockito.InOrder;

class PindownModuleTest {
  private static final String SIM = "sim?pinning=none";

  private final Pindown pindown = mock();
  private final Device device = mock();
  private final Domain domain = mock();
  private final RegionCache cache = mock();
  private final RegionPool pool = mock();

  public static final class Acme implements Driver {
    @Override
    public int spiVersion() {
      return SPI_VERSION;
    }

    @Override
    public String name() {
      return "acme";
    }

    @Override
    public String description() {
      return "A driver for tests";
    }
  }

  @Test
  void closingTheLifecycleRevokesWhatThePoolHandedOut() {
    Injector injector =
        Guice.createInjector(
            Stage.PRODUCTION,
            binder -> binder.requireExplicitBindings(),
            PindownModule.forDevice(SIM).withPool(Access.REMOTE_READ, PoolOptions.defaults()));
    Region buffer = injector.getInstance(RegionPool.class).allocate(100);
    Domain opened = injector.getInstance(Domain.class);
    assertThat(buffer.access()).isEqualTo(Access.REMOTE_READ);
    assertThat(opened.device()).isSameAs(injector.getInstance(Device.class));
    assertThat(opened.stats().registrations()).isPositive();

    injector.getInstance(PindownLifecycle.class).close();

    assertThat(buffer.isAlive()).isFalse();
    assertThat(opened.stats().registrations()).isZero();
  }

  @Test
  void closesOnceInOrderEvenIfOneCloseFails() {
    Injector injector = mocked(PindownModule.forDevice("d"));
    injector.getInstance(RegionCache.class);
    injector.getInstance(RegionPool.class);
    Error failure = new OutOfMemoryError();
    doThrow(failure).when(cache).close();
    PindownLifecycle lifecycle = injector.getInstance(PindownLifecycle.class);

    assertThatThrownBy(lifecycle::close).isSameAs(failure);
    lifecycle.close();

    InOrder order = inOrder(pool, cache, domain, device);
    order.verify(pool).close();
    order.verify(cache).close();
    order.verify(domain).close();
    order.verify(device).close();
    order.verifyNoMoreInteractions();
  }

  @Test
  void opensNothingBeforeItIsInjectedOrAfterTheClose() {
    Injector injector = mocked(PindownModule.forFirstHardware());
    injector.getInstance(PindownLifecycle.class).close();

    assertThatThrownBy(() -> injector.getInstance(Device.class))
        .cause()
        .hasMessageContaining("PindownLifecycle is closed");
    verifyNoInteractions(pindown);
  }

  @Test
  void anAnnotatedModuleBindsASecondDevice() {
    Injector injector =
        Guice.createInjector(
            PindownModule.forDevice(SIM),
            PindownModule.forDevice(SIM + "&maxRegions=7").annotatedWith(Names.named("small")));
    try (var _ = injector.getInstance(PindownLifecycle.class)) {
      Domain small = injector.getInstance(Key.get(Domain.class, Names.named("small")));

      assertThat(small.device().capabilities().maxRegions()).isEqualTo(7);
      assertThat(injector.getInstance(Device.class).capabilities().maxRegions()).isGreaterThan(7);
    }
  }

  @Test
  void boundDriversJoinThoseOfTheBuilder() {
    Module acme = binder -> PindownModule.drivers(binder).addBinding().to(Acme.class);
    Module bare = binder -> PindownModule.builder(binder).toInstance(PindownBuilder.empty());

    assertThat(
            Guice.createInjector(PindownModule.withoutDevice(), acme)
                .getInstance(Pindown.class)
                .drivers())
        .extracting(DriverInfo::name)
        .contains("acme", "sim");
    assertThat(
            Guice.createInjector(PindownModule.withoutDevice(), acme, bare)
                .getInstance(Pindown.class)
                .drivers())
        .extracting(DriverInfo::name)
        .containsExactly("acme");
  }

  @Test
  void propertiesSetEveryOption() throws IOException {
    Injector injector =
        mocked(
            PindownModule.fromProperties(
                properties(
                    """
                    rdma.device = mlx5_0\s
                    rdma.domain.maxPinnedBytes = 2 GiB
                    rdma.cache.maxEntries = 1000
                    rdma.cache.maxBytes = 256M
                    rdma.pool.access = remote-read, REMOTE_WRITE
                    rdma.pool.maxBytes = 0x100000
                    rdma.pool.maxWait = 250ms
                    rdma.pool.idleTimeout = 5 min
                    rdma.pool.zeroed = true
                    rdma.pool.hugePages = off
                    rdma.pool.numaNode = Device
                    rdma.fork = always
                    rdma.second.device = mlx5_1
                    other.cache.maxBytes = not ours
                    """),
                "rdma"));
    injector.getInstance(RegionCache.class);
    injector.getInstance(RegionPool.class);

    InOrder order = inOrder(pindown, device, domain);
    order.verify(pindown).open("mlx5_0");
    order.verify(device).newDomain(DomainOptions.defaults().withMaxPinnedBytes(2L << 30));
    order
        .verify(domain)
        .newCache(CacheOptions.defaults().withMaxEntries(1000).withMaxBytes(256 << 20));
    order
        .verify(domain)
        .newPool(
            Access.REMOTE_READ.and(Access.REMOTE_WRITE),
            PoolOptions.defaults()
                .withMaxBytes(1 << 20)
                .withMaxWait(Duration.ofMillis(250))
                .withIdleTimeout(Duration.ofMinutes(5))
                .withZeroed(true)
                .withHugePages(false)
                .withDeviceNumaNode(true));
  }

  @ParameterizedTest
  @CsvSource({
    "cache.maxbites, 1, Valid keys",
    "cahce.maxBytes, 1, Valid keys",
    "devcie, sim, Valid keys",
    "cache.maxEntries, 8G, is above",
    "pool.maxWait, 5, not a duration",
    "pool.access, all, remote-read",
    "pool.numaNode, -1, neither a node",
    "pool.zeroed, maybe, neither true nor false"
  })
  void aBadPropertyIsRefusedByName(String key, String value, String cause) throws IOException {
    Properties properties = properties("pindown." + key + "=" + value);

    assertThatThrownBy(() -> PindownModule.fromProperties(properties, "pindown"))
        .isInstanceOf(PindownException.class)
        .hasMessageContainingAll("pindown." + key, cause);
  }

  @Test
  void aValueThatIsNoStringIsNotPassedOver() {
    Properties properties = new Properties();
    properties.putAll(Map.of("pindown.device", "mlx5_0", "pindown.cache.maxEntries", 7));
    mocked(PindownModule.fromProperties(properties, "pindown")).getInstance(RegionCache.class);

    inOrder(domain).verify(domain).newCache(CacheOptions.defaults().withMaxEntries(7));
  }

  private static Properties properties(String text) throws IOException {
    Properties properties = new Properties();
    properties.load(new StringReader(text));
    return properties;
  }

  private Injector mocked(Module module) {
    when(pindown.open(any())).thenReturn(device);
    when(device.newDomain(any())).thenReturn(domain);
    when(domain.newCache(any())).thenReturn(cache);
    when(domain.newPool(any(), any())).thenReturn(pool);
    return Guice.createInjector(
        Modules.override(module).with(binder -> binder.bind(Pindown.class).toInstance(pindown)));
  }
}
