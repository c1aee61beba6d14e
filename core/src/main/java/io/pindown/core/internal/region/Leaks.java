package io.pindown.core.internal.region;

import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.telemetry.Telemetry;
import java.lang.foreign.MemorySegment;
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
  public Leaks(boolean tracking, Consumer<String> listener) {
    this.tracking = tracking;
    this.listener = listener;
  }

  /** Returns whether {@link #track} does anything. */
  public boolean isTracking() {
    return tracking;
  }

  /** Returns the handle to give to the user. If it throws, it has closed the region. */
  public AbstractRegion track(AbstractRegion region) {
    if (!tracking) {
      return region;
    }
    try {
      Origin origin = new Origin(region.toString());
      Tracked tracked = new Tracked(region, origin);
      Collector.CLEANER.register(tracked, origin::report);
      // Last, since only what is in this set is ever reported.
      open.add(origin);
      return tracked;
    } catch (Throwable e) {
      region.close();
      throw e;
    }
  }

  void reportUntracked(long count, String what) {
    if (!tracking && count > 0) {
      report("Never closed: " + count + " " + what + "." + HINT);
    }
  }

  void domainClosed(List<Registration> stillHeld) {
    open.forEach(Origin::report);
    String named =
        stillHeld.stream()
            .limit(MAX_NAMED)
            .map(Registration::toString)
            .collect(Collectors.joining("; "));
    reportUntracked(
        stillHeld.size(),
        "region(s) of a closed domain: "
            + named
            + (stillHeld.size() > MAX_NAMED ? "; and more" : ""));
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

  private final class Origin {
    private final String region;
    private final Throwable trace = new Throwable();

    Origin(String region) {
      this.region = region;
    }

    void forget() {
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

  private final class Tracked extends AbstractRegion {
    private final AbstractRegion region;
    private final Origin origin;

    Tracked(AbstractRegion region, Origin origin) {
      this.region = region;
      this.origin = origin;
    }

    @Override
    public MemorySegment segment() {
      return region.segment();
    }

    @Override
    public long address() {
      return region.address();
    }

    @Override
    public long localAddress() {
      return region.localAddress();
    }

    @Override
    public boolean isReadOnly() {
      return region.isReadOnly();
    }

    @Override
    public long length() {
      return region.length();
    }

    @Override
    public Registration registration() {
      return region.registration();
    }

    @Override
    public boolean isOpen() {
      return region.isOpen();
    }

    @Override
    public void hold() {
      region.hold();
    }

    @Override
    public void releaseHold() {
      region.releaseHold();
    }

    @Override
    public boolean releaseMayDeregister() {
      return region.releaseMayDeregister();
    }

    @Override
    public boolean isPooled() {
      return region.isPooled();
    }

    @Override
    public AbstractRegion retain() {
      return track(region.retain());
    }

    @Override
    public void close() {
      try {
        Cleanup.run("stop tracking a region", origin, Origin::forget);
        region.close();
      } finally {
        Reference.reachabilityFence(this);
      }
    }
  }
}
