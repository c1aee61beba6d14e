package io.pindown.cli.internal.plan;

import io.pindown.DriverInfo;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.output.Words;
import io.pindown.core.internal.name.DeviceName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads the values of {@code --driver} as the names of drivers that have a model. */
record ModelNames(List<DriverInfo> drivers) {
  List<String> all() {
    return drivers.stream().filter(DriverInfo::hasModel).map(DriverInfo::name).toList();
  }

  List<String> parse(List<String> values) {
    return values.stream().flatMap(this::split).map(this::model).distinct().toList();
  }

  /** Splits at commas. Options may have commas too, so after them only a driver starts an item. */
  private Stream<String> split(String value) {
    List<String> names = new ArrayList<>();
    for (String piece : value.replaceFirst(",+$", "").split(",", -1)) {
      boolean inOptions = !names.isEmpty() && DeviceName.parse(names.getLast()).hasOptions();
      boolean continues =
          inOptions && !DeviceName.parse(piece).hasOptions() && find(piece).isEmpty();
      names.add(continues ? names.removeLast() + "," + piece : piece);
    }
    return names.stream();
  }

  private String model(String name) {
    Optional<DriverInfo> driver = find(name);
    if (driver.filter(DriverInfo::hasModel).isPresent()) {
      return withoutSimulator(name);
    }
    String cause =
        driver.isPresent() ? "Driver %s has no model of its table." : "There is no driver '%s'.";
    throw Failures.of(
        driver.isPresent() ? Reason.INVALID_ARGUMENT : Reason.NOT_FOUND,
        cause + " Drivers with a model: %s.%s",
        DeviceName.parse(withoutSimulator(name)).base(),
        String.join(", ", all()),
        Words.notLoaded(drivers).map(" "::concat).collect(Collectors.joining()));
  }

  private Optional<DriverInfo> find(String name) {
    String base = DeviceName.parse(withoutSimulator(name)).base();
    return drivers.stream()
        .filter(it -> it.isLoaded() && it.name().equalsIgnoreCase(base))
        .findAny();
  }

  /** Takes {@code sim:efa}, as {@code devices} lists a model, for {@code efa}. */
  private static String withoutSimulator(String name) {
    return name.strip().replaceFirst("(?i)^sim:", "");
  }
}
