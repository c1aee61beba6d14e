package io.pindown.examples.nvme;

import static io.pindown.examples.nvme.NvmeCommand.littleEndian;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** A connection to one namespace of a target. For one thread. Close it after any failure. */
public final class NvmeHost implements AutoCloseable {
  private static final int ADMIN_DEPTH = 31;
  private static final int DEPTH = 32;
  private static final int MAX_COMMAND_BYTES = 128 << 10;
  private static final int MAX_NAME_BYTES = 223;
  private static final int ANY_CONTROLLER = 0xffff;

  // Two properties of a controller, and the configuration that enables it with the usual entries.
  private static final int CONFIGURATION = 0x14;
  private static final int STATUS = 0x1c;
  private static final int ENABLED = 0x46_0001;

  private final UUID id = UUID.randomUUID();
  private final int namespace;
  private final Duration timeout;
  private final RegionPool outgoing;
  private final RegionPool incoming;
  private final CommandQueue admin;
  private final CommandQueue io;

  private String model = "";
  private long blocks;
  private int blockBytes;
  private long commandBytes;

  /** Prepares to use a namespace. The timeout is for each wait. */
  public NvmeHost(Domain domain, int namespace, Duration timeout) {
    this.namespace = namespace;
    this.timeout = timeout;
    outgoing = domain.newPool(Access.REMOTE_READ);
    incoming = domain.newPool(Access.REMOTE_WRITE);
    admin = new CommandQueue(domain, ADMIN_DEPTH, timeout);
    io = new CommandQueue(domain, DEPTH, timeout);
  }

  /** Connects to the subsystem of this NVMe Qualified Name, and identifies the namespace. */
  public void connect(InetSocketAddress target, String subsystem) throws IOException {
    if (subsystem.getBytes(UTF_8).length > MAX_NAME_BYTES) {
      throw new IOException("A subsystem's name has at most " + MAX_NAME_BYTES + " bytes.");
    }
    int controller = join(admin, 0, target, subsystem, ANY_CONTROLLER);
    admin.run(NvmeCommand.setProperty(CONFIGURATION, ENABLED));
    long deadline = System.nanoTime() + timeout.toNanos();
    while ((admin.run(NvmeCommand.getProperty(STATUS)) & 1) == 0) {
      if (System.nanoTime() - deadline > 0) {
        throw new IOException("The target's controller does not become ready.");
      }
    }
    identify();
    admin.run(NvmeCommand.askForOneQueue());
    join(io, 1, target, subsystem, controller);
  }

  /** Writes a whole file, from a block on. Its length must be a multiple of the block's. */
  public void write(FileChannel source, long firstBlock) throws IOException {
    long length = source.size();
    checkRange(firstBlock, length);
    for (long done = 0; done < length; done += DEPTH * commandBytes) {
      try (Region batch = outgoing.allocate(Math.min(DEPTH * commandBytes, length - done))) {
        for (ByteBuffer rest = batch.segment().asByteBuffer(); rest.hasRemaining(); ) {
          if (source.read(rest, done + rest.position()) < 0) {
            throw new EOFException("The file has become shorter.");
          }
        }
        transfer(true, batch, firstBlock + done / blockBytes);
      }
    }
    io.run(NvmeCommand.flush(namespace));
  }

  /** Reads so many bytes, from a block on, into a file. */
  public void read(long firstBlock, long length, FileChannel target) throws IOException {
    checkRange(firstBlock, length);
    for (long done = 0; done < length; done += DEPTH * commandBytes) {
      try (Region batch = incoming.allocate(Math.min(DEPTH * commandBytes, length - done))) {
        transfer(false, batch, firstBlock + done / blockBytes);
        for (ByteBuffer rest = batch.segment().asByteBuffer(); rest.hasRemaining(); ) {
          target.write(rest, done + rest.position());
        }
      }
    }
  }

  /** Gives each command a key that opens only its piece of the batch, and ends with the batch. */
  private void transfer(boolean write, Region batch, long firstBlock) throws IOException {
    List<NvmeCommand> commands = new ArrayList<>();
    for (long at = 0; at < batch.length(); at += commandBytes) {
      long length = Math.min(commandBytes, batch.length() - at);
      Region piece = (write ? outgoing : incoming).regionOf(batch.segment().asSlice(at, length));
      long block = firstBlock + at / blockBytes;
      commands.add(NvmeCommand.transfer(write, namespace, block, length / blockBytes).on(piece));
    }
    io.run(commands.toArray(NvmeCommand[]::new));
  }

  /** Returns the length of the namespace from a block on. */
  public long bytesFrom(long firstBlock) {
    return (blocks - firstBlock) * blockBytes;
  }

  /**
   * Connects a queue and sends Connect, by which it joins a controller. Returns that controller.
   */
  private int join(
      CommandQueue queue, int number, InetSocketAddress target, String subsystem, int controller)
      throws IOException {
    queue.connect(target, number, controller);
    try (Region names = outgoing.allocate(1024)) {
      littleEndian(names.segment())
          .putShort(16, (short) controller)
          .put(256, subsystem.getBytes(UTF_8))
          .put(512, ("nqn.2014-08.org.nvmexpress:uuid:" + id).getBytes(UTF_8))
          .order(ByteOrder.BIG_ENDIAN)
          .putLong(0, id.getMostSignificantBits())
          .putLong(8, id.getLeastSignificantBits());
      return (int) queue.run(NvmeCommand.connect(number, queue.depth()).on(names)) & 0xffff;
    } catch (IOException e) {
      String remedy = " Check that it has " + subsystem + ", open to any host.";
      throw new IOException(e.getMessage() + remedy, e);
    }
  }

  private void identify() throws IOException {
    ByteBuffer controller = identity(NvmeCommand.identifyController());
    model = UTF_8.decode(controller.slice(24, 40)).toString().trim();
    // The largest transfer is a power of two of pages, and 0 means no limit.
    int pages = controller.get(77);
    commandBytes = pages > 0 && pages < 5 ? 4096L << pages : MAX_COMMAND_BYTES;

    ByteBuffer sizes = identity(NvmeCommand.identifyNamespace(namespace));
    int format = 128 + 4 * (sizes.get(26) & 0xf);
    blocks = sizes.getLong(0);
    blockBytes = 1 << sizes.get(format + 2);
    boolean hasMetadata = sizes.getShort(format) != 0;
    if (blocks <= 0 || blockBytes < 512 || blockBytes > commandBytes || hasMetadata) {
      throw new IOException("The target has no namespace " + namespace + " of plain blocks.");
    }
  }

  private ByteBuffer identity(NvmeCommand identify) throws IOException {
    try (Region buffer = incoming.allocate(4096)) {
      admin.run(identify.on(buffer));
      return littleEndian(MemorySegment.ofArray(buffer.segment().toArray(JAVA_BYTE)));
    }
  }

  private void checkRange(long first, long length) throws IOException {
    boolean inside = first >= 0 && first <= blocks && length >= 0 && length <= bytesFrom(first);
    if (!inside || length % blockBytes != 0) {
      String range = length + " bytes from block " + first;
      throw new IOException(range + " are not whole blocks inside " + this + ".");
    }
  }

  @Override
  public void close() {
    io.close();
    admin.close();
    incoming.close();
    outgoing.close();
  }

  @Override
  public String toString() {
    return "namespace %d of %s (%d blocks of %d bytes)"
        .formatted(namespace, model, blocks, blockBytes);
  }
}
