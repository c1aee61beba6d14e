package io.pindown.examples.nvme;

import static io.pindown.examples.nvme.NvmeCommand.littleEndian;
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
import java.nio.channels.FileChannel;
import java.time.Duration;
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
  private int commandBytes;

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
    admin.connect(target, 0, ANY_CONTROLLER);
    int controller = join(admin, NvmeCommand.connect(0, ADMIN_DEPTH), subsystem, ANY_CONTROLLER);
    admin.run(NvmeCommand.setProperty(CONFIGURATION, ENABLED));
    long deadline = System.nanoTime() + timeout.toNanos();
    while ((admin.run(NvmeCommand.getProperty(STATUS)) & 1) == 0) {
      if (System.nanoTime() - deadline > 0) {
        throw new IOException("The target's controller does not become ready.");
      }
    }
    identify();
    admin.run(NvmeCommand.askForOneQueue());
    io.connect(target, 1, controller);
    join(io, NvmeCommand.connect(1, DEPTH), subsystem, controller);
  }

  /** Writes a whole file, from a block on. Its length must be a multiple of the block's. */
  public void write(FileChannel source, long firstBlock) throws IOException {
    long length = source.size();
    checkRange(firstBlock, length);
    for (long done = 0; done < length; done += commandBytes) {
      Region buffer = outgoing.allocate(Math.min(commandBytes, length - done));
      try {
        for (ByteBuffer rest = buffer.segment().asByteBuffer(); rest.hasRemaining(); ) {
          if (source.read(rest, done + rest.position()) < 0) {
            throw new EOFException("The file has become shorter.");
          }
        }
      } catch (IOException e) {
        buffer.close();
        throw e;
      }
      int count = (int) buffer.length() / blockBytes;
      io.submit(
          NvmeCommand.write(namespace, firstBlock + done / blockBytes, count), buffer, _ -> {});
    }
    io.awaitAtMost(0);
    io.run(NvmeCommand.flush(namespace));
  }

  /** Reads so many bytes, from a block on, into a file. */
  public void read(long firstBlock, long length, FileChannel target) throws IOException {
    checkRange(firstBlock, length);
    for (long done = 0; done < length; done += commandBytes) {
      long position = done;
      Region buffer = incoming.allocate(Math.min(commandBytes, length - done));
      int count = (int) buffer.length() / blockBytes;
      io.submit(
          NvmeCommand.read(namespace, firstBlock + done / blockBytes, count),
          buffer,
          _ -> {
            for (ByteBuffer rest = buffer.segment().asByteBuffer(); rest.hasRemaining(); ) {
              target.write(rest, position + rest.position());
            }
          });
    }
    io.awaitAtMost(0);
  }

  /** Returns the length of the namespace from a block on. */
  public long bytesFrom(long firstBlock) {
    return (blocks - firstBlock) * blockBytes;
  }

  /** Sends Connect, by which a queue joins a controller, and returns that controller. */
  private int join(CommandQueue queue, NvmeCommand connect, String subsystem, int controller)
      throws IOException {
    Region names = outgoing.allocate(1024);
    ByteBuffer data = names.segment().asByteBuffer();
    data.putLong(0, id.getMostSignificantBits()).putLong(8, id.getLeastSignificantBits());
    littleEndian(names.segment())
        .putShort(16, (short) controller)
        .put(256, subsystem.getBytes(UTF_8))
        .put(512, ("nqn.2014-08.org.nvmexpress:uuid:" + id).getBytes(UTF_8));
    int[] given = new int[1];
    queue.submit(connect, names, result -> given[0] = (int) result & 0xffff);
    try {
      queue.awaitAtMost(0);
    } catch (IOException e) {
      throw new IOException(
          e.getMessage() + " Check that it has " + subsystem + ", open to any host.", e);
    }
    return given[0];
  }

  private void identify() throws IOException {
    ByteBuffer controller = identity(NvmeCommand.identifyController());
    model = UTF_8.decode(controller.slice(24, 40)).toString().trim();
    // The largest transfer is a power of two of pages, and 0 means no limit.
    int pages = controller.get(77);
    commandBytes = pages > 0 && pages < 5 ? 4096 << pages : MAX_COMMAND_BYTES;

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
    MemorySegment copy = MemorySegment.ofArray(new byte[4096]);
    Region buffer = incoming.allocate(copy.byteSize());
    admin.submit(identify, buffer, _ -> copy.copyFrom(buffer.segment()));
    admin.awaitAtMost(0);
    return littleEndian(copy);
  }

  private void checkRange(long firstBlock, long length) throws IOException {
    if (firstBlock < 0
        || firstBlock > blocks
        || length < 0
        || length % blockBytes != 0
        || length > bytesFrom(firstBlock)) {
      throw new IOException(
          "%d bytes from block %d are not whole blocks inside %s."
              .formatted(length, firstBlock, this));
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
