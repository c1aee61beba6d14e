package io.pindown.spi.model;

import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Sizes;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * A device page size, and why it was chosen.
 *
 * <p>A size is <em>legal</em> for a layout if the first byte has the same offset in such a page by
 * IOVA and on the bus, and the memory jumps only from one page border to another. There is no jump
 * between extents that touch. No size up to the host's page is ever illegal.
 *
 * @param bytes a power of two; unsigned
 * @param reason why no larger size is used, as a sentence
 */
public record PageSize(long bytes, String reason) {
  /** Checks that the size is a power of two. */
  public PageSize {
    if (Long.bitCount(bytes) != 1) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "A page size is a power of two, not " + Sizes.format(bytes) + ".");
    }
  }

  /**
   * Chooses as Linux does: the largest legal size, but none beyond the first that holds the whole
   * region in one page.
   *
   * @param mask the device's sizes: bit k is set if pages of 2<sup>k</sup> bytes exist
   * @throws PindownException {@code UNSUPPORTED} if none of them is legal
   */
  public static PageSize best(PageMap pages, long mask) {
    if (mask == 0) {
      throw new PindownException(Reason.INVALID_ARGUMENT, "The mask of page sizes is empty.");
    }
    long last = pages.iova() + pages.length() - 1;
    long holdingAll = mask & -(Long.highestOneBit((pages.iova() ^ last) | 1) << 1);
    long size = holdingAll == 0 ? Long.highestOneBit(mask) : Long.lowestOneBit(holdingAll);
    Obstacle obstacle = Obstacle.worst(pages, size);
    if (obstacle.permits(size)) {
      return new PageSize(
          size,
          (holdingAll == 0
                  ? "The device has no page larger than %s."
                  : "One page of %s holds the whole region.")
              .formatted(Sizes.format(size)));
    }
    long legal = mask & ((obstacle.alignment() << 1) - 1);
    String why = obstacle.explain(pages, Long.lowestOneBit(mask & ~legal));
    if (legal == 0) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "None of the device's page sizes fits %s at 0x%x. %s Use huge pages, aligned to their size."
              .formatted(Sizes.format(pages.length()), pages.address(), why));
    }
    return new PageSize(Long.highestOneBit(legal), why);
  }

  /**
   * Reads the option {@code pageSizes}, a list such as {@code 4K,2M}, as a mask.
   *
   * @param all the sizes that may be listed, and the default
   */
  public static long mask(DeviceOptions options, long all) {
    Optional<String> text = options.text("pageSizes");
    if (text.isEmpty()) {
      return all;
    }
    long mask = 0;
    for (String each : text.get().split("[,+|]", -1)) {
      long size = each.isBlank() ? 0 : Sizes.parse(each);
      if (Long.bitCount(size) != 1 || (size & all) == 0) {
        throw new PindownException(
            Reason.INVALID_ARGUMENT,
            "Option 'pageSizes' takes %s, not '%s'.".formatted(describe(all), text.get()));
      }
      mask |= size;
    }
    return mask;
  }

  private static String describe(long mask) {
    if (mask == -Long.lowestOneBit(mask)) {
      return "powers of two from %s up".formatted(Sizes.format(Long.lowestOneBit(mask)));
    }
    StringJoiner sizes = new StringJoiner(", ", "some of ", "");
    for (long rest = mask; rest != 0; rest &= rest - 1) {
      sizes.add(Sizes.format(Long.lowestOneBit(rest)));
    }
    return sizes.toString();
  }

  /** Returns why this size is not legal for a layout, as a sentence, or nothing if it is. */
  public Optional<String> obstacle(PageMap pages) {
    Obstacle obstacle = Obstacle.worst(pages, bytes);
    return obstacle.permits(bytes) ? Optional.empty() : Optional.of(obstacle.explain(pages, bytes));
  }

  /** Returns the base-2 logarithm of the size. */
  public int shift() {
    return Long.numberOfTrailingZeros(bytes);
  }

  /** Returns how many pages of this size a range touches. It must not be empty or wrap. */
  public long count(long iova, long length) {
    return ((iova + length - 1) >>> shift()) - (iova >>> shift()) + 1;
  }
}
