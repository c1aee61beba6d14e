package io.pindown.examples.blocks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Fetches a server's files by RDMA read into pooled buffers. A window of reads stays in flight,
 * across files, while the oldest is hashed and written.
 */
public final class BlockClient {
  private static final long CHUNK = 128 << 10;
  private static final int WINDOW = 32;

  /** A read in flight, and the file that it is part of. */
  private record Read(Download download, Region buffer, Transfer transfer) {}

  private final Endpoint endpoint;
  private final RegionPool pool;
  private final Duration timeout;
  private final Consumer<String> log;
  private final Queue<Read> window = new ArrayDeque<>();

  private BlockClient(Endpoint endpoint, RegionPool pool, Duration timeout, Consumer<String> log) {
    this.endpoint = endpoint;
    this.pool = pool;
    this.timeout = timeout;
    this.log = log;
  }

  /**
   * Fetches every file into a folder. A file gets its name, replacing any other of that name, only
   * once its hash matches.
   *
   * @param timeout the longest wait for any one answer or read
   */
  public static void fetch(
      Domain domain, InetSocketAddress server, Path folder, Duration timeout, Consumer<String> log)
      throws IOException {
    ConnectOptions options = ConnectOptions.defaults().withGreeting(Protocol.hello());
    try (Endpoint endpoint = domain.connect(server, timeout, options);
        RegionPool pool = domain.newPool(Access.LOCAL_WRITE)) {
      BlockClient client = new BlockClient(endpoint, pool, timeout, log);
      List<Block> catalog = client.readCatalog();
      client.fetchAll(plan(catalog, folder));
      log.accept(
          "Fetched %d files, %d bytes; every hash matches"
              .formatted(catalog.size(), catalog.stream().mapToLong(Block::length).sum()));
    }
  }

  private List<Block> readCatalog() throws IOException {
    try {
      RemoteRegion catalog = RemoteRegion.fromBytes(endpoint.peer().orElseThrow().greeting());
      Protocol.requireFits(catalog.length());
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      for (long at = 0; at < catalog.length(); at += CHUNK) {
        RemoteRegion chunk = chunk(catalog, at);
        try (Region buffer = pool.allocate(chunk.length())) {
          endpoint.read(chunk, buffer).await(timeout);
          bytes.writeBytes(buffer.segment().toArray(JAVA_BYTE));
        }
      }
      return Protocol.decode(bytes.toByteArray());
    } catch (IOException | PindownException e) {
      throw new IOException("Cannot read the server's catalog. " + e.getMessage(), e);
    }
  }

  private static RemoteRegion chunk(RemoteRegion whole, long at) {
    return whole.slice(at, Math.min(CHUNK, whole.length() - at));
  }

  /** Checks every name before anything is written. */
  private static List<Download> plan(List<Block> catalog, Path folder) throws IOException {
    Path root = Files.createDirectories(folder).toRealPath();
    Set<String> names = new HashSet<>();
    List<Download> downloads = new ArrayList<>();
    for (Block block : catalog) {
      if (!names.add(block.name())) {
        throw new IOException("The server offers '" + block.name() + "' twice.");
      }
      downloads.add(new Download(block, root));
    }
    return downloads;
  }

  private void fetchAll(List<Download> downloads) throws IOException {
    try {
      for (Download download : downloads) {
        Optional<RemoteRegion> bytes = download.block().bytes();
        if (bytes.isPresent()) {
          post(download, bytes.get());
        } else {
          finish(download);
        }
      }
      while (!window.isEmpty()) {
        collect();
      }
    } finally {
      // Safe with reads in flight: a transfer holds its buffer until it is done.
      window.forEach(read -> read.buffer.close());
      for (Download download : downloads) {
        download.discard();
      }
    }
  }

  private void post(Download download, RemoteRegion file) throws IOException {
    for (long at = 0; at < file.length(); at += CHUNK) {
      RemoteRegion chunk = chunk(file, at);
      Region buffer = nextBuffer(chunk.length());
      try {
        window.add(new Read(download, buffer, endpoint.read(chunk, buffer)));
      } catch (PindownException e) {
        buffer.close();
        throw lost(download, e);
      }
    }
  }

  /**
   * Under a small memlock limit the pool runs out first, and the window is as wide as it allows.
   */
  private Region nextBuffer(long length) throws IOException {
    while (!window.isEmpty()) {
      Optional<Region> buffer =
          window.size() < WINDOW ? pool.tryAllocate(length) : Optional.empty();
      if (buffer.isPresent()) {
        return buffer.get();
      }
      collect();
    }
    return pool.allocate(length);
  }

  private void collect() throws IOException {
    Read oldest = window.remove();
    try (Region buffer = oldest.buffer) {
      oldest.transfer.await(timeout);
      oldest.download.append(buffer.segment());
    } catch (PindownException e) {
      throw lost(oldest.download, e);
    }
    if (oldest.download.isComplete()) {
      finish(oldest.download);
    }
  }

  private void finish(Download download) throws IOException {
    download.commit();
    log.accept(download.block().sha256() + "  " + download.block().name());
  }

  private static IOException lost(Download download, PindownException cause) {
    return new IOException(
        "The server stopped answering while '%s' was being fetched; is it still running? %s"
            .formatted(download.block().name(), cause.getMessage()),
        cause);
  }
}
