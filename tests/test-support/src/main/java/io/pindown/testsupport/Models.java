package io.pindown.testsupport;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.function.Executable;

/** Layouts and assertions for the tests of adapter models. */
public final class Models {
  /** The virtual address of the layouts. */
  public static final long ADDRESS = 0x7f00_0000_0000L;

  private Models() {}

  /** Returns whole 4 KiB pages, each at {@link #busAddress}. */
  public static PageMap scattered(long pages) {
    List<Extent> extents =
        LongStream.range(0, pages).mapToObj(page -> new Extent(busAddress(page), 4096)).toList();
    return PageMap.of(ADDRESS, pages * 4096, extents);
  }

  /** Returns where a page of a scattered layout lies. */
  public static long busAddress(long page) {
    return 0x10_0000_0000L + page * 8192;
  }

  /** Returns memory that is one extent. */
  public static PageMap contiguous(long busAddress, long length) {
    return PageMap.of(ADDRESS, length, List.of(new Extent(busAddress, length)));
  }

  /** Asserts a refusal with this reason, whose message has these words. */
  public static void assertRefused(Reason reason, String words, Executable action) {
    PindownException refusal = assertThrows(PindownException.class, action);
    assertEquals(reason, refusal.reason(), refusal::getMessage);
    assertTrue(String.valueOf(refusal.getMessage()).contains(words), refusal::getMessage);
  }
}
