package io.pindown.core.internal.dispatch;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.DriverInfo;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.device.OpenDevice;
import io.pindown.core.internal.diagnosis.Diagnosis;
import io.pindown.core.internal.dispatch.DriverCatalog.Loaded;
import io.pindown.core.internal.name.DeviceName;
import io.pindown.core.internal.region.Reclaimers;
import io.pindown.core.internal.region.Requests;
import io.pindown.core.internal.region.Settings;
import io.pindown.ffi.internal.os.Frames;
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.model.Model;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** Hands each call to the driver that it concerns. It names no driver. */
public sealed class Dispatcher implements Pindown permits InstalledPindown {
  private final DriverCatalog catalog;
  private final Settings settings;

  public Dispatcher(DriverCatalog catalog, Settings settings) {
    this.catalog = catalog;
    this.settings = settings;
  }

  @Override
  public List<DeviceInfo> devices() {
    return List.copyOf(new Survey(catalog, _ -> true).devices());
  }

  @Override
  public List<DriverInfo> drivers() {
    return catalog.reports();
  }

  @Override
  public Device open() {
    Survey survey = survey();
    // A device whose ports are all down still registers memory, so it is the last resort.
    Offer first =
        survey.devices().stream()
            .filter(Offer::isHardware)
            .min(Comparator.comparing(Offer::isKnownToBeDown))
            .orElseThrow(() -> survey.notFound("hardware device"));
    return open(first, DeviceOptions.parse(""));
  }

  @Override
  public Device open(String name) {
    DeviceName parsed = DeviceName.parse(name);
    DeviceOptions options = parsed.options();
    Optional<Loaded> wanted = options.text("driver").map(catalog::named);
    List<Offer> claims = claimsOn(resolveAlias(parsed.base(), options));
    for (Offer offer : claims) {
      if (wanted.isEmpty() || offer.driver().equals(wanted.get().name())) {
        return open(offer, options);
      }
    }
    String serving = claims.stream().map(Offer::driver).collect(Collectors.joining(", "));
    throw new PindownException(
        Reason.NOT_FOUND,
        "Driver %s does not serve %s. Drivers that do: %s."
            .formatted(wanted.orElseThrow().name(), parsed.base(), serving));
  }

  private String resolveAlias(String name, DeviceOptions options) {
    String alias = name.toLowerCase(Locale.ROOT);
    return catalog.loaded().stream()
        .map(each ->
            DriverFailures.call(
                "open " + name, () -> each.driver().resolveAlias(alias, options, catalog)))
        .flatMap(Optional::stream)
        .findFirst()
        .orElse(name);
  }

  /**
   * A name that starts with a driver's name goes to that driver first, so no other loads a library.
   */
  private List<Offer> claimsOn(String device) {
    String prefix = device.split(":", 2)[0];
    List<Loaded> namesake =
        catalog.loaded().stream().filter(driver -> driver.name().equalsIgnoreCase(prefix)).toList();
    if (!namesake.isEmpty() && namesake.getFirst().opensByNameOnly()) {
      Claim byName = new Claim(device.toLowerCase(Locale.ROOT), "", Claim.Rank.SOFTWARE);
      return List.of(new Offer(namesake.getFirst(), byName));
    }
    List<Offer> simulated = new Survey(catalog, namesake::contains).claimsOn(device);
    if (!simulated.isEmpty() && !simulated.getFirst().isHardware()) {
      return simulated;
    }
    Survey survey = survey();
    List<Offer> claims = survey.claimsOn(device);
    if (claims.isEmpty()) {
      throw survey.notFound("device '" + device + "'");
    }
    return claims;
  }

  private Device open(Offer offer, DeviceOptions options) {
    Settings own = settings.with(options);
    // Opening pins memory and counts against a cgroup too, so a limit evicts idle registrations.
    DriverDevice device =
        Reclaimers.ofDevice(offer.name(), offer.isHardware())
            .create(() -> openDriver(offer, options));
    try {
      options.rejectUnknown("Device " + offer.name());
      return new OpenDevice(offer, device, own);
    } catch (RuntimeException | Error e) {
      throw closeAfter(e, "open " + offer.name(), device);
    }
  }

