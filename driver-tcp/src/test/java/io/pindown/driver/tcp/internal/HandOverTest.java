package io.pindown.driver.tcp.internal;

import static org.assertj.core.api.Assertions.assertThatNoException;

import io.pindown.ConnectOptions;
import io.pindown.EndpointOptions;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.connect.Connector;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.Outgoing;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The moment in which a socket passes from its handshake to a queue. */
class HandOverTest {
  private record End(DriverConnection connection) implements LocalEnd {
    @Override
    public void prepare(Consumer<DriverConnection> step) {
      step.accept(connection);
    }

    @Override
    public void connect(Consumer<DriverConnection> step) {
      step.accept(connection);
    }

    @Override
    public void probe(long deadline) {}
  }

  /** The core answers an exception of a queue by breaking all of its connections. */
  @ParameterizedTest
  @EnumSource
  void aHandshakeThatIsGivenUpTooLateDoesNotFailTheQueue(Handshake handshake) throws Exception {
    TcpDevice device = new TcpDevice(DeviceOptions.parse(""));
    DriverQueue queue = device.newDomain().newQueue(new QueueRequest(0, 2, () -> {}));
    End near = new End(queue.newConnection(0, EndpointOptions.defaults()));
    End far = new End(queue.newConnection(1, EndpointOptions.defaults()));
    Connector connector = device.connector(handshake).orElseThrow();
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
    try (DriverListener listener = connector.listen(anyPort, ListenOptions.defaults())) {
      Outgoing outgoing = connector.dial(listener.address(), ConnectOptions.defaults());
      var dialled = new FutureTask<>(() -> outgoing.connect(near, deadline));
      Thread.ofPlatform().start(dialled);
      Incoming incoming = listener.next();
      incoming.awaitRequest(deadline);
      incoming.accept(far, new byte[0], deadline);
      dialled.get();
      queue.flush();

      incoming.close();
      outgoing.close();

      assertThatNoException().isThrownBy(queue::arm);
    } finally {
      near.connection.close();
      far.connection.close();
      queue.close();
      device.close();
    }
  }
}
