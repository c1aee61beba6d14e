package io.pindown.spark;

import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.spark.Protocol.Connect;
import io.pindown.spark.Protocol.Message;
import java.io.IOException;
import org.apache.spark.SparkConf;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.server.NoOpRpcHandler;

/** Speaks to the owner one message at a time, to stop where a real reader would go on. */
final class BareReader implements AutoCloseable {
  final TransportClient client;
  private final ControlChannel channel;
  private final Device device = Pindown.load().open(TwoNodes.SIM);

  BareReader(TwoNodes nodes, String... settings) throws IOException, InterruptedException {
    SparkConf conf = TwoNodes.conf(settings);
    channel =
        new ControlChannel(
            TwoNodes.launch("bare", conf), Settings.from(conf, 1), new NoOpRpcHandler());
    client = channel.connect(nodes.addresses.get(TwoNodes.OWNER));
  }

  Message connect() {
    return ask(
        new Connect(
            channel.launch.identityOf(TwoNodes.OWNER), device.newDomain().newEndpoint().address()));
  }

  Message ask(Message request) {
    return Protocol.decode(
        client.sendRpcSync(Protocol.encode(request), Eventually.PATIENCE.toMillis()));
  }

  @Override
  public void close() {
    channel.close();
    device.close();
  }
}