  private DriverDevice openDriver(Offer offer, DeviceOptions options) {
    try {
      return offer.source().driver().open(offer.name(), options, catalog);
    } catch (RuntimeException | LinkageError e) {
      throw Diagnosis.explainCreation(
          "open " + offer.name(), offer.name(), offer.isHardware(), true, e);
    }
  }

  /** Closes what a failed operation had opened, and returns what to throw. */
  private static PindownException closeAfter(
      Throwable failure, String operation, AutoCloseable opened) {
    DriverFailures.closeQuietly("close a device", opened);
    if (failure instanceof Error error && !(failure instanceof LinkageError)) {
      throw error;
    }
    return DriverFailures.wrap(operation, failure);
  }

  @Override
  public Domain adopt(MemorySegment ibvPd, DomainOptions options) {
    Objects.requireNonNull(options, "options");
    if (!ibvPd.isNative() || ibvPd.address() == 0) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot adopt %s: pass the ibv_pd* that ibv_alloc_pd returned."
              .formatted(ibvPd.isNative() ? "a null pointer" : "a heap segment"));
    }
    Offer offer = bestClaimOn(ibvPd);
    String operation = "adopt a domain of " + offer.name();
    Driver.Adoption adoption =
        DriverFailures.call(operation, () -> offer.source().driver().adopt(ibvPd, catalog));
    OpenDevice device = null;
    try {
      device = new OpenDevice(offer, adoption.device(), settings);
      return device.adopt(adoption.domain(), options);
    } catch (RuntimeException | Error e) {
      if (device == null) {
        DriverFailures.closeQuietly("give back a domain", adoption.domain());
      }
      throw closeAfter(e, operation, device == null ? adoption.device() : device);
    }
  }

  private Offer bestClaimOn(MemorySegment ibvPd) {
    List<Offer> offers = new ArrayList<>();
    PindownException failure = null;
    for (Loaded driver : catalog.loaded()) {
      try {
        DriverFailures.call(
                "adopt a domain with " + driver.name(), () -> driver.driver().claim(ibvPd, catalog))
            .ifPresent(claim -> offers.add(new Offer(driver, claim)));
      } catch (PindownException e) {
        failure = e;
      }
    }
    if (offers.isEmpty()) {
      String what = "driver that can adopt 0x%x".formatted(ibvPd.address());
      throw failure != null
          ? failure
          : survey().notFound(what + ", which must be a live struct ibv_pd*");
    }
    return offers.stream().min(Offer.BEST_FIRST).orElseThrow();
  }

  @Override
  public TablePlan plan(String driver, PageMap pages, Access access) {
    Objects.requireNonNull(pages, "pages");
    Objects.requireNonNull(access, "access");
    return plan(modelOf(driver), pages, access);
  }

  @Override
  public TablePlan plan(String driver, MemorySegment segment, Access access) {
    Objects.requireNonNull(access, "access");
    Model model = modelOf(driver);
    Requests.requireUsable("plan for", segment);
    return plan(model, Frames.ofLive(segment), access);
  }

  private static TablePlan plan(Model model, PageMap pages, Access access) {
    return DriverFailures.call("plan a table", () -> model.plan(pages, access));
  }

  private Model modelOf(String name) {
    DeviceName parsed = DeviceName.parse(name);
    DeviceOptions options = parsed.options();
    Loaded driver = catalog.named(parsed.base());
    Optional<Model> model =
        DriverFailures.call("model " + driver.name(), () -> driver.driver().model(options));
    if (model.isEmpty()) {
      String others =
          catalog.loaded().stream()
              .filter(Loaded::hasModel)
              .map(Loaded::name)
              .collect(Collectors.joining(", "));
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Driver %s has no model of its table. Drivers with one: %s."
              .formatted(driver.name(), others.isEmpty() ? "none" : others));
    }
    options.rejectUnknown("The model of " + driver.name());
    return model.get();
  }

  /** Looks for devices with the drivers that need not be named. */
  private Survey survey() {
    return new Survey(catalog, driver -> !driver.opensByNameOnly());
  }

  @Override
  public String toString() {
    return "Pindown" + catalog.loaded().stream().map(Loaded::name).toList();
  }
}
