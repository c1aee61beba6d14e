package io.pindown.core.internal.dispatch;

import io.pindown.DriverInfo;
import java.util.Optional;

/** A driver that did not load, and why. */
record RefusedDriverInfo(String name, String why) implements DriverInfo {
  @Override
  public String description() {
    return "not loaded";
  }

  @Override
  public boolean isLoaded() {
    return false;
  }

  @Override
  public boolean hasModel() {
    return false;
  }

  @Override
  public Optional<String> problem() {
    return Optional.of(why);
  }
}
