package io.pindown.cli.internal.verify;

import static org.mockito.AdditionalAnswers.delegatesTo;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.doNothing;
import static org.mockito.Mockito.mock;

import io.pindown.PindownException;
import io.pindown.spi.Claim;
import io.pindown.spi.Completion;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverEndpoint;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.WorkRequest;
import java.util.List;

/** The simulator with one fault, of which it reports nothing. */
record FaultyDriver(Fault fault) implements Driver {
  enum Fault {
    DROPS_THE_LAST_BYTE(-1),
    OVERRUNS(1),
    KEEPS_KEYS(0);

    private final int extraBytes;

    Fault(int extraBytes) {
      this.extraBytes = extraBytes;
    }
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return "faulty";
  }

  @Override
  public String description() {
    return fault.name();
  }

  @Override
  public Discovery discover(DriverContext context) {
    return Discovery.of(List.of(new Claim("faulty0", description(), Claim.Rank.SIMULATED)));
  }

  @Override
  public DriverDevice open(String name, DeviceOptions options, DriverContext context) {
    Driver sim =
        context.drivers().stream()
            .filter(each -> each.name().equals("sim"))
            .findAny()
            .orElseThrow();
    DriverDevice real = sim.open("sim", DeviceOptions.parse("pinning=none"), context);
    DriverDevice device = mock(DriverDevice.class, delegatesTo(real));
    // The faults are in the endpoints, which the core uses only if there are no queues.
    doAnswer(_ -> false).when(device).hasQueues();
    doAnswer(_ -> domain(real.newDomain())).when(device).newDomain();
    return device;
  }

  private DriverDomain domain(DriverDomain real) {
    DriverDomain domain = mock(DriverDomain.class, delegatesTo(real));
    doAnswer(call -> region(real, call.getArgument(0))).when(domain).register(any());
    doAnswer(call -> endpoint(real.newEndpoint(call.getArgument(0))))
        .when(domain)
        .newEndpoint(any());
    return domain;
  }

  private DriverRegion region(DriverDomain domain, RegionRequest asked) {
    RegionRequest wider =
        new RegionRequest(asked.address(), asked.length() + 1, asked.access(), asked.options());
    DriverRegion region = mock(DriverRegion.class, delegatesTo(domain.register(wider)));
    if (fault == Fault.KEEPS_KEYS) {
      doNothing().when(region).deregister();
    }
    return region;
  }

  private DriverEndpoint endpoint(DriverEndpoint real) {
    DriverEndpoint endpoint = mock(DriverEndpoint.class, delegatesTo(real));
    doAnswer(
            call -> {
              WorkRequest asked = call.getArgument(0);
              real.post(altered(asked), new Claiming(asked.length(), call.getArgument(1)));
              return null;
            })
        .when(endpoint)
        .post(any(), any());
    return endpoint;
  }

  private WorkRequest altered(WorkRequest asked) {
    return new WorkRequest(
        asked.operation(),
        asked.localAddress(),
        asked.length() + fault.extraBytes,
        asked.localKey(),
        asked.remoteAddress(),
        asked.remoteKey());
  }

  /** Claims that the bytes which were asked for were moved. */
  private record Claiming(long bytes, Completion completion) implements Completion {
    @Override
    public void succeeded(long moved) {
      completion.succeeded(bytes);
    }

    @Override
    public void failed(PindownException failure) {
      completion.failed(failure);
    }
  }
}
