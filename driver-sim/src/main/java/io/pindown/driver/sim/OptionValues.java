package io.pindown.driver.sim;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.Map;
import java.util.WeakHashMap;

/** Gives objects names, so that a device option can stand for one while it is reachable. */
final class OptionValues<T> {
  private final Map<T, String> names = new WeakHashMap<>();
  private final String option;
  private final Class<T> type;
  private long count;

  OptionValues(String option, Class<T> type) {
    this.option = option;
    this.type = type;
  }

  /** Returns {@code option=name}. */
  synchronized String optionFor(T value) {
    return option + "=" + names.computeIfAbsent(value, _ -> option + ++count);
  }

  synchronized T find(String name) {
    for (Map.Entry<T, String> entry : names.entrySet()) {
      if (entry.getValue().equals(name)) {
        return entry.getKey();
      }
    }
    throw new PindownException(
        Reason.INVALID_ARGUMENT,
        "There is no %s '%s': take the option from %s.option()."
            .formatted(option, name, type.getSimpleName()));
  }
}
