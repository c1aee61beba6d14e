package io.pindown.ffi.internal.os;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A Linux release. Distributions backport, so a release may do more than its numbers promise.
 *
 * @param release what {@code uname -r} prints, such as {@code 5.14.0-427.el9}; empty off Linux
 */
public record KernelVersion(String release) {
  /** The running kernel. */
  public static final KernelVersion CURRENT =
      new KernelVersion(
          System.getProperty("os.name").equals("Linux") ? System.getProperty("os.version") : "");

  /** Returns whether fork copies pinned pages: small ones from 5.9, hugetlb too from 5.12. */
  boolean copiesPinnedPagesAtFork() {
    return atLeast(5, 12);
  }

  /** Returns whether every long-term pin, a read-only one too, first breaks copy-on-write. */
  boolean pinsUnshare() {
    return atLeast(6, 2);
  }

  /** Returns whether this is the given release or a later one. */
  public boolean atLeast(int major, int minor) {
    Matcher numbers = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})").matcher(release);
    int own = numbers.lookingAt() ? Integer.parseInt(numbers.group(1)) : -1;
    return own > major || (own == major && Integer.parseInt(numbers.group(2)) >= minor);
  }
}
