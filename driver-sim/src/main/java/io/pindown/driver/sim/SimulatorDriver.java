package io.pindown.driver.sim;

import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.HostMemory;
import io.pindown.spi.model.Model;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The simulator: {@code sim}, an ideal adapter, and {@code sim:DRIVER} for each driver with a
 * model. It is found like any driver. A test builds its own to script memory or inject faults.
 * Immutable.
 */
public final class SimulatorDriver implements Driver {
  private static final String NAME = "sim";
  private static final String PREFIX = NAME + ":";

  private enum Pinning {
    AUTO,
    KERNEL,
    NONE
  }

  private final Optional<ScriptedMemory> memory;
  private final Optional<Faults> faults;

  /** Creates a simulator on the process's own memory, with no faults. */
  public SimulatorDriver() {
    this(Optional.empty(), Optional.empty());
  }

  private SimulatorDriver(Optional<ScriptedMemory> memory, Optional<Faults> faults) {
    this.memory = memory;
    this.faults = faults;
  }

  /** Returns a simulator whose devices pin this memory. */
  public SimulatorDriver withMemory(ScriptedMemory memory) {
    return new SimulatorDriver(Optional.of(memory), faults);
  }

  /** Returns a simulator whose devices call this hook. */
  public SimulatorDriver withFaults(Faults faults) {
    return new SimulatorDriver(memory, Optional.of(faults));
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String description() {
    return "Simulated adapters, whose keys work only inside this process";
  }

  @Override
  public Discovery discover(DriverContext context) {
    List<Claim> claims = new ArrayList<>();
    claims.add(new Claim(NAME, "Simulated ideal adapter", Claim.Rank.SIMULATED));
    for (Driver driver : context.drivers()) {
      try {
        if (driver.model(DeviceOptions.parse("")).isPresent()) {
          claims.add(new Claim(PREFIX + driver.name(), title(driver), Claim.Rank.SIMULATED));
        }
      } catch (RuntimeException | LinkageError e) {
        // One broken model must not hide the other devices.
        System.getLogger(SimulatorDriver.class.getName())
            .log(System.Logger.Level.DEBUG, "The model of " + driver.name() + " is broken", e);
      }
    }
    return Discovery.of(claims);
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    Hardware hardware =
        device.equals(NAME) ? Hardware.ideal(options) : modelled(device, options, context);
    FaultPlan plan = new FaultPlan(options, faults);
    DeviceControl control =
        options.text("control").map(DeviceControl.NAMED::find).orElseGet(DeviceControl::new);
    Optional<ScriptedMemory> scripted =
        options.text("memory").map(ScriptedMemory.NAMED::find).or(() -> memory);
    Memory pins = memory(options.choice("pinning", Pinning.AUTO), scripted);
    return new SimDevice(hardware, pins, scripted.map(HostMemory.class::cast), plan, control);
  }

  private static Hardware modelled(String device, DeviceOptions options, DriverContext context) {
    for (Driver driver : context.drivers()) {
      Optional<Model> model =
          device.equals(PREFIX + driver.name()) ? driver.model(options) : Optional.empty();
      if (model.isPresent()) {
        return Hardware.of(title(driver), model.get(), options);
      }
    }
    throw new PindownException(
        Reason.NOT_FOUND,
        "The simulator has no device '%s': it has sim, and sim:DRIVER for a driver with a model."
            .formatted(device));
  }

  private static String title(Driver driver) {
    return "Simulated " + driver.description();
  }

  private static Memory memory(Pinning pinning, Optional<ScriptedMemory> scripted) {

    if (scripted.isPresent()) {
      if (pinning != Pinning.AUTO) {
        throw new PindownException(
            Reason.INVALID_ARGUMENT, "A device on scripted memory takes no 'pinning' option.");
      }
      return scripted.get().kernel;
    }
    if (pinning == Pinning.NONE) {
      return new Memory(Capabilities.Pinning.NONE, "no pins, as asked");
    }
    return KernelMemory.openOr(because -> {
      if (pinning == Pinning.KERNEL) {
        throw new PindownException(
            Reason.UNAVAILABLE,
            "The simulator cannot pin memory, because %s. The option pinning=none needs no pins."
                .formatted(because));
      }
      return new Memory(Capabilities.Pinning.NONE, "no pins, because " + because);
    });
  }
}
