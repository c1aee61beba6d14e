package io.pindown.netty;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.local.LocalIoHandler;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.pindown.Domain;
import io.pindown.Pindown;
import java.lang.reflect.Method;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Gives Netty's tests a device and event loops, and skips those that do not apply.
 *
 * <p>The loops last for the whole suite. Some tests share an executor that may still be taking a
 * pipeline apart after the test, and it dies if the pipeline's loop rejects the next step.
 */
final class SuiteBootstraps
    implements BeforeAllCallback, AfterEachCallback, AfterAllCallback, ExecutionCondition {
  private static final Map<String, String> NOT_APPLICABLE =
      Map.of(
          "readMustBePendingUntilChannelIsActive", "its server is an NIO channel",
          "testAddresses", "a client cannot choose its local address");

  /** The suite logs each run at length. A logger keeps its level only while it is referred to. */
  private static final Logger NETTY_LOG = Logger.getLogger("io.netty");

  private static final Logger SUITE_LOG = Logger.getLogger(NettySuiteTest.class.getPackageName());

  static {
    NETTY_LOG.setLevel(Level.SEVERE);
    SUITE_LOG.setLevel(Level.SEVERE);
  }

  private static final Set<Integer> BOUND_PORTS = ConcurrentHashMap.newKeySet();
  private static volatile Domain domain;
  private static volatile EventLoopGroup loops;

  @Override
  public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
    return context
        .getTestMethod()
        .map(Method::getName)
        .map(NOT_APPLICABLE::get)
        .map(ConditionEvaluationResult::disabled)
        .orElse(ConditionEvaluationResult.enabled(null));
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    if (context.getRequiredTestClass() == NettySuiteTest.class) {
      domain = Pindown.load().open("fabric:tcp").newDomain();
      // Not NIO's loops, on which some of the tests skip themselves.
      loops = new MultiThreadIoEventLoopGroup(3, LocalIoHandler.newFactory());
    }
  }

  @Override
  public void afterEach(ExtensionContext context) {
    BOUND_PORTS.clear();
  }

  @Override
  public void afterAll(ExtensionContext context) throws InterruptedException {
    if (context.getRequiredTestClass() == NettySuiteTest.class) {
      loops.shutdownGracefully(0, 60, TimeUnit.SECONDS).sync();
      domain.device().close();
    }
  }

  static Domain domain() {
    return domain;
  }

  static ServerBootstrap server() {
    return new ServerBootstrap()
        .group(loops)
        .channelFactory(() -> onLoopback(new RdmaServerSocketChannel(domain)));
  }

  static Bootstrap client() {
    return new Bootstrap()
        .group(loops)
        .channelFactory(() -> onLoopback(new RdmaSocketChannel(domain)));
  }

  static List<BootstrapFactory<Bootstrap>> clients() {
    return List.of(SuiteBootstraps::client);
  }

  static List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> pairs() {
    return List.of(
        new BootstrapComboFactory<>() {
          @Override
          public ServerBootstrap newServerInstance() {
            return server();
          }

          @Override
          public Bootstrap newClientInstance() {
            return client();
          }
        });
  }

  /** Makes servers listen on loopback only, and lets clients dial nothing but those servers. */
  private static <T extends Channel> T onLoopback(T channel) {
    channel
        .pipeline()
        .addFirst(
            new ChannelOutboundHandlerAdapter() {
              @Override
              public void bind(ChannelHandlerContext ctx, SocketAddress at, ChannelPromise done) {
                if (channel instanceof RdmaSocketChannel) {
                  var _ = ctx.bind(at, done);
                  return;
                }
                InetAddress loopback = InetAddress.getLoopbackAddress();
                ctx.bind(new InetSocketAddress(loopback, ((InetSocketAddress) at).getPort()))
                    .addListener(bound -> {
                      if (bound.isSuccess()) {
                        BOUND_PORTS.add(((InetSocketAddress) channel.localAddress()).getPort());
                        done.setSuccess();
                      } else {
                        done.setFailure(bound.cause());
                      }
                    });
              }

              @Override
              public void connect(
                  ChannelHandlerContext ctx,
                  SocketAddress to,
                  SocketAddress from,
                  ChannelPromise done) {
                InetSocketAddress server = (InetSocketAddress) to;
                if (server.getAddress().isLoopbackAddress()
                    && BOUND_PORTS.contains(server.getPort())) {
                  var _ = ctx.connect(to, from, done);
                } else {
                  done.setFailure(new ConnectException("The test has no server at " + to));
                }
              }
            });
    return channel;
  }
}
