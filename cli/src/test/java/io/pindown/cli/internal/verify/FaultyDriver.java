package io.pindown.cli.internal.verify;

import static org.mockito.AdditionalAnswers.answerVoid;
import static org.mockito.AdditionalAnswers.delegatesTo;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.doNothing;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.mock;

import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Work;
import java.util.List;

/** The simulator with one fault, of which it reports nothing. */
record FaultyDriver(Fault fault) implements Driver {
  enum Fault {
    DROPS_THE_LAST_BYTE(-1),
    OVERRUNS(1),
    /** Like the others, it also registers one byte too many. */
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
    doAnswer(_ -> domain(real.newDomain())).when(device).newDomain();
    return device;
  }

  private DriverDomain domain(DriverDomain real) {
    DriverDomain domain = mock(DriverDomain.class, delegatesTo(real));
    doAnswer(call -> region(real, call.getArgument(0))).when(domain).register(any());
    doAnswer(call -> queue(real.newQueue(call.getArgument(0)))).when(domain).newQueue(any());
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

  private DriverQueue queue(DriverQueue real) {
    DriverQueue queue = mock(DriverQueue.class, delegatesTo(real));
    doAnswer(call -> connection(real.newConnection(call.getArgument(0), call.getArgument(1))))
        .when(queue)
        .newConnection(anyInt(), any());
    return queue;
  }

  private DriverConnection connection(DriverConnection real) {
    DriverConnection connection = mock(DriverConnection.class, delegatesTo(real));
    doAnswer(answerVoid((Work work) -> real.post(altered(work)))).when(connection).post(any());
    return connection;
  }

  private Work altered(Work asked) {
    Work work = mock(Work.class, delegatesTo(asked));
    if (asked.buffers() == 1) {
      doReturn(asked.length() + fault.extraBytes).when(work).length();
      doReturn(asked.length() + fault.extraBytes).when(work).length(0);
    }
    return work;
  }
}
