package io.pindown.testsupport;

import java.util.concurrent.Callable;

/** For setting up, where a checked exception can only fail the test. */
final class Unchecked {
  private Unchecked() {}

  static <T> T call(Callable<T> step) {
    try {
      return step.call();
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }
}
