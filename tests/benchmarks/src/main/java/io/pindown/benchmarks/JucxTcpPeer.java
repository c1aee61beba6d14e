package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.HexFormat;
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

/** JUCX's side of {@link FabricSuite}: gets and messages, with both sides spinning. */
final class JucxTcpPeer implements TcpPeer {
  /** Whether messages are active ones, as {@link MessagingSuite} wants, or else tagged. */
  private static final boolean ACTIVE = Boolean.getBoolean("activeMessages");

  private final UcpContext context =
      new UcpContext(new UcpParams().requestTagFeature().requestAmFeature().requestRmaFeature());
  private final UcpWorker worker = context.newWorker(new UcpWorkerParams());
  private final MemorySegment blocks = Arena.global().allocate((long) IN_FLIGHT * BLOCK, 4096);
  private final UcpMemory registration = context.registerMemory(blocks.asByteBuffer());
  private final long messages = Arena.global().allocate(2 * MESSAGE).address();
  private final UcpEndpoint peer;
  private final UcpRemoteKey remoteKey;
  private final long remoteAddress;
  private int arrived;

  /** Swaps addresses and keys with the other side. */
  private JucxTcpPeer(Socket socket) throws Exception {
    String ours =
        String.join(
            " ",
            hex(worker.getAddress()),
            hex(registration.getRemoteKeyBuffer()),
            Long.toString(blocks.address()));
    new DataOutputStream(socket.getOutputStream()).writeUTF(ours);
    String[] theirs = new DataInputStream(socket.getInputStream()).readUTF().split(" ", -1);
    peer = worker.newEndpoint(new UcpEndpointParams().setUcpAddress(buffer(theirs[0])));
    remoteKey = peer.unpackRemoteKey(buffer(theirs[1]));
    remoteAddress = Long.parseLong(theirs[2]);
    worker.setAmRecvHandler(
        0,
        (_, _, _, _) -> {
          arrived++;
          return UcsConstants.STATUS.UCS_OK;
        });
  }

  public static void main(String[] arguments) throws Exception {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    if (arguments.length > 0) {
      try (Socket socket = new Socket(loopback, Integer.parseInt(arguments[0]))) {
        new JucxTcpPeer(socket).obey();
      }
      return;
    }
    try (ServerSocket listener = new ServerSocket(0, 1, loopback)) {
      System.out.println(listener.getLocalPort());
      new JucxTcpPeer(listener.accept()).serve();
    }
  }

  /** Runs until the process is killed. */
  private void serve() throws Exception {
    blocks.fill((byte) 1);
    TcpPeer.pinThread(0);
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
  public void reads(int count, int length, int inFlight) throws Exception {
    UcpRequest[] requests = new UcpRequest[inFlight];
    for (int i = 0; i < count + inFlight; i++) {
      int slot = i % inFlight;
      if (i >= inFlight) {
        worker.progressRequest(requests[slot]);
      }
      if (i < count) {
        long offset = (long) slot * BLOCK;
        requests[slot] =
            peer.getNonBlocking(
                remoteAddress + offset, remoteKey, blocks.address() + offset, length, null);
      }
    }
    if (blocks.get(JAVA_BYTE, length - 1) != 1) {
      throw new IllegalStateException("The server's bytes did not arrive.");
    }
  }

  @Override
  public void roundTrips(int count) throws Exception {
    for (int i = 0; i < count; i++) {
      if (ACTIVE) {
        sendActive();
        awaitActive();
        continue;
      }
      UcpRequest reply = worker.recvTaggedNonBlocking(messages, MESSAGE, 0, 0, null);
      worker.progressRequest(peer.sendTaggedNonBlocking(messages + MESSAGE, MESSAGE, 0, null));
      worker.progressRequest(reply);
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

  private static String hex(ByteBuffer buffer) {
    return HexFormat.of().formatHex(MemorySegment.ofBuffer(buffer).toArray(JAVA_BYTE));
  }

  private static ByteBuffer buffer(String hex) {
    return Arena.global().allocateFrom(JAVA_BYTE, HexFormat.of().parseHex(hex)).asByteBuffer();
  }
}
