package io.pindown.core.internal.dispatch;

import io.pindown.DriverInfo;
import io.pindown.core.internal.dispatch.DriverCatalog.Loaded;
import java.util.List;
import java.util.Optional;

/** A driver that loaded. It looks for devices, which may load a library, only when asked. */
record LoadedDriverInfo(DriverCatalog catalog, Loaded driver) implements DriverInfo {
  @Override
  public String name() {
    return driver.name();
  }

  @Override
  public String description() {
    return driver.description();
  }

  @Override
  public boolean isLoaded() {
    return true;
  }

  @Override
  public boolean hasModel() {
    return driver.hasModel();
  }

  @Override
  public Optional<String> problem() {
    return new Survey(catalog, List.of(driver)).problemOf(driver);
  }

  @Override
  public String toString() {
    return name() + " (" + description() + ")";
  }
}
