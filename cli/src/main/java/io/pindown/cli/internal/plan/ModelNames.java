package io.pindown.cli.internal.plan;

import io.pindown.DriverInfo;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.output.Words;
import io.pindown.core.internal.name.DeviceName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Reads the values of {@code --driver} as the names of drivers that have a model. */
record ModelNames(List<DriverInfo> drivers) {
  List<String> all() {
    return drivers.stream().filter(DriverInfo::hasModel).map(DriverInfo::name).toList();
  }

  List<String> parse(List<String> values) {
    List<String> names =
        values.stream()
            .flatMap(value -> split(value).stream())
            .map(ModelNames::withoutSimulator)
            .distinct()
            .toList();
    names.forEach(this::requireModel);
    return names;
  }

  /**
   * Splits at commas. An option's value may have commas too, so after options only a driver's name
   * starts a new item.
   */
  private List<String> split(String value) {
    List<String> names = new ArrayList<>();
    for (String piece : value.replaceFirst(",+$", "").split(",", -1)) {
      boolean inOptions = !names.isEmpty() && DeviceName.parse(names.getLast()).hasOptions();
      boolean continues =
          inOptions && !DeviceName.parse(piece).hasOptions() && find(piece).isEmpty();
      names.add(continues ? names.removeLast() + "," + piece : piece);
    }
    return names;
  }

  private void requireModel(String name) {
    Optional<DriverInfo> driver = find(name);
    if (driver.filter(DriverInfo::hasModel).isPresent()) {
      return;
    }
    String cause =
        driver.isPresent() ? "Driver %s has no model of its table." : "There is no driver '%s'.";
    throw new PindownException(
        driver.isPresent() ? Reason.INVALID_ARGUMENT : Reason.NOT_FOUND,
        cause.formatted(base(name))
            + " Drivers with a model: "
            + String.join(", ", all())
            + "."
            + drivers.stream()
                .filter(each -> !each.isLoaded())
                .map(each -> " " + Words.notLoaded(each))
                .collect(Collectors.joining()));
  }

  private Optional<DriverInfo> find(String name) {
    String base = base(withoutSimulator(name));
    return drivers.stream()
        .filter(driver -> driver.isLoaded() && driver.name().equalsIgnoreCase(base))
        .findFirst();
  }

  private static String base(String name) {
    return DeviceName.parse(name).base();
  }

  /** Takes {@code sim:efa}, as {@code devices} lists a model, for {@code efa}. */
  private static String withoutSimulator(String name) {
    return name.strip().replaceFirst("(?i)^sim:", "");
  }
}
