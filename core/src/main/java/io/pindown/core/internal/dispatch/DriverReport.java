package io.pindown.core.internal.dispatch;

import io.pindown.DriverInfo;
import java.util.Optional;
import java.util.function.Supplier;

/** A driver. Its problem is found only when asked for, since that may load a library. */
record DriverReport(
    String name,
    String description,
    boolean isLoaded,
    boolean hasModel,
    Supplier<Optional<String>> diagnosis)
    implements DriverInfo {
  @Override
  public Optional<String> problem() {
    return diagnosis.get();
  }

  @Override
  public String toString() {
    return name + " (" + (isLoaded ? description : "not loaded: " + problem().orElse("")) + ")";
  }
}
