package io.pindown.it.models;

import static io.pindown.testsupport.Models.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException.Reason;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Driver;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EmulatedAdapter.Use;
import io.pindown.spi.model.Model;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Random layouts, several at a time, through each driver's encoder and emulator. */
class TranslationPropertyTest {
  private static final long SEED = 20_060_510;

  private record Mapped(PageMap pages, Keys keys) {}

  @ParameterizedTest
  @CsvSource({
    "mthca, ''",
    "mthca, write=direct&entriesPerSegment=32",
    "mthca, variant=arbel&entriesPerSegment=2",
    "mthca, variant=sinai",
    "mt23108, arch=x64",
    "mt23108, arch=x86",
    "ehca, ''",
    "ehca, pageSizes=4K",
    "efa, ''",
    "efa, list=indirect&pageSizes=4K",
    "mlx5, ''",
    "mlx5, paging=false&pageSizeBits=6",
    "mlx5, path=umr"
  })
  void everyByteReachesItsOwnAddressAndNoOtherByteTranslates(String driver, String options) {
    EmulatedAdapter adapter = model(driver, options).newAdapter();
    SplittableRandom random = new SplittableRandom(SEED);
    List<Mapped> live = new ArrayList<>();
    for (int round = 0; round < 200; round++) {
      PageMap pages = layout(random);
      live.add(new Mapped(pages, adapter.map(1, pages, Access.REMOTE_READ)));
      // Checked as late as can be, so that a neighbour that overwrote its table shows.
      while (live.size() > (round < 199 ? 8 : 0)) {
        Mapped region = live.remove(random.nextInt(live.size()));
        check(adapter, region.pages(), region.keys().remote());
        adapter.unmap(region.keys());
        assertDenied(adapter, region.keys().remote(), region.pages().iova(), 1);
      }
    }
  }

  /** Asks for the rest of each extent until it is used up, which covers every byte. */
  private static void check(EmulatedAdapter adapter, PageMap pages, long key) {
    long skip = pages.address() & (pages.hostPageSize() - 1);
    long done = 0;
    for (Extent extent : pages.extents()) {
      for (long at = skip; at < extent.byteCount() && done < pages.length(); ) {
        long length = Math.min(extent.byteCount() - at, pages.length() - done);
        Extent found = adapter.translate(1, key, Use.REMOTE_READ, pages.iova() + done, length);
        assertThat(found.busAddress())
            .as("byte %d of %s", done, pages)
            .isEqualTo(extent.busAddress() + at);
        assertThat(found.byteCount()).isLessThanOrEqualTo(length);
        at += found.byteCount();
        done += found.byteCount();
      }
      skip = 0;
    }
    assertThat(done).isEqualTo(pages.length());
    assertDenied(adapter, key, pages.iova() - 1, 1);
    assertDenied(adapter, key, pages.iova() + pages.length(), 1);
    assertDenied(adapter, key, pages.iova(), pages.length() + 1);
    assertDenied(adapter, key, pages.iova() + (1L << 32), 1);
    assertDenied(adapter, key, pages.iova() + (1L << 63), 1);
  }

  private static void assertDenied(EmulatedAdapter adapter, long key, long iova, long length) {
    assertRefused(
        Reason.ACCESS_DENIED, "", () -> adapter.translate(1, key, Use.REMOTE_READ, iova, length));
  }

  /** Extents on a common grain, so that large pages are often legal and often just not. */
  private static PageMap layout(SplittableRandom random) {
    long hostPage = 4096L << (2 * random.nextInt(3));
    long grain = hostPage << random.nextInt(7);
    long lead = random.nextLong(grain / hostPage) * hostPage;
    long bus = anywhere(random, grain) + lead;
    long total = 0;
    List<Extent> extents = new ArrayList<>();
    for (int i = random.nextInt(6); i >= 0; i--) {
      long length = random.nextLong(1, 4) * grain - (extents.isEmpty() ? lead : 0);
      extents.add(new Extent(bus, length));
      total += length;
      bus =
          random.nextInt(3) == 0
              ? bus + length
              : anywhere(random, random.nextInt(8) == 0 ? hostPage : grain);
    }
    long offset = random.nextBoolean() ? 0 : random.nextLong(hostPage);
    long spare = random.nextBoolean() ? 0 : random.nextLong(Math.min(hostPage, total - offset));
    PageMap pages =
        PageMap.of(
                anywhere(random, grain) + lead + offset, total - offset - spare, extents, hostPage)
            .withHugetlb(random.nextBoolean());
    return random.nextInt(3) == 0 ? pages.withIova(anywhere(random, grain) + lead + offset) : pages;
  }

  /** Any of 2<sup>64</sup> addresses, but not so near an end that a layout would wrap. */
  private static long anywhere(SplittableRandom random, long alignment) {
    return (random.nextLong() & -alignment & ~(1L << 40)) | (1L << 41);
  }

  private static Model model(String name, String options) {
    return ServiceLoader.load(Driver.class).stream()
        .map(ServiceLoader.Provider::get)
        .filter(driver -> driver.name().equals(name))
        .findAny()
        .flatMap(driver -> driver.model(DeviceOptions.parse(options)))
        .orElseThrow();
  }
}
