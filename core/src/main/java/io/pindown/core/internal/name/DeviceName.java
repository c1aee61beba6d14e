package io.pindown.core.internal.name;

import io.pindown.spi.DeviceOptions;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The name of a device or a driver with its options, such as {@code sim:efa?maxRegions=16&fork}.
 *
 * @param base what comes before the question mark
 * @param pairs the options as they were written, each {@code name=value} or a bare name
 */
public record DeviceName(String base, List<String> pairs) {
  public DeviceName {
    pairs = List.copyOf(pairs);
  }

  /** Splits a name from its options. Any text is accepted: {@link #options()} checks them. */
  public static DeviceName parse(String text) {
    String[] parts = text.split("\\?", 2);
    List<String> pairs =
        parts.length == 1
            ? List.of()
            : Arrays.stream(parts[1].split("&", -1)).filter(pair -> !pair.isBlank()).toList();
    return new DeviceName(parts[0].strip(), pairs);
  }

  public boolean hasOptions() {
    return !pairs.isEmpty();
  }

  /** Returns a new reader of the options, from which none has been asked for yet. */
  public DeviceOptions options() {
    return DeviceOptions.parse(String.join("&", pairs));
  }

  /** Adds an option, {@code name=value}, in place of any that has the same name. */
  public DeviceName with(String pair) {
    List<String> others = without(nameOf(pair)::equalsIgnoreCase).pairs;
    return new DeviceName(base, Stream.concat(others.stream(), Stream.of(pair)).toList());
  }

  /** Leaves out the options whose names, in the case that they were written in, pass a test. */
  public DeviceName without(Predicate<String> names) {
    return new DeviceName(base, pairs.stream().filter(pair -> !names.test(nameOf(pair))).toList());
  }

  private static String nameOf(String pair) {
    return pair.split("=", 2)[0].strip();
  }

  /** Returns the text that {@link #parse} and {@code Pindown.open} take. */
  @Override
  public String toString() {
    return pairs.isEmpty() ? base : base + "?" + String.join("&", pairs);
  }
}
