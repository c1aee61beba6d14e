package io.pindown.spark;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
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
import scala.Function1;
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

  final Launch launch;
  final TransportConf transport;
  private final TransportContext context;
  private final TransportServer server;
  private final TransportClientFactory clients;

  ControlChannel(Launch launch, Settings settings, RpcHandler handler) {
    this.launch = launch;
    SecurityManager security = launch.security();
    long seconds = Math.min(Math.ceilDiv(settings.timeout().toMillis(), 1000), MAX_TIMEOUT_SECONDS);
    SparkConf conf = launch.conf().clone();
    conf.setIfMissing("spark.pindown.io.connectionCreationTimeout", seconds + "s");
    // Later than our own timeout, which names the cause better.
    conf.setIfMissing("spark.pindown.io.connectionTimeout", 2 * seconds + "s");
    var tls = Option.apply(security.getRpcSSLOptions());
    transport = SparkTransportConf.fromSparkConf(conf, "pindown", THREADS, Option.empty(), tls);
    context = new TransportContext(transport, handler);

    List<TransportServerBootstrap> accepting = new ArrayList<>();
    List<TransportClientBootstrap> connecting = new ArrayList<>();
    if (security.isAuthenticationEnabled()) {
      accepting.add(new AuthServerBootstrap(transport, security));
      connecting.add(new AuthClientBootstrap(transport, conf.getAppId(), security));
    }
    Function1<Object, Tuple2<TransportServer, Object>> bind =
        port -> {
          var bound = context.createServer(launch.bindAddress(), (Integer) port, accepting);
          return new Tuple2<>(bound, bound.getPort());
        };
    int retries = conf.getInt("spark.port.maxRetries", 16);
    server = Utils.startServiceOnPort(settings.port(), bind, retries, "Pindown shuffle")._1();
    clients = context.createClientFactory(connecting);
  }

  int port() {
    return server.getPort();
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
