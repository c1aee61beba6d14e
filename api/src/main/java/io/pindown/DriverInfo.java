package io.pindown;

import java.util.Optional;

/** A driver that was found, whether or not it works here. */
public interface DriverInfo {
  /** Returns the driver's name, or its class name if it did not load far enough to have one. */
  String name();

  /** Returns a one-line description. */
  String description();

  /** Returns false for a broken or duplicate plugin, or one built for a newer SPI version. */
  boolean isLoaded();

  /** Returns whether it can plan tables and be simulated as {@code sim:NAME}. */
  boolean hasModel();

  /** Returns why it was not loaded, or why it finds no device. It looks for devices to tell. */
  Optional<String> problem();
}
