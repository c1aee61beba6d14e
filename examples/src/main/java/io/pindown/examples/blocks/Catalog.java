package io.pindown.examples.blocks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A folder's files and a list of them, registered so that peers can read them and nothing else. */
final class Catalog implements AutoCloseable {
  /** Files are handled in steps, since a ByteBuffer holds at most 2 GiB. */
  private static final long STEP = 1 << 20;

  private final Domain domain;
  private final Arena arena = Arena.ofShared();
  private final List<Region> regions = new ArrayList<>();
  private final List<Block> blocks = new ArrayList<>();
  private final RemoteRegion remote;
  private int copies;

  Catalog(Domain domain, Path folder) throws IOException {
    this.domain = domain;
    try {
      Path root = folder.toRealPath();
      for (Path file : list(root)) {
        add(Names.of(root, file), file);
      }
      MemorySegment list = arena.allocateFrom(JAVA_BYTE, Protocol.encode(blocks));
      regions.add(domain.register(list, Access.REMOTE_READ));
      remote = regions.getLast().remote();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Returns where a client reads the list of the files. */
  RemoteRegion remote() {
    return remote;
  }

  int size() {
    return blocks.size();
  }

  /** Returns how many files had to be copied. */
  int copies() {
    return copies;
  }

  /** Links are left out: they may lead out of the folder. */
  private static List<Path> list(Path root) throws IOException {
    if (!Files.isDirectory(root)) {
      throw new NotDirectoryException(root.toString());
    }
    try (Stream<Path> tree = Files.walk(root)) {
      List<Path> files =
          tree.filter(path -> Files.isRegularFile(path, NOFOLLOW_LINKS))
              .limit(Protocol.MAX_BLOCKS + 1)
              .sorted()
              .toList();
      if (files.size() > Protocol.MAX_BLOCKS) {
        throw new IOException(
            root + " has more than " + Protocol.MAX_BLOCKS + " files. Serve a smaller folder.");
      }
      return files;
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private void add(String name, Path file) throws IOException {
    MessageDigest digest = Block.newDigest();
    Optional<RemoteRegion> bytes = Optional.empty();
    try (FileChannel channel = FileChannel.open(file, NOFOLLOW_LINKS)) {
      long size = channel.size();
      if (size > 0) {
        Region region = register(channel, size);
        regions.add(region);
        for (long at = 0; at < size; at += STEP) {
          digest.update(region.segment().asSlice(at, Math.min(STEP, size - at)).asByteBuffer());
        }
        bytes = Optional.of(region.remote());
      }
    } catch (PindownException | EOFException e) {
      throw new IOException("Cannot serve '" + name + "': " + e.getMessage(), e);
    }
    blocks.add(new Block(name, HexFormat.of().formatHex(digest.digest()), bytes));
  }

  /** Uses {@code register}, because a key from the cache or the pool also opens other bytes. */
  private Region register(FileChannel file, long size) throws IOException {
    try {
      return domain.register(file.map(MapMode.READ_ONLY, 0, size, arena), Access.REMOTE_READ);
    } catch (PindownException e) {
      if (e.reason() != PindownException.Reason.UNPINNABLE) {
        throw e;
      }
      // Some kernels and file systems let no adapter hold a file's pages.
      copies++;
      return domain.register(copy(file, size), Access.REMOTE_READ);
    }
  }

  private MemorySegment copy(FileChannel file, long size) throws IOException {
    MemorySegment copy = arena.allocate(size);
    for (long at = 0; at < size; ) {
      int count = file.read(copy.asSlice(at, Math.min(STEP, size - at)).asByteBuffer(), at);
      if (count < 0) {
        throw new EOFException("it shrank while it was read.");
      }
      at += count;
    }
    return copy;
  }

  @Override
  public synchronized void close() {
    regions.forEach(Region::close);
    if (arena.scope().isAlive()) {
      arena.close();
    }
  }
}
