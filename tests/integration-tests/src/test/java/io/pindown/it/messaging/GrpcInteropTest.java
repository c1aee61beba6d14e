package io.pindown.it.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import io.grpc.netty.InternalNettyChannelBuilder;
import io.grpc.netty.InternalNettyServerBuilder;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.testing.integration.AbstractInteropTest;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.netty.RdmaServerSocketChannel;
import io.pindown.netty.RdmaSocketChannel;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Result;

/** grpc-java's interop tests, which are written for JUnit 4, on the Netty transport. */
class GrpcInteropTest {
  private static Domain domain;
  private static EventLoopGroup loops;

  @TestFactory
  Stream<DynamicTest> onTcp() {
    return Arrays.stream(AbstractInteropTest.class.getMethods())
        .filter(method -> method.isAnnotationPresent(org.junit.Test.class))
        .map(Method::getName)
        .sorted()
        .map(name -> DynamicTest.dynamicTest(name, () -> run("fabric:tcp", name)));
  }

  @Test
  @Tag("guest")
  void aCallOnSoftRoce() throws Throwable {
    run("rxe0", "largeUnary");
  }

  private static void run(String deviceName, String test) throws Throwable {
    try (Device device = Pindown.load().open(deviceName)) {
      domain = device.newDomain();
      loops = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
      Result result;
      try {
        result = new JUnitCore().run(Request.method(Suite.class, test));
      } finally {
        loops.shutdownGracefully(0, 60, TimeUnit.SECONDS).sync();
      }
      if (!result.wasSuccessful()) {
        throw result.getFailures().getFirst().getException();
      }
      assertThat(result.getRunCount() - result.getAssumptionFailureCount()).isOne();
    }
  }

  /** gRPC's suite, in which only the builders' channel factories are ours. */
  public static final class Suite extends AbstractInteropTest {
    private volatile RdmaServerSocketChannel listening;

    @Override
    protected ServerBuilder<?> getServerBuilder() {
      NettyServerBuilder builder =
          NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
              .channelFactory(() -> listening = new RdmaServerSocketChannel(domain))
              .bossEventLoopGroup(loops)
              .workerEventLoopGroup(loops)
              .flowControlWindow(TEST_FLOW_CONTROL_WINDOW)
              .maxInboundMessageSize(MAX_MESSAGE_SIZE);
      // The suite checks the statistics that its own tracers gather.
      InternalNettyServerBuilder.setStatsEnabled(builder, false);
      return builder.addStreamTracerFactory(createCustomCensusTracerFactory());
    }

    @Override
    protected ManagedChannelBuilder<?> createChannelBuilder() {
      NettyChannelBuilder builder =
          NettyChannelBuilder.forAddress(listening.localAddress())
              .channelFactory(() -> new RdmaSocketChannel(domain), InetSocketAddress.class)
              .eventLoopGroup(loops)
              .usePlaintext()
              .flowControlWindow(TEST_FLOW_CONTROL_WINDOW)
              .maxInboundMessageSize(MAX_MESSAGE_SIZE);
      InternalNettyChannelBuilder.setStatsEnabled(builder, false);
      return builder.intercept(createCensusStatsClientInterceptor());
    }
  }
}
