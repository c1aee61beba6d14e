package io.pindown.core.internal.region;

import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.telemetry.Telemetry;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Reports the regions of one domain that were never closed. A leaked region is not revoked when it
 * is collected, since a peer may still be using its key.
 */
public final class Leaks {
  private static final String HINT =
      " Run with -Dpindown.leakTracking=true to see where they were made.";
  private static final int MAX_NAMED = 5;

  private final boolean tracking;
  private final Consumer<String> listener;
  private final Set<Origin> open = ConcurrentHashMap.newKeySet();

  /** With tracking, each handle costs a stack trace and is reported as soon as it is collected. */
  Leaks(boolean tracking, Consumer<String> listener) {
    this.tracking = tracking;
    this.listener = listener;
  }

  /** Starts to track a new handle, and returns it. If this throws, it has closed the handle. */
  public AbstractRegion track(AbstractRegion region) {
    if (tracking) {
      startTracking(region);
    }
    return region;
  }

  private void startTracking(AbstractRegion region) {
    try {
      Origin origin = new Origin(region.toString());
      region.origin = origin;
      Collector.CLEANER.register(region, origin::report);
      // Last, since only what is in this set is ever reported.
      open.add(origin);
    } catch (Throwable e) {
      region.close();
      throw e;
    }
  }

  /** Reports handles that were open at a close; {@code what} names them in the plural. */
  public void reportUntracked(long count, String what) {
    if (!tracking && count > 0) {
      report("Never closed: " + count + " " + what + "." + HINT);
    }
  }

  void domainClosed(Set<Registration> live) {
    open.forEach(Origin::report);
    List<String> held =
        live.stream().filter(Registration::needsClosing).map(Registration::toString).toList();
    String named = String.join("; ", held.subList(0, Math.min(held.size(), MAX_NAMED)));
    String more = held.size() > MAX_NAMED ? "; and more" : "";
    reportUntracked(held.size(), "region(s) of a closed domain: " + named + more);
  }

  private void report(String message) {
    try {
      listener.accept(message);
    } catch (Throwable e) {
      Telemetry.cannot("report a leak", e);
    }
  }

  /** Starts its thread only once tracking is used. */
  private static final class Collector {
    static final Cleaner CLEANER = Cleaner.create();
  }

  /**
   * Where a handle was made. It must not refer to the handle, which could then not be collected.
   */
  final class Origin {
    private final String region;
    private final Throwable trace = new Throwable();

    Origin(String region) {
      this.region = region;
    }

    AbstractRegion trackAlso(AbstractRegion retained) {
      return track(retained);
    }

    @SuppressWarnings("ReachabilityFenceUsage") // Cleanup.run does not throw
    void forget(AbstractRegion closed) {
      Cleanup.run("stop tracking a region", this, Origin::remove);
      Reference.reachabilityFence(closed);
    }

    private void remove() {
      open.remove(this);
    }

    void report() {
      if (open.remove(this)) {
        String frames =
            Arrays.stream(trace.getStackTrace())
                .dropWhile(frame -> frame.getClassName().startsWith(Leaks.class.getName()))
                .map(frame -> "\n\tat " + frame)
                .collect(Collectors.joining());
        Leaks.this.report("Never closed: " + region + ", made" + frames);
      }
    }
  }
}
