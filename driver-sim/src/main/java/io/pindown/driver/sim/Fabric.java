package io.pindown.driver.sim;

import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The network that joins all simulated devices of this process. */
final class Fabric {
  /** Guards the queues and states of all connections. No byte moves while it is held. */
  static final Object LOCK = new Object();

  /** The connections that are not closed. */
  static final Map<EndpointAddress, SimConnection> CONNECTIONS = new ConcurrentHashMap<>();

  private static final int TAG = 0x53494d31; // SIM1
  private static final int ADDRESS_BYTES = Integer.BYTES + 2 * Long.BYTES;
  private static final long PROCESS =
      ThreadLocalRandom.current().nextLong() ^ ProcessHandle.current().pid();
  private static final AtomicLong NUMBERS = new AtomicLong();

  private Fabric() {}

  static EndpointAddress newAddress() {
    ByteBuffer payload = ByteBuffer.allocate(ADDRESS_BYTES).putInt(TAG).putLong(PROCESS);
    return EndpointAddress.ofPayload(payload.putLong(NUMBERS.incrementAndGet()).array());
  }

  @SuppressWarnings("ReferenceEquality")
  static void breakAll(SimDevice device, Reason reason, String why) {
    synchronized (LOCK) {
      List<SimConnection> own =
          CONNECTIONS.values().stream().filter(each -> each.device == device).toList();
      // First every own end, so that none of them blames its peer.
      own.forEach(each -> each.breakThisEnd(reason, why));
      own.forEach(SimConnection::breakPeers);
    }
  }

  /** Returns the connection at an address, or null if it is closed. */
  static @Nullable SimConnection find(EndpointAddress address) {
    ByteBuffer in = ByteBuffer.wrap(address.payload());
    if (in.remaining() != ADDRESS_BYTES || in.getInt() != TAG) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot connect a simulated endpoint to %s, which is not the simulator's."
              .formatted(address));
    }
    if (in.getLong() != PROCESS) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot connect to a simulated endpoint of another process. Two processes need"
              + " fabric:tcp or a kernel device, such as Soft-RoCE.");
    }
    return CONNECTIONS.get(address);
  }
}
