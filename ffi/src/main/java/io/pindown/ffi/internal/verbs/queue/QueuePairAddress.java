package io.pindown.ffi.internal.verbs.queue;

import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.verbs.device.Gid;
import io.pindown.ffi.internal.verbs.queue.Probe.Range;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/**
 * What one queue pair must know of the other. docs/operator/adapters.md gives the byte form, for
 * peers that are not written in Java.
 *
 * @param gid the port's global address
 * @param lid the port's local address, on InfiniBand; on iWARP, the port on which the queue pair
 *     listens
 * @param needsGlobalRoute whether packets to it need a global route header
 * @param mtu the port's {@code ibv_mtu}
 * @param reads how many reads it serves at once
 * @param number the queue pair's number
 * @param firstPacket the sequence number of the first packet that it sends
 * @param maxMessage the length of the largest message that it takes
 * @param mailbox the start of its {@link Mailbox}; only version 2 of the byte form has one
 */
record QueuePairAddress(
    Gid gid,
    int lid,
    boolean needsGlobalRoute,
    int mtu,
    int reads,
    int number,
    int firstPacket,
    long maxMessage,
    Optional<Range> mailbox) {
  private static final int BYTES = 36;
  private static final int BYTES_OF_VERSION_2 = 48;
  private static final byte TAG = 'V';

  /** The kinds of GID, by their number in the byte form. */
  private static final List<Gid.Type> GID_TYPES =
      List.of(
          Gid.Type.INFINIBAND, Gid.Type.ROCE_V1, Gid.Type.ROCE_V2, Gid.Type.ROCE, Gid.Type.IWARP);

  static QueuePairAddress decode(EndpointAddress address) {
    ByteBuffer in = ByteBuffer.wrap(address.payload());
    int version = in.remaining() == BYTES ? 1 : in.remaining() == BYTES_OF_VERSION_2 ? 2 : 0;
    if (version == 0 || in.get() != TAG || in.get() != version) {
      throw invalid("is not that of an endpoint on a verbs device");
    }
    int type = Byte.toUnsignedInt(in.get());
    boolean global = in.get() != 0;
    int mtu = in.get();
    int reads = Byte.toUnsignedInt(in.get());
    int lid = Short.toUnsignedInt(in.getShort());
    int number = in.getInt();
    int firstPacket = in.getInt();
    long maxMessage = Integer.toUnsignedLong(in.getInt());
    if (type >= GID_TYPES.size()
        || mtu < 1
        || mtu > 5
        || (number | firstPacket) >>> 24 != 0
        || maxMessage == 0
        || (GID_TYPES.get(type) == Gid.Type.IWARP && version == 1)) {
      throw invalid("is damaged");
    }
    return new QueuePairAddress(
        Gid.read(in, GID_TYPES.get(type)),
        lid,
        global,
        mtu,
        reads,
        number,
        firstPacket,
        maxMessage,
        version == 1 ? Optional.empty() : Optional.of(new Range(in.getLong(), 1, in.getInt())));
  }

  EndpointAddress encode() {
    ByteBuffer out = ByteBuffer.allocate(mailbox.isEmpty() ? BYTES : BYTES_OF_VERSION_2);
    out.put(TAG).put((byte) (mailbox.isEmpty() ? 1 : 2));
    out.put((byte) GID_TYPES.indexOf(gid.type())).put((byte) (needsGlobalRoute ? 1 : 0));
    out.put((byte) mtu).put((byte) reads).putShort((short) lid);
    out.putInt(number).putInt(firstPacket).putInt((int) maxMessage).put(gid.bytes());
    mailbox.ifPresent(range -> out.putLong(range.address()).putInt(range.key()));
    return EndpointAddress.ofPayload(out.array());
  }

  /** Returns what an operator can look the queue pair up by. */
  String inWords() {
    String place = lid == 0 ? "" : (gid.type() == Gid.Type.IWARP ? ", port " : ", LID ") + lid;
    return "queue pair %d at %s%s".formatted(number, gid, place);
  }

  /** Refuses a peer to which every packet would be lost. */
  void requireReachable(QueuePairAddress peer) {
    if (!gid.reaches(peer.gid)) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot connect %s to %s: the addresses are of different kinds. Choose alike on both sides with the port and gidIndex options."
              .formatted(gid, peer.gid));
    }
  }

  private static PindownException invalid(String why) {
    return new PindownException(
        Reason.INVALID_ARGUMENT, "Cannot connect: the address " + why + ".");
  }
}
