package io.pindown.driver.tcp.internal.mpa;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.driver.tcp.internal.rdmap.Key;
import io.pindown.driver.tcp.internal.rdmap.Keys;
import io.pindown.driver.tcp.internal.rdmap.LowerLayer;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.driver.tcp.internal.rdmap.StreamGroup;
import io.pindown.driver.tcp.internal.rdmap.Terms;
import io.pindown.ffi.internal.socket.ByteStream;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** One stream with its framing, on a socket whose bytes the test supplies and collects. */
final class Rig implements LowerLayer, Keys, CompletionSink, AutoCloseable {
  // The keys: one with every right, one for reading, and one for local work. Each opens one of
  // every two areas of the memory, from the same address.
  static final int OPEN = 0x101;
  static final int READABLE = 0x102;
  static final int LOCAL = 0x103;
  static final long BASE = 0x10000;
  static final int LENGTH = 8192;
  static final int READ_DEPTH = 4;

  final List<String> reports = new ArrayList<>();
  final RdmapStream stream;

  /** The most bytes that one read gives, and that one write takes. */
  int readLimit = Integer.MAX_VALUE;

  int writeLimit = Integer.MAX_VALUE;

  private final Arena arena = Arena.ofConfined();
  private final MemorySegment memory = arena.allocate(7 * LENGTH, Long.BYTES);
  private final Map<Integer, Key> keys =
      Map.of(
          OPEN, key(1, Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC)),
          READABLE, key(3, Access.REMOTE_READ),
          LOCAL, key(5, Access.LOCAL_WRITE));
  private final ByteArrayOutputStream output = new ByteArrayOutputStream();
  private final StagingBuffers staging = new StagingBuffers();
  private final StreamGroup group;
  private final boolean shared;
  private final FrameReader reader;
  private final FrameWriter writer;
  private ByteBuffer input = ByteBuffer.allocate(0);
  private long lastId;

  Rig(boolean extended, boolean crc, boolean shared) {
    this.shared = shared;
    group = new StreamGroup(this, shared);
    stream = new RdmapStream(group, this, 0);
    ByteStream socket = new ByteStream(new Channel());
    reader = new FrameReader(socket, crc, stream, staging);
    writer = new FrameWriter(socket, crc, false, stream, staging);
    stream.start(new Terms(extended, 5000, READ_DEPTH, READ_DEPTH, false));
  }

  private Key key(int area, Access access) {
    return new Key(area(area).address(), BASE, BASE, LENGTH, access);
  }

  MemorySegment area(int index) {
    return memory.asSlice((long) index * LENGTH, LENGTH);
  }

  /** Returns whether these areas still hold only zeros. */
  boolean isUntouched(int... areas) {
    MemorySegment zeros = MemorySegment.ofArray(new byte[LENGTH]);
    return Arrays.stream(areas).allMatch(index -> area(index).mismatch(zeros) < 0);
  }

  /** Posts work on bytes of the local key. The ids count from 1. */
  void post(Opcode opcode, long offset, long length) {
    Work work = new Posted(++lastId, opcode, BASE + offset, length);
    if (shared && opcode == Opcode.RECEIVE) {
      group.postSharedReceive(work);
    } else {
      stream.post(work);
    }
  }

  /** Lets these bytes arrive, and returns the segments that have been sent since the last call. */
  List<byte[]> feed(byte[] bytes) {
    input = ByteBuffer.wrap(bytes);
    try {
      do {
        reader.read();
        stream.transmit(true);
        writer.flush();
      } while (input.hasRemaining() || (writeLimit > 0 && drainsMore()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (stream.isSilent()) {
      stream.end(Reason.CONNECTION_LOST, "the peer has closed");
    }
    stream.report(this);
    List<byte[]> sent = Segments.split(output.toByteArray());
    output.reset();
    return sent;
  }

  private boolean drainsMore() throws IOException {
    long before = writer.written();
    stream.transmit(true);
    writer.flush();
    return writer.written() > before;
  }

  private final class Channel extends MemoryChannel {
    @Override
    public long read(ByteBuffer[] targets, int offset, int length) {
      int moved = 0;
      for (int i = offset; i < offset + length; i++) {
        int count =
            Math.min(Math.min(targets[i].remaining(), input.remaining()), readLimit - moved);
        targets[i].put(input.array(), input.position(), count);
        input.position(input.position() + count);
        moved += count;
      }
      return moved;
    }

    @Override
    public long write(ByteBuffer[] sources, int offset, int length) {
      int moved = 0;
      for (int i = offset; i < offset + length; i++) {
        byte[] bytes = new byte[Math.min(sources[i].remaining(), writeLimit - moved)];
        sources[i].get(bytes);
        output.writeBytes(bytes);
        moved += bytes.length;
      }
      return moved;
    }
  }

  @Override
  public boolean hasRoom() {
    return writer.hasRoom();
  }

  @Override
  public void send(ByteBuffer header, Buffers payload, int length) {
    writer.add(header, payload, length);
  }

  @Override
  public void schedule() {}

  @Override
  public Key find(int stag) {
    return keys.get(stag);
  }

  @Override
  public Key findLocal(long localKey) {
    return find((int) localKey);
  }

  @Override
  public void succeeded(long id) {
    reports.add(id + " succeeded");
  }

  @Override
  public void succeededThrough(long id) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void received(long id, int connection, long bytes, boolean hasImmediate, int immediate) {
    reports.add(id + " received " + bytes);
  }

  @Override
  public void failed(long id, int connection, Reason reason, String why) {
    reports.add(id + " " + reason + ": " + why);
  }

  @Override
  public void invalidated(long remoteKey) {}

  @Override
  public void broken(int connection, Reason reason, String why) {
    reports.add("end " + reason + ": " + why);
  }

  @Override
  public void peerClosed(int connection, boolean dropped) {
    reports.add("end closed");
  }

  @Override
  public void close() {
    stream.close();
    reader.close();
    writer.close();
    staging.release();
    arena.close();
  }

  private record Posted(long id, Opcode opcode, long start, long length) implements Work {
    @Override
    public int buffers() {
      return 1;
    }

    @Override
    public long address(int buffer) {
      return start;
    }

    @Override
    public long length(int buffer) {
      return length;
    }

    @Override
    public long key(int buffer) {
      return LOCAL;
    }

    @Override
    public boolean mayInline() {
      return true;
    }

    @Override
    public long remoteAddress() {
      return 0;
    }

    @Override
    public long remoteKey() {
      return 0x999;
    }

    @Override
    public long operand() {
      return 1;
    }

    @Override
    public long expected() {
      return 0;
    }

    @Override
    public boolean hasImmediate() {
      return false;
    }

    @Override
    public int immediate() {
      return 0;
    }

    @Override
    public boolean fenced() {
      return false;
    }
  }
}
