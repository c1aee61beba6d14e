package io.pindown.examples.nvme;

import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The 64 bytes of a command, laid out as the NVMe specifications say. */
final class NvmeCommand {
  static final int BYTES = 64;

  private static final int FABRICS = 0x7f;
  private static final byte HAS_SCATTER_GATHER_LIST = 0x40;
  private static final byte BUFFER_BY_KEY = 0x40;
  private static final byte BUFFER_BY_KEY_TO_INVALIDATE = 0x4f;

  private final String name;
  private final ByteBuffer bytes = littleEndian(MemorySegment.ofArray(new byte[BYTES]));

  /** The target is a namespace, or for a command of the fabric its kind. */
  private NvmeCommand(String name, int opcode, int target) {
    this.name = name;
    bytes.put(0, (byte) opcode).put(1, HAS_SCATTER_GATHER_LIST).putInt(4, target);
  }

  static ByteBuffer littleEndian(MemorySegment memory) {
    return memory.asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
  }

  static NvmeCommand connect(int queue, int depth) {
    return new NvmeCommand("Connect", FABRICS, 1).with(40, queue << 16).with(44, depth);
  }

  static NvmeCommand setProperty(int offset, int value) {
    return new NvmeCommand("Property Set", FABRICS, 0).with(44, offset).with(48, value);
  }

  static NvmeCommand getProperty(int offset) {
    return new NvmeCommand("Property Get", FABRICS, 4).with(44, offset);
  }

  /** Sets the feature Number of Queues, whose counts start at 0. */
  static NvmeCommand askForOneQueue() {
    return new NvmeCommand("Set Features", 9, 0).with(40, 7);
  }

  static NvmeCommand identifyController() {
    return new NvmeCommand("Identify", 6, 0).with(40, 1);
  }

  static NvmeCommand identifyNamespace(int namespace) {
    return new NvmeCommand("Identify of namespace " + namespace, 6, namespace);
  }

  static NvmeCommand flush(int namespace) {
    return new NvmeCommand("Flush", 0, namespace);
  }

  static NvmeCommand transfer(boolean write, int namespace, long block, long count) {
    String name = (write ? "Write" : "Read") + " at block " + block;
    NvmeCommand command = new NvmeCommand(name, write ? 1 : 2, namespace);
    command.bytes.putLong(40, block);
    return command.with(48, (int) count - 1);
  }

  /** Names the buffer: 8 bytes of address, 3 of length and 4 of key. */
  NvmeCommand on(Region buffer) {
    RemoteRegion remote = buffer.remote();
    bytes.putLong(24, remote.address());
    return with(32, (int) remote.length()).with(35, (int) remote.key());
  }

  /** Writes it out, with the id that its answer will have. The answer may end the buffer's key. */
  void copyTo(MemorySegment capsule, int id, boolean invalidate) {
    boolean hasBuffer = bytes.getInt(32) != 0;
    bytes.put(39, invalidate && hasBuffer ? BUFFER_BY_KEY_TO_INVALIDATE : BUFFER_BY_KEY);
    capsule.copyFrom(MemorySegment.ofBuffer(bytes.putShort(2, (short) id)));
  }

  private NvmeCommand with(int offset, int value) {
    bytes.putInt(offset, value);
    return this;
  }

  @Override
  public String toString() {
    return name;
  }
}
