package io.pindown.spark;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.client.TransportClientBootstrap;
import org.apache.spark.network.client.TransportClientFactory;
import org.apache.spark.network.crypto.AuthClientBootstrap;
import org.apache.spark.network.crypto.AuthServerBootstrap;
import org.apache.spark.network.netty.SparkTransportConf;
import org.apache.spark.network.server.RpcHandler;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.server.TransportServerBootstrap;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.util.Utils;
import scala.Option;
import scala.Tuple2;

/**
 * RPC between executors, on Spark's transport and under the application's secret, encryption and
 * TLS settings. Endpoint addresses and keys travel only here. It needs a port of its own, because
 * an executor's RPC environment does not listen.
 */
final class ControlChannel implements AutoCloseable {
  /** The event loops only pass small messages on, so one for each direction is enough. */
  private static final int THREADS = 1;

  /** Spark keeps a timeout as an {@code int} of milliseconds. */
  private static final long MAX_TIMEOUT_SECONDS = 1_000_000;

  /**
   * Who this executor is, and how its application's connections are secured.
   *
   * @param host the name by which other executors reach this one
   * @param bindAddress the address to listen on, which differs behind address translation
   */
  record Config(
      String appId,
      String executorId,
      String host,
      String bindAddress,
      TransportConf transport,
      SecurityManager security) {}

  private final Config config;
  private final TransportContext context;
  private final TransportServer server;
  private final TransportClientFactory clients;

  ControlChannel(Config config, Settings settings, RpcHandler handler) {
    this.config = config;

    context = new TransportContext(config.transport(), handler);
    boolean authenticate = config.security().isAuthenticationEnabled();
    List<TransportServerBootstrap> accepting =
        authenticate
            ? List.of(new AuthServerBootstrap(config.transport(), config.security()))
            : List.of();
    List<TransportClientBootstrap> connecting =
        authenticate
            ? List.of(
                new AuthClientBootstrap(config.transport(), config.appId(), config.security()))
            : List.of();
    server =
        Utils.<TransportServer>startServiceOnPort(
                settings.port(),
                port -> {
                  TransportServer bound =
                      context.createServer(config.bindAddress(), (Integer) port, accepting);
                  return new Tuple2<>(bound, bound.getPort());
                },
                settings.portRetries(),
                "Pindown shuffle")
            ._1();
    clients = context.createClientFactory(connecting);
  }

  /** Returns the application's network settings, with timeouts that follow ours. */
  static TransportConf transportConf(SparkConf conf, Settings settings, SecurityManager security) {
    long seconds = Math.min(Math.ceilDiv(settings.timeout().toMillis(), 1000), MAX_TIMEOUT_SECONDS);
    SparkConf own =
        conf.clone()
            .setIfMissing("spark.pindown.io.connectionCreationTimeout", seconds + "s")
            // Later than ours, which names the cause better.
            .setIfMissing("spark.pindown.io.connectionTimeout", 2 * seconds + "s");
    return SparkTransportConf.fromSparkConf(
        own, "pindown", THREADS, Option.empty(), Option.apply(security.getRpcSSLOptions()));
  }

  InetSocketAddress address() {
    return InetSocketAddress.createUnresolved(config.host(), server.getPort());
  }

  String appId() {
    return config.appId();
  }

  /** Opens and authenticates a new connection, which the caller closes. */
  TransportClient connect(InetSocketAddress peer) throws IOException, InterruptedException {
    return clients.createUnmanagedClient(peer.getHostString(), peer.getPort());
  }

  @Override
  public void close() {
    server.close();
    clients.close();
    context.close();
  }
}
