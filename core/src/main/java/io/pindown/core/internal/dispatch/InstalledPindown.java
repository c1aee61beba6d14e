package io.pindown.core.internal.dispatch;

import io.pindown.core.internal.region.Settings;
import java.util.List;

/** What {@link io.pindown.Pindown#load()} finds. */
public final class InstalledPindown extends Dispatcher {
  /** For {@link java.util.ServiceLoader}. */
  public InstalledPindown() {
    super(DriverCatalog.load(List.of(), true, List.of()), Settings.fromSystemProperties());
  }
}
