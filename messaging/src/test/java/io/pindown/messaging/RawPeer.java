package io.pindown.messaging;

import static io.pindown.messaging.OnEachDevice.LONG;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;

/** A client that speaks the protocol by hand, as badly as a test wants. */
final class RawPeer implements AutoCloseable {
  final Endpoint endpoint;
  private final RegionPool pool;

  RawPeer(Domain domain, InetSocketAddress server) {
    endpoint = domain.connect(server, LONG);
    pool = domain.newPool(Access.LOCAL_WRITE);
  }

  void send(Frame frame) {
    MemorySegment bytes = MemorySegment.ofArray(new byte[Frame.MAX_BYTES]);
    send(bytes.asSlice(0, frame.writeTo(bytes)));
  }

  void send(MemorySegment bytes) {
    try (Region buffer = pool.allocate(bytes.byteSize())) {
      buffer.segment().copyFrom(bytes);
      endpoint.send(buffer).await(LONG);
    }
  }

  Frame receive() {
    try (Region buffer = pool.allocate(Frame.MAX_BYTES)) {
      return Frame.parse(buffer.segment().asSlice(0, endpoint.receive(buffer).await(LONG)));
    }
  }

  void awaitEnd() {
    endpoint.closed().toCompletableFuture().join();
  }

  @Override
  public void close() {
    endpoint.close();
    pool.close();
  }
}
