package io.pindown.it.connect;

import static io.pindown.it.connect.OnDevice.WAIT;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Random;

/**
 * Either side of rdma-core's {@code rping}. In each round the client names a buffer with a string,
 * which the server reads, and then another, to which the server writes the string back. The server
 * answers each with a message.
 */
final class Rping implements AutoCloseable {
  /** The length of the string with its last zero; near the most that rping takes. */
  static final int LENGTH = 65_000;

  /** An address in 8 bytes, a key in 4 and a length in 4. */
  private static final int MESSAGE = 16;

  private final Domain domain;
  private final Endpoint endpoint;
  private final Region inbox;
  private final Region outbox;

  /** Always posted before the peer may send, since a standard peer does not wait for it. */
  private Transfer next;

  Rping(Domain domain) {
    this.domain = domain;
    endpoint = domain.newEndpoint();
    inbox = OnDevice.region(domain, MESSAGE);
    outbox = OnDevice.region(domain, MESSAGE);
    next = endpoint.receive(inbox);
  }

  Listener listen(InetSocketAddress address) {
    return domain.listen(
        address,
        ListenOptions.defaults()
            .withHandshake(Handshake.RDMA_CM)
            .withHandshakeTimeout(WAIT)
            .withAdmission(_ -> Admission.accept().on(endpoint)));
  }

  void serve(Listener listener, int rounds) {
    listener.accept(WAIT);
    Region text = OnDevice.region(domain, LENGTH);
    for (int round = 0; round < rounds; round++) {
      endpoint.read(receive(), text).await(WAIT);
      assertThat(text.segment().getString(0)).startsWith("rdma-ping-" + round).hasSize(LENGTH - 1);
      endpoint.send(outbox).await(WAIT);
      endpoint.write(text, receive()).await(WAIT);
      endpoint.send(outbox).await(WAIT);
    }
    OnDevice.await(endpoint.closed());
  }

  void ping(InetSocketAddress server, int rounds) {
    endpoint.connect(server, WAIT, ConnectOptions.defaults().withHandshake(Handshake.RDMA_CM));
    Region source = OnDevice.region(domain, LENGTH);
    Region sink = OnDevice.region(domain, LENGTH);
    Random random = new Random(1);
    for (int round = 0; round < rounds; round++) {
      for (int index = 0; index < LENGTH - 1; index++) {
        source.segment().set(JAVA_BYTE, index, (byte) random.nextInt('A', 'z'));
      }
      offer(source.remote());
      offer(sink.remote());
      assertThat(sink.segment().mismatch(source.segment())).isEqualTo(-1);
    }
  }

  private void offer(RemoteRegion buffer) {
    outbox
        .segment()
        .asByteBuffer()
        .putLong(buffer.address())
        .putInt((int) buffer.key())
        .putInt(LENGTH);
    endpoint.send(outbox).await(WAIT);
    awaitMessage();
  }

  private RemoteRegion receive() {
    ByteBuffer message = awaitMessage();
    long address = message.getLong();
    long key = Integer.toUnsignedLong(message.getInt());
    return new RemoteRegion(address, message.getInt(), key);
  }

  private ByteBuffer awaitMessage() {
    assertThat(next.await(WAIT)).isEqualTo(MESSAGE);
    ByteBuffer message = ByteBuffer.wrap(inbox.segment().toArray(JAVA_BYTE));
    next = endpoint.receive(inbox);
    return message;
  }

  @Override
  public void close() {
    endpoint.close();
  }
}
