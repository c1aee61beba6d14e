package io.pindown.core.internal.telemetry;

import io.pindown.core.internal.telemetry.DomainMonitor.Part;
import io.pindown.core.internal.telemetry.DomainMonitor.Sampled;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * The open domains of the process, and the thread that samples their queues. Sampling spares each
 * transfer a reading of the clock. The thread runs only while JMX or a recording shows a domain.
 */
final class Sampler {
  private static final long PERIOD_NANOS = 100_000_000;

  // Guarded by the class.
  private static final Set<DomainMonitor> DOMAINS = Collections.newSetFromMap(new WeakHashMap<>());
  private static boolean recording;
  private static boolean running;

  private Sampler() {}

  static void add(DomainMonitor domain) {
    Telemetry.followRecorder();
    synchronized (Sampler.class) {
      DOMAINS.add(domain);
      startIf(domain.jmx || recording);
    }
  }

  static synchronized void remove(DomainMonitor domain) {
    DOMAINS.remove(domain);
  }

  /** Returns all beans, or only those that are in JMX. */
  static synchronized List<Part> parts(boolean all) {
    return DOMAINS.stream()
        .filter(domain -> all || domain.jmx)
        .flatMap(domain -> domain.parts.values().stream())
        .toList();
  }

  static synchronized void setRecording(boolean any) {
    recording = any;
    startIf(any);
  }

  private static void startIf(boolean needed) {
    if (needed && !running) {
      Thread.ofPlatform().daemon().name("pindown-sampler").start(Sampler::run);
      running = true;
    }
  }

  /** Returns the beans to look at. If there is none, the thread must end. */
  private static synchronized List<Part> nextRound() {
    List<Part> shown = parts(recording);
    running = !shown.isEmpty();
    return shown;
  }

  private static void run() {
    for (boolean more = true; more; LockSupport.parkNanos(PERIOD_NANOS)) {
      try {
        List<Part> shown = nextRound();
        more = !shown.isEmpty();
        for (Part part : shown) {
          if (part.bean() instanceof Sampled sampled) {
            sampled.sample();
          }
        }
      } catch (Throwable e) {
        Telemetry.cannot("sample the queues", e);
      }
    }
  }
}
