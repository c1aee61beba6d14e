package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.DataInputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpMemory;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucp.UcpRemoteKey;
import org.openucx.jucx.ucp.UcpRequest;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;
import org.openucx.jucx.ucs.UcsConstants;

/** JUCX's gets and messages, with both sides spinning. */
@SuppressWarnings("NullAway.Init")
final class JucxTcpPeer extends TcpPeer {
  /** Whether messages are active ones, or else tagged. */
  private static final boolean ACTIVE = Boolean.getBoolean("active");

  private final UcpContext context =
      new UcpContext(new UcpParams().requestTagFeature().requestAmFeature().requestRmaFeature());
  private final UcpWorker worker = context.newWorker(new UcpWorkerParams());
  private final MemorySegment blocks = Arena.global().allocate(IN_FLIGHT * BLOCK, 4096);
  private final UcpMemory registration = context.registerMemory(blocks.asByteBuffer());
  private final long messages = Arena.global().allocate(2 * MESSAGE).address();
  private UcpEndpoint peer;
  private UcpRemoteKey remoteKey;
  private long remoteAddress;
  private int arrived;

  @Override
  void open() throws IOException {
    SocketChannel socket = socket();
    peer =
        worker.newEndpoint(
            new UcpEndpointParams().setUcpAddress(swap(socket, worker.getAddress())));
    remoteKey = peer.unpackRemoteKey(swap(socket, registration.getRemoteKeyBuffer()));
    remoteAddress = swap(socket, ByteBuffer.allocate(8).putLong(0, blocks.address())).getLong();
    worker.setAmRecvHandler(
        0,
        (_, _, _, _) -> {
          arrived++;
          return UcsConstants.STATUS.UCS_OK;
        });
  }

  /** Sends bytes to the other side, and returns those that it sent. */
  private static ByteBuffer swap(SocketChannel socket, ByteBuffer ours) throws IOException {
    socket.write(new ByteBuffer[] {ByteBuffer.allocate(4).putInt(0, ours.remaining()), ours});
    var in = new DataInputStream(socket.socket().getInputStream());
    return Arena.global().allocateFrom(JAVA_BYTE, in.readNBytes(in.readInt())).asByteBuffer();
  }

  @Override
  void serve() throws Exception {
    blocks.fill((byte) 1);
    while (ACTIVE) {
      awaitActive();
      sendActive();
    }
    while (true) {
      worker.progressRequest(worker.recvTaggedNonBlocking(messages, MESSAGE, 0, 0, null));
      worker.progressRequest(peer.sendTaggedNonBlocking(messages + MESSAGE, MESSAGE, 0, null));
    }
  }

  @Override
  void reads(int count, int length, int inFlight) throws Exception {
    UcpRequest[] requests = new UcpRequest[inFlight];
    for (int i = 0; i < count + inFlight; i++) {
      int slot = i % inFlight;
      if (i >= inFlight) {
        worker.progressRequest(requests[slot]);
      }
      if (i < count) {
        long from = remoteAddress + (long) slot * BLOCK;
        long to = blocks.address() + (long) slot * BLOCK;
        requests[slot] = peer.getNonBlocking(from, remoteKey, to, length, null);
      }
    }
    Bench.require(blocks.get(JAVA_BYTE, length - 1) == 1, "the bytes");
  }

  @Override
  void roundTrips(int count) throws Exception {
    for (int i = 0; i < count; i++) {
      if (ACTIVE) {
        sendActive();
        awaitActive();
      } else {
        UcpRequest reply = worker.recvTaggedNonBlocking(messages, MESSAGE, 0, 0, null);
        worker.progressRequest(peer.sendTaggedNonBlocking(messages + MESSAGE, MESSAGE, 0, null));
        worker.progressRequest(reply);
      }
    }
  }

  private void sendActive() throws Exception {
    worker.progressRequest(peer.sendAmNonBlocking(0, 0, 0, messages, MESSAGE, 0, null));
  }

  private void awaitActive() throws Exception {
    while (arrived == 0) {
      worker.progress();
    }
    arrived--;
  }
}
