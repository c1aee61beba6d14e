package io.pindown.testkit.runner;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Marks the method of a {@link Trial} that checks a rule of docs/vendor/driver-rules.md. */
@Retention(RetentionPolicy.RUNTIME)
@interface Checks {
  int rule();

  String title();
}
