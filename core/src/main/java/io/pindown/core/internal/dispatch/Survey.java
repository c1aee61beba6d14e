package io.pindown.core.internal.dispatch;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.dispatch.DriverCatalog.Loaded;
import io.pindown.spi.Discovery;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** What some drivers find at one moment. A driver that throws has found nothing. */
final class Survey {
  private final DriverCatalog catalog;
  private final List<Offer> offers = new ArrayList<>();
  private final Map<String, String> problems = new LinkedHashMap<>();

  Survey(DriverCatalog catalog, Predicate<Loaded> asked) {
    this.catalog = catalog;
    for (Loaded driver : catalog.loaded().stream().filter(asked).toList()) {
      try {
        Discovery found = driver.driver().discover(catalog);
        found.claims().forEach(claim -> offers.add(new Offer(driver, claim)));
        found.problem().ifPresent(problem -> problems.put(driver.name(), problem));
      } catch (RuntimeException | LinkageError e) {
        problems.put(driver.name(), "it threw " + e);
      }
    }
    offers.sort(Offer.BEST_FIRST);
  }

  /** Returns the winning claim on each device, hardware first. */
  List<Offer> devices() {
    Map<String, Offer> winners = new LinkedHashMap<>();
    offers.forEach(offer -> winners.putIfAbsent(offer.name(), offer));
    return winners.values().stream()
        .sorted(
            Comparator.comparing((Offer offer) -> !offer.isHardware())
                .thenComparing(offer -> offer.source().opensByNameOnly())
                .thenComparing(Offer::name))
        .toList();
  }

  Optional<String> problemOf(Loaded driver) {
    return Optional.ofNullable(problems.get(driver.name()));
  }

  /** Returns the claims on a device, best first; case matters only where it tells two apart. */
  List<Offer> claimsOn(String device) {
    List<Offer> exact = offers.stream().filter(offer -> offer.name().equals(device)).toList();
    return exact.isEmpty()
        ? offers.stream().filter(offer -> offer.name().equalsIgnoreCase(device)).toList()
        : exact;
  }

  PindownException notFound(String what) {
    List<Offer> devices = devices();
    StringBuilder message = new StringBuilder("There is no " + what + ". ");
    String names = devices.stream().map(Offer::name).collect(Collectors.joining(", "));
    if (catalog.loaded().isEmpty()) {
      message.append("No driver is installed: depend on io.pindown:pindown-all.");
    } else {
      message.append("Devices: " + (devices.isEmpty() ? "none" : names) + ".");
      catalog.loaded().stream()
          .filter(Loaded::opensByNameOnly)
          .forEach(driver -> message.append(" Those of " + driver.name() + " are opened by name."));
    }
    if (devices.stream().noneMatch(Offer::isHardware)) {
      Map<String, List<String>> byProblem = new LinkedHashMap<>();
      problems.forEach((driver, problem) ->
          byProblem.computeIfAbsent(problem, _ -> new ArrayList<>()).add(driver));
      byProblem.forEach((problem, drivers) ->
          message.append(
              " None from %s, because %s.".formatted(String.join(", ", drivers), problem)));
    }
    return new PindownException(Reason.NOT_FOUND, message + catalog.refusals());
  }
}
