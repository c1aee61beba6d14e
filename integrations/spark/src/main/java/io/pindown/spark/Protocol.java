package io.pindown.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.pindown.EndpointAddress;
import io.pindown.RemoteRegion;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.apache.spark.network.protocol.Encoders.ByteArrays;
import org.apache.spark.network.protocol.Encoders.Strings;

/**
 * The messages between a reader and an owner. Each is a tag byte and then its fields. All executors
 * of an application run the same jar, so there is no version.
 */
final class Protocol {
  /** The most blocks in one request, and the most pieces in one answer. */
  static final int MAX_ENTRIES = 1024;

  private static final int CONNECT = 1;
  private static final int LOCATE = 2;
  private static final int LOCATED = 3;
  private static final int RELEASE = 4;
  private static final int REFUSED = 5;
  private static final int CORRUPT = 6;

  private Protocol() {}

  sealed interface Message {}

  /**
   * Opens a session, and is answered in kind.
   *
   * @param owner its application and executor, since another process may have taken over its port
   * @param endpoint the sender's
   */
  record Connect(String owner, EndpointAddress endpoint) implements Message {}

  /** Asks for blocks, from {@code offset} in the first. */
  record Locate(long offset, List<String> blocks) implements Message {}

  /**
   * Answers {@link Locate} for its first blocks.
   *
   * @param lengths the whole length of each block
   * @param nextOffset where the pieces stop inside the last block, or 0 if they have all of it
   * @param pieces the bytes of the blocks, end to end, which stay readable until the lease ends
   * @param checksum the CRC-32C of those bytes
   */
  record Located(
      long lease, List<Long> lengths, long nextOffset, List<RemoteRegion> pieces, long checksum)
      implements Message {}

  /** Ends a lease. It has no answer. */
  record Release(long lease) implements Message {}

  /** Answers a request that the owner cannot serve. The session goes on, and no lease began. */
  record Refused(FallbackReason reason, String detail) implements Message {}

  /** Answers {@link Locate} if one of its blocks is damaged on disk. No lease began. */
  record Corrupt(String block, String detail) implements Message {}

  static ByteBuffer encode(Message message) {
    ByteBuf out = Unpooled.buffer();
    switch (message) {
      case Connect connect -> {
        Strings.encode(out.writeByte(CONNECT), connect.owner());
        ByteArrays.encode(out, connect.endpoint().toBytes());
      }
      case Locate locate -> {
        out.writeByte(LOCATE).writeLong(locate.offset());
        writeList(out, locate.blocks(), Strings::encode);
      }
      case Located located -> {
        out.writeByte(LOCATED).writeLong(located.lease());
        writeList(out, located.lengths(), ByteBuf::writeLong);
        out.writeLong(located.nextOffset());
        writeList(out, located.pieces(), (to, piece) -> ByteArrays.encode(to, piece.toBytes()));
        out.writeLong(located.checksum());
      }
      case Release release -> out.writeByte(RELEASE).writeLong(release.lease());
      case Refused refused -> {
        Strings.encode(out.writeByte(REFUSED), refused.reason().name());
        Strings.encode(out, refused.detail());
      }
      case Corrupt corrupt -> {
        Strings.encode(out.writeByte(CORRUPT), corrupt.block());
        Strings.encode(out, corrupt.detail());
      }
    }
    return out.nioBuffer();
  }

  /** Throws a runtime exception if the bytes are no message. */
  static Message decode(ByteBuffer bytes) {
    ByteBuf in = Unpooled.wrappedBuffer(bytes);
    int tag = in.readUnsignedByte();
    return switch (tag) {
      case CONNECT ->
          new Connect(Strings.decode(in), EndpointAddress.fromBytes(ByteArrays.decode(in)));
      case LOCATE -> new Locate(in.readLong(), readList(in, Strings::decode));
      case LOCATED ->
          new Located(
              in.readLong(),
              readList(in, ByteBuf::readLong),
              in.readLong(),
              readList(in, from -> RemoteRegion.fromBytes(ByteArrays.decode(from))),
              in.readLong());
      case RELEASE -> new Release(in.readLong());
      case REFUSED -> new Refused(FallbackReason.valueOf(Strings.decode(in)), Strings.decode(in));
      case CORRUPT -> new Corrupt(Strings.decode(in), Strings.decode(in));
      default ->
          throw new IllegalArgumentException("This is no message of Pindown's shuffle: tag " + tag);
    };
  }

  private static <T> void writeList(ByteBuf out, List<T> list, BiConsumer<ByteBuf, T> writer) {
    out.writeShort(list.size());
    list.forEach(element -> writer.accept(out, element));
  }

  private static <T> List<T> readList(ByteBuf in, Function<ByteBuf, T> reader) {
    int size = in.readUnsignedShort();
    if (size > MAX_ENTRIES) {
      throw new IllegalArgumentException(
          "A list has at most %d entries, not %d.".formatted(MAX_ENTRIES, size));
    }
    List<T> list = new ArrayList<>(size);
    while (list.size() < size) {
      list.add(reader.apply(in));
    }
    return list;
  }
}
