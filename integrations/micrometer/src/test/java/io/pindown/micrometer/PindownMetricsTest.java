package io.pindown.micrometer;

import static io.pindown.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.PoolOptions;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.core.PindownBuilder;
import java.lang.foreign.Arena;
import org.junit.jupiter.api.Test;

class PindownMetricsTest {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  @Test
  void aScrapeShowsTheFiguresOfWhatIsOpen() {
    try (Device device = PindownBuilder.create().jmx(true).build().open("sim?pinning=none");
        Domain domain = device.newDomain(DomainOptions.defaults().withName("store"));
        Arena arena = Arena.ofShared();
        PindownMetrics metrics = new PindownMetrics()) {
      metrics.bindTo(registry);
      try (RegionPool pool = domain.newPool(LOCAL_WRITE, PoolOptions.defaults().withName("a:b"));
          RegionCache cache = domain.newCache(CacheOptions.defaults().withName("files"));
          var _ = pool.allocate(4096);
          var _ = cache.acquire(arena.allocate(100), LOCAL_WRITE)) {
        System.gc();

        assertThat(registry.scrape().lines())
            .contains(
                line("domain_pinned_bytes", "store", domain.stats().pinnedBytes()),
                line("pool_used_bytes", "a:b", 4096),
                line("cache_misses_total", "files", 1),
                line("queue_oldest_operation_seconds", "endpoints", 0));
      }
      assertThat(registry.scrape())
          .contains("pindown_domain")
          .doesNotContain("pindown_pool", "pindown_cache");
    }
    assertThat(registry.getMeters()).isEmpty();
  }

  @Test
  void aClosedBinderAddsNoMeter() {
    try (PindownMetrics metrics = new PindownMetrics()) {
      metrics.bindTo(registry);
    }
    try (Device device = PindownBuilder.create().jmx(true).build().open("sim?pinning=none");
        var _ = device.newDomain()) {
      assertThat(registry.getMeters()).isEmpty();
    }
  }

  private static String line(String meter, String name, long value) {
    return "pindown_%s{device=\"sim\",domain=\"store\",name=\"%s\"} %s"
        .formatted(meter, name, (double) value);
  }
}
