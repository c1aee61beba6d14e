package io.pindown.testsupport;

import java.lang.reflect.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.commons.support.ReflectionSupport;

/**
 * Throws an {@link OutOfMemoryError} at each step of an operation in turn. A step is an allocation,
 * a call of a driver, or a call into the JDK that may allocate.
 *
 * <p>A test class names this in {@code @ExtendWith}. Each of its {@code @Test} methods, which take
 * no parameters, then runs on a new instance of a copy of the class, over copies of Pindown's
 * classes that report their steps. {@code @BeforeEach} methods do not run on that instance.
 *
 * {@snippet :
 * ErrorInjector.atEveryStep(List.of("io.pindown.core"), trial -> {
 *   Domain domain = ...;
 *   trial.inject(() -> domain.register(segment, access).close());
 *   assertThat(domain.stats().registrations()).isZero();
 * });
 * }
 */
public final class ErrorInjector implements InvocationInterceptor {
  private static final ClassLoader COPIES = new StepReportingLoader();

  /** The trial whose operation is running. Tests that use the injector run one at a time. */
  private static volatile @Nullable Trial armed;

  /** Code that may throw anything. */
  public interface Operation {
    void run() throws Exception;
  }

  /** Sets up, calls {@link Trial#inject} once, checks the outcome and cleans up. */
  public interface Scenario {
    void run(Trial trial) throws Exception;
  }

  /**
   * Runs the scenario once undisturbed, and then once for each step of its operation.
   *
   * @param packages the prefixes of the names of the classes whose steps count
   * @return the number of steps
   */
  public static int atEveryStep(List<String> packages, Scenario scenario) throws Exception {
    // This run also initializes classes, which an Error would leave unusable for good.
    scenario.run(new Trial(packages, -1));
    for (int step = 0; ; step++) {
      Trial trial = new Trial(packages, step);
      try {
        scenario.run(trial);
      } catch (Exception | Error e) {
        throw new AssertionError("After an Error at step " + step + ", in " + trial.place, e);
      }
      if (trial.place == null) {
        if (step == 0) {
          throw new AssertionError("No step ran. Is the class @ExtendWith(ErrorInjector.class)?");
        }
        return step;
      }
    }
  }

  /** The copied classes call this before each step. */
  public static void step(String place) {
    Trial trial = armed;
    if (trial != null && Thread.currentThread().equals(trial.thread)) {
      trial.step(place);
    }
  }

  @Override
  public void interceptTestMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> call,
      ExtensionContext context)
      throws Throwable {
    invocation.skip();
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    thread.setContextClassLoader(COPIES);
    try {
      Class<?> copy = COPIES.loadClass(call.getTargetClass().getName());
      Method test = copy.getDeclaredMethod(call.getExecutable().getName());
      ReflectionSupport.invokeMethod(test, ReflectionSupport.newInstance(copy));
    } finally {
      thread.setContextClassLoader(usual);
    }
  }

  /** One run of a scenario. */
  public static final class Trial {
    private final List<String> packages;
    private final OutOfMemoryError error = new OutOfMemoryError("injected");
    private int stepsLeft;
    private boolean lasting;
    private @Nullable Thread thread;
    private @Nullable String place;

    private Trial(List<String> packages, int step) {
      this.packages = packages;
      this.stepsLeft = step;
    }

    /**
     * Runs the operation, with the Error at this trial's step on the calling thread.
     *
     * @return true if the operation returned, and false if the Error came out of it, by itself or
     *     as a cause
     */
    public boolean inject(Operation operation) throws Exception {
      thread = Thread.currentThread();
      armed = this;
      try {
        operation.run();
        return true;
      } catch (Exception | Error e) {
        for (Throwable cause = e; cause != null; cause = cause.getCause()) {
          if (cause.equals(error)) {
            return false;
          }
        }
        throw e;
      } finally {
        armed = null;
      }
    }

    /**
     * Runs it as {@link #inject} does, with the Error at every later step too, as on a full heap.
     */
    public boolean injectToTheEnd(Operation operation) throws Exception {
      lasting = true;
      return inject(operation);
    }

    private void step(String here) {
      if (packages.stream().anyMatch(here::startsWith)
          && (stepsLeft-- == 0 || (lasting && place != null))) {
        place = place == null ? here : place;
        throw error;
      }
    }
  }
}
