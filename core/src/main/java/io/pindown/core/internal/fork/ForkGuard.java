package io.pindown.core.internal.fork;

import static io.pindown.spi.ErrnoException.EAGAIN;
import static io.pindown.spi.ErrnoException.EINVAL;

import io.pindown.PindownException;
import io.pindown.core.ForkProtection;
import io.pindown.core.internal.diagnosis.Diagnosis;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.VerbsTracker;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.HostMemory;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Keeps registered pages from a forked child. After a fork, an old kernel moves the parent to a
 * copy of each page that it writes, and the adapter stays on the original. MADV_DONTFORK prevents
 * that, but it works on whole pages and keeps no count, while registrations overlap and share
 * pages. So the counts are kept here, once for each memory, whatever the device.
 *
 * <p>Any thread may call it. Advice is given under the guard's lock, so that a release cannot clear
 * a flag that a concurrent protect has just set.
 */
public final class ForkGuard {
  /**
   * A count has two halves. The upper counts the holds without which a fork would make a key stale;
   * they need every page that they touch. The lower counts the holds that only make fork faster.
   */
  private static final long NEEDED = 1L << 32;

  private static final long WANTED = 1;

  /** User space ends far below this, so rounding a range that ends below it cannot overflow. */
  private static final long ADDRESS_LIMIT = 1L << 62;

  /** Every live hold refers to its guard, so a guard that is collected had nothing to remember. */
  private static final Set<ForkGuard> GUARDS = Collections.newSetFromMap(new WeakHashMap<>());

  private final HostMemory memory;
  private final RangeCounts counts = new RangeCounts();

  /** Ranges that kept their flag because clearing it needed a mapping too many. */
  private final Deque<Range> uncleared = new ArrayDeque<>();

  private ForkGuard(HostMemory memory) {
    this.memory = memory;
  }

  /** Returns the one guard of a memory. */
  @SuppressWarnings("ReferenceEquality") // two memories that are equal still have their own flags
  public static synchronized ForkGuard of(HostMemory memory) {
    for (ForkGuard guard : GUARDS) {
      if (guard.memory == memory) {
        return guard;
      }
    }
    ForkGuard guard = new ForkGuard(memory);
    GUARDS.add(guard);
    return guard;
  }

  /**
   * Protects a range as far as the mode and the kernel call for, until the result is released.
   *
   * @throws PindownException if the kernel refuses; counts and flags are then as they were
   */
  public Protection protect(long address, long length, ForkProtection mode) {
    if (mode == ForkProtection.OFF) {
      return Protection.NONE;
    }
    boolean needed = mode == ForkProtection.LEGACY || !memory.copiesPinnedPagesAtFork();
    if (!needed && mode == ForkProtection.AUTO) {
      return Protection.NONE;
    }
    if (Long.compareUnsigned(address | length, ADDRESS_LIMIT) >= 0) {
      throw refusal(ErrnoException.ENOMEM, address, length);
    }
    Range bytes = new Range(address, address + length);
    if (memory instanceof ProcessMemory && VerbsTracker.isOn()) {
      return protectThroughVerbs(bytes, needed);
    }
    long page = memory.pageSize();
    Range pages = needed ? bytes.outwards(page, page) : bytes.inwards(page, page);
    if (pages.isEmpty()) {
      return Protection.NONE;
    }
    int errno;
    synchronized (this) {
      Range advised = pages;
      Hold hold = null;
      try {
        // Counted pages are advised again, since a new mapping may have taken their place.
        errno = advise(advised, true);
        if (errno == EINVAL) {
          // An end is inside a huge page. Asking only now keeps the usual case to one system call.
          advised = roundByRealPages(pages, needed);
          if (advised.isEmpty()) {
            return Protection.NONE;
          }
          errno = advise(advised, true);
        }
        if (errno == 0) {
          Hold counted = new Hold(advised, needed ? NEEDED : WANTED);
          counts.add(advised, counted.weight);
          hold = counted;
          return hold;
        }
      } finally {
        if (hold == null && !advised.isEmpty()) {
          clearUncounted(advised);
        }
      }
    }
    throw refusal(errno, address, length);
  }

  private Protection protectThroughVerbs(Range bytes, boolean needed) {
    Range pages = roundByRealPages(bytes, needed);
    if (pages.isEmpty()) {
      return Protection.NONE;
    }
    AtomicBoolean held = new AtomicBoolean(true);
    Protection protection =
        () -> {
          if (held.getAndSet(false)) {
            VerbsTracker.release(pages.start(), pages.length());
          }
        };
    int errno = VerbsTracker.protect(pages.start(), pages.length());
    if (errno != 0) {
      throw refusal(errno, bytes.start(), bytes.length());
    }
    return protection;
  }

  private Range roundByRealPages(Range range, boolean outwards) {
    long first = memory.pageSizeAt(range.start());
    long last = memory.pageSizeAt(range.end() - 1);
    return outwards ? range.outwards(first, last) : range.inwards(first, last);
  }

  private void clearUncounted(Range range) {
    for (Range part : counts.uncounted(range)) {
      int errno = advise(part, false);
      if (errno == EINVAL) {
        Range pages = withoutNeededHugePages(part);
        errno = pages.isEmpty() ? 0 : advise(pages, false);
      }
      // ENOMEM only tells of holes: all that is still mapped has been cleared.
      if (errno == EAGAIN) {
        uncleared.add(part);
      }
    }
  }

  /**
   * Advice on part of a huge page succeeds if the page has the flag already, so a hold may count
   * only part of one. Such a page is cleared whole, by the last hold that needs any of it.
   */
  private Range withoutNeededHugePages(Range part) {
    long first = memory.pageSizeAt(part.start());
    long last = memory.pageSizeAt(part.end() - 1);
    Range outer = part.outwards(first, last);
    boolean keepFirst = counts.max(new Range(outer.start(), outer.start() + first)) >= NEEDED;
    boolean keepLast = counts.max(new Range(outer.end() - last, outer.end())) >= NEEDED;
    return new Range(outer.start() + (keepFirst ? first : 0), outer.end() - (keepLast ? last : 0));
  }

  /** Stops at the first range that fails again, so that a release stays cheap at the limit. */
  private void retryUncleared() {
    for (int left = uncleared.size(); left > 0; left--) {
      int before = uncleared.size();
      clearUncounted(uncleared.element());
      uncleared.remove();
      if (uncleared.size() >= before) {
        return;
      }
    }
  }

  private int advise(Range pages, boolean dontFork) {
    return memory.adviseDontFork(pages.start(), pages.length(), dontFork);
  }

  private PindownException refusal(int errno, long address, long length) {
    return Diagnosis.explainAdvice(errno, address, length, memory instanceof ProcessMemory);
  }

  /** One range's hold on its pages' MADV_DONTFORK flags. */
  public interface Protection {
    /** What is returned where no page needs the flag. */
    Protection NONE = () -> {};

    /** Gives up the hold, from any thread. It is idempotent: repeat it if it throws an Error. */
    void release();
  }

  private final class Hold implements Protection {
    private final Range pages;
    private final long weight;
    private boolean counted = true;
    private boolean released;

    Hold(Range pages, long weight) {
      this.pages = pages;
      this.weight = weight;
    }

    @Override
    public void release() {
      synchronized (ForkGuard.this) {
        if (counted) {
          counts.add(pages, -weight);
          counted = false;
        }
        if (!released) {
          clearUncounted(pages);
          released = true;
          retryUncleared();
        }
      }
    }
  }
}
