package io.pindown.spark;

import io.pindown.EndpointAddress;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * The messages between a reader and an owner. Each is a tag byte and then its fields, as {@link
 * DataOutputStream} writes them. All executors of an application run the same jar, so there is no
 * version.
 */
final class Protocol {
  /** The most blocks in one request, and the most pieces in one answer. */
  static final int MAX_ENTRIES = 1024;

  private static final int CONNECT = 1;
  private static final int CONNECTED = 2;
  private static final int LOCATE = 3;
  private static final int LOCATED = 4;
  private static final int RELEASE = 5;
  private static final int REFUSED = 6;
  private static final int CORRUPT = 7;

  private Protocol() {}

  sealed interface Message {}

  /** Opens a session. It names the owner, since another process may have taken over its port. */
  record Connect(String appId, String executorId, EndpointAddress reader) implements Message {}

  /** Answers {@link Connect}. */
  record Connected(EndpointAddress owner) implements Message {}

  /** Asks for blocks, from {@code offset} in the first, under a lease that the reader numbers. */
  record Locate(long lease, long offset, List<String> blocks) implements Message {}

  /**
   * Answers {@link Locate} with the whole lengths of the first blocks, and with pieces that hold
   * their bytes end to end, from the offset on. The pieces may stop inside the last block.
   */
  record Located(List<Long> lengths, List<Piece> pieces) implements Message {}

  /** Ends a lease. The owner echoes it. */
  record Release(long lease) implements Message {}

  /** Answers a request that the owner cannot serve. The session goes on, and no lease began. */
  record Refused(FallbackReason reason, String detail) implements Message {}

  /** Answers {@link Locate} if its first block is damaged on disk. No lease began. */
  record Corrupt(String detail) implements Message {}

  /** What one RDMA read takes, and its CRC-32C. */
  record Piece(RemoteRegion region, int checksum) {
    static Piece of(Region bytes) {
      return new Piece(bytes.remote(), checksumOf(bytes));
    }

    static int checksumOf(Region bytes) {
      CRC32C crc = new CRC32C();
      crc.update(bytes.segment().asByteBuffer());
      return (int) crc.getValue();
    }
  }

  static ByteBuffer encode(Message message) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      write(message, out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return ByteBuffer.wrap(bytes.toByteArray());
  }

  static Message decode(ByteBuffer buffer) throws IOException {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
    int tag = in.readUnsignedByte();
    return switch (tag) {
      case CONNECT -> new Connect(in.readUTF(), in.readUTF(), readAddress(in));
      case CONNECTED -> new Connected(readAddress(in));
      case LOCATE -> new Locate(in.readLong(), in.readLong(), readList(in, in::readUTF));
      case LOCATED -> new Located(readList(in, in::readLong), readList(in, () -> readPiece(in)));
      case RELEASE -> new Release(in.readLong());
      case REFUSED -> new Refused(FallbackReason.valueOf(in.readUTF()), in.readUTF());
      case CORRUPT -> new Corrupt(in.readUTF());
      default -> throw new IOException("This is no message of Pindown's shuffle: tag " + tag + ".");
    };
  }

  private static void write(Message message, DataOutputStream out) throws IOException {
    switch (message) {
      case Connect connect -> {
        out.writeByte(CONNECT);
        out.writeUTF(connect.appId());
        out.writeUTF(connect.executorId());
        out.write(connect.reader().toBytes());
      }
      case Connected connected -> {
        out.writeByte(CONNECTED);
        out.write(connected.owner().toBytes());
      }
      case Locate locate -> {
        out.writeByte(LOCATE);
        out.writeLong(locate.lease());
        out.writeLong(locate.offset());
        out.writeShort(locate.blocks().size());
        for (String block : locate.blocks()) {
          out.writeUTF(block);
        }
      }
      case Located located -> {
        out.writeByte(LOCATED);
        out.writeShort(located.lengths().size());
        for (long length : located.lengths()) {
          out.writeLong(length);
        }
        out.writeShort(located.pieces().size());
        for (Piece piece : located.pieces()) {
          out.write(piece.region().toBytes());
          out.writeInt(piece.checksum());
        }
      }
      case Release release -> {
        out.writeByte(RELEASE);
        out.writeLong(release.lease());
      }
      case Corrupt corrupt -> {
        out.writeByte(CORRUPT);
        out.writeUTF(corrupt.detail());
      }
      case Refused refused -> {
        out.writeByte(REFUSED);
        out.writeUTF(refused.reason().name());
        out.writeUTF(refused.detail());
      }
    }
  }

  private static Piece readPiece(DataInputStream in) throws IOException {
    return new Piece(RemoteRegion.fromBytes(in.readNBytes(RemoteRegion.BYTES)), in.readInt());
  }

  /** An address is always the last field. */
  private static EndpointAddress readAddress(DataInputStream in) throws IOException {
    return EndpointAddress.fromBytes(in.readAllBytes());
  }

  private interface ElementReader<T> {
    T read() throws IOException;
  }

  private static <T> List<T> readList(DataInputStream in, ElementReader<T> element)
      throws IOException {
    int size = in.readUnsignedShort();
    if (size > MAX_ENTRIES) {
      throw new IOException("A list has at most %d entries, not %d.".formatted(MAX_ENTRIES, size));
    }
    List<T> list = new ArrayList<>(size);
    for (int i = 0; i < size; i++) {
      list.add(element.read());
    }
    return list;
  }
}
