package io.pindown.testkit.runner;

import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.spi.Sizes;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Runs the conformance kit without JUnit. The checks of the rules are in this package too. */
public final class Conformance {
  /** The seed of a run that names none. */
  public static final long DEFAULT_SEED = 1;

  private static final long LIMIT_SECONDS = 240;

  /** The memlock limit under which a sound driver passes. */
  private static final long MEMLOCK_NEEDED = 8 << 20;

  /** Ends the search through the causes of an exception if they form a cycle. */
  private static final int MOST_CAUSES = 32;

  private record Entry(Rule rule, Supplier<Trial> newTrial, Method check) {}

  private static final Map<Integer, Entry> ENTRIES = new TreeMap<>();

  static {
    add(DeviceRules::new);
    add(EndpointRules::new);
    add(HostRules::new);
    add(KeyRules::new);
    add(LifetimeRules::new);
    add(OperationRules::new);
    add(ProtectionRules::new);
    add(QueueRules::new);
    add(ResourceRules::new);
    add(SizeRules::new);
    add(TranslationRules::new);
  }

  private Conformance() {}

  private static void add(Supplier<Trial> newTrial) {
    for (Method method : newTrial.get().getClass().getDeclaredMethods()) {
      Checks checks = method.getAnnotation(Checks.class);
      if (checks != null) {
        Rule rule = new Rule(checks.rule(), checks.title());
        if (ENTRIES.put(rule.number(), new Entry(rule, newTrial, method)) != null) {
          throw new IllegalStateException("Two rules have the number " + rule.number() + ".");
        }
      }
    }
  }

  /** Returns the rules in order. */
  public static List<Rule> rules() {
    return ENTRIES.values().stream().map(Entry::rule).toList();
  }

  /** Returns the rule of this number. */
  public static Rule rule(int number) {
    return entry(number).rule;
  }

  private static Entry entry(int number) {
    return Optional.ofNullable(ENTRIES.get(number))
        .orElseThrow(() -> new IllegalArgumentException("There is no rule " + number + "."));
  }

  /**
   * Checks every rule on a device, which may have options, and reports the start of each.
   *
   * @throws PindownException if the device does not open, or the machine's memlock limit is too
   *     small for the kit
   */
  public static List<Result> run(
      Pindown pindown, String device, long seed, Consumer<Rule> onStart) {
    pindown.open(device).close();
    List<Result> results = new ArrayList<>();
    for (Rule rule : rules()) {
      onStart.accept(rule);
      results.add(check(pindown, device, seed, rule.number()));
    }
    return List.copyOf(results);
  }

  /**
   * Checks one rule, on a thread of its own so that a driver that hangs fails.
   *
   * @throws PindownException if the machine's memlock limit is too small for the check
   */
  public static Result check(Pindown pindown, String device, long seed, int number) {
    Entry entry = entry(number);
    Trial trial = entry.newTrial.get();
    trial.random.setSeed(31 * seed + number);
    long start = System.nanoTime();
    FutureTask<Result> task =
        new FutureTask<>(() -> trial.start(pindown, device, entry.rule, bind(entry.check, trial)));
    Thread thread = Thread.ofPlatform().daemon().name("pindown-rule-" + number).start(task);
    Throwable failure;
    try {
      return task.get(LIMIT_SECONDS, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      failure = Objects.requireNonNullElse(e.getCause(), e);
    } catch (TimeoutException _) {
      failure = new Violation("The check hangs: it has taken " + LIMIT_SECONDS + " s.", null);
      failure.setStackTrace(thread.getStackTrace());
      thread.interrupt();
    } catch (InterruptedException e) {
      thread.interrupt();
      Thread.currentThread().interrupt();
      throw new PindownException(Reason.INTERRUPTED, "The conformance run was interrupted.", e);
    }
    Duration duration = Duration.ofNanos(System.nanoTime() - start);
    String report =
        "Rule %d is broken on %s: %s.\n%s\nSeed: %d"
            .formatted(number, device, entry.rule.title(), symptom(number, device, failure), seed);
    return new Result(
        entry.rule, Outcome.FAILED, report, duration, List.of(), Optional.of(failure));
  }

  private static Runnable bind(Method check, Trial trial) throws IllegalAccessException {
    MethodHandle bound = MethodHandles.lookup().unreflect(check).bindTo(trial);
    return MethodHandleProxies.asInterfaceInstance(Runnable.class, bound);
  }

  /** Describes a failure, or throws if it is the machine's. */
  private static String symptom(int rule, String device, Throwable failure) {
    Memlock memlock = Memlock.current();
    if (!memlock.applies() || !isMemlockLimit(failure)) {
      return Violation.describe(failure);
    }
    if (memlock.soft() >= MEMLOCK_NEEDED) {
      return Violation.describe(failure)
          + "\nThe memlock limit is enough for the kit alone: either the driver leaks pins, or"
          + " something else of this user holds some.";
    }
    String limit = Sizes.format(memlock.soft());
    throw new PindownException(
        Reason.MEMLOCK_LIMIT,
        ("Rule %d cannot be checked on %s: this machine's memlock limit is %s, which is too small."
                + " That is no fault of the driver. Raise it to %s or more.%s")
            .formatted(rule, device, limit, Sizes.format(MEMLOCK_NEEDED), Memlock.remedyLines()),
        failure);
  }

  private static boolean isMemlockLimit(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(MOST_CAUSES)
        .anyMatch(each -> each instanceof PindownException e && e.reason() == Reason.MEMLOCK_LIMIT);
  }
}
