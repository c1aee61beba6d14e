package io.pindown.spark;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.Region;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The mapped and registered parts of this executor's map files, within a budget. A file is mapped
 * in aligned windows, on first request, so it may be larger than the budget or than memory.
 *
 * <p>Every reducer visits every map file, so once the files outgrow the budget, plain LRU would
 * read and pin a whole window for each small block, and drop it before its next use. A full cache
 * therefore evicts only a window that has been idle for a while, and only for a request that uses a
 * good part of the new one. Other requests are turned down, and the caller copies their bytes.
 *
 * <p>The lock guards the table and the counts. Mapping and unmapping happen outside it.
 */
final class MapFiles implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MapFiles.class);

  /** Far below the usual {@code vm.max_map_count}, at which the JVM itself would fail. */
  private static final int MAX_WINDOWS = 16_384;

  /** A window is charged in units of the largest common page size. */
  private static final long CHARGE_UNIT = 64 * 1024;

  private static final long EVICTABLE_AFTER_NANOS = Duration.ofSeconds(1).toNanos();

  /** One version of a map file. A file that is replaced under the same name is another. */
  record MapFile(int shuffleId, Path path, long size, @Nullable Object inode, FileTime modified) {
    static MapFile of(int shuffleId, Path path) throws IOException {
      BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
      return new MapFile(shuffleId, path, file.size(), file.fileKey(), file.lastModifiedTime());
    }
  }

  private record Key(MapFile file, long start) {}

  private record Mapping(Arena arena, Region region) {}

  private final Domain domain;
  private final long budget;
  private final long windowLength;
  private final long idleTimeoutNanos;
  private final AtomicBoolean refusalLogged = new AtomicBoolean();

  /** Least recently used first. */
  private final Map<Key, Window> windows = new LinkedHashMap<>(16, 0.75f, true);

  /** The charges of all windows, with those that have left the table but are still mapped. */
  private long mappedBytes;

  /** The budget, or less for a while after the system has refused a registration. */
  private long limit;

  private long limitLoweredAt;

  MapFiles(Domain domain, PinBudget budget, Duration idleTimeout) {
    this.domain = domain;
    this.budget = budget.mapFiles();
    this.limit = budget.mapFiles();
    this.windowLength = budget.windowLength();
    this.idleTimeoutNanos = idleTimeout.toNanos();
  }

  /** One registered part of a file. Each {@link #acquire} is matched by one {@link #release}. */
  final class Window {
    private final Key key;
    private final long length;
    private final long charge;

    /** Empty if the window could not be mapped or registered. */
    private final CompletableFuture<Optional<Mapping>> mapping = new CompletableFuture<>();

    private int users;
    private long lastUsed;

    /** Out of the table, and to be unmapped by its last user. */
    private boolean removed;

    private Window(Key key) {
      this.key = key;
      this.length = Math.min(windowLength, key.file().size() - key.start());
      this.charge = Math.ceilDiv(length, CHARGE_UNIT) * CHARGE_UNIT;
    }

    /** Returns a view of the bytes at this position of the file. */
    Region slice(long position, long bytes) {
      return mapping.join().orElseThrow().region().slice(position - key.start(), bytes);
    }

    void release() {
      synchronized (MapFiles.this) {
        lastUsed = System.nanoTime();
        if (--users > 0 || !removed) {
          return;
        }
      }
      unmap(this);
    }
  }

  /** Returns how many bytes from this position on lie in the same window. */
  long bytesToEndOfWindow(long position) {
    return windowLength - position % windowLength;
  }

  /**
   * Returns the window that holds this position, or nothing if the bytes should be copied instead.
   *
   * @param wanted how many bytes the request takes from this position on
   */
  Optional<Window> acquire(MapFile file, long position, long wanted) {
    Key key = new Key(file, position - position % windowLength);
    Window fresh = new Window(key);
    if (wanted >= fresh.length / 8) {
      evictFor(fresh).forEach(this::unmap);
    }
    Window window;
    synchronized (this) {
      window = windows.get(key);
      if (window == null) {
        if (!fits(fresh, 0)) {
          return Optional.empty();
        }
        window = fresh;
        windows.put(key, window);
        mappedBytes += window.charge;
      }
      window.users++;
    }
    if (window == fresh) {
      map(window);
    }
    if (window.mapping.join().isEmpty()) {
      window.release();
      return Optional.empty();
    }
    return Optional.of(window);
  }

  /** Unmaps the shuffle's files: now, or for a window in use, when its last lease ends. */
  void removeShuffle(int shuffleId) {
    removeIf(window -> window.key.file().shuffleId() == shuffleId);
  }

  /** Unmaps the windows that nobody has used for the idle timeout. */
  void removeIdle() {
    long now = System.nanoTime();
    removeIf(window -> window.users == 0 && now - window.lastUsed >= idleTimeoutNanos);
    synchronized (this) {
      if (now - limitLoweredAt >= idleTimeoutNanos) {
        limit = budget;
      }
    }
  }

  /**
   * Makes room under a limit that is tighter than the budget, such as the memlock limit: unmaps
   * what is not in use, and keeps to half the present size for the idle timeout.
   */
  void shrink() {
    synchronized (this) {
      limit = Math.min(limit, mappedBytes / 2);
      limitLoweredAt = System.nanoTime();
    }
    removeIf(window -> window.users == 0);
  }

  synchronized long mappedBytes() {
    return mappedBytes;
  }

  @Override
  public void close() {
    removeIf(_ -> true);
  }

  private boolean fits(Window window, long freed) {
    return mappedBytes - freed + window.charge <= limit && windows.size() < MAX_WINDOWS;
  }

  /** Takes windows out of the table to make room for this one. The caller unmaps them. */
  private synchronized List<Window> evictFor(Window wanted) {
    List<Window> evicted = new ArrayList<>();
    if (windows.containsKey(wanted.key)) {
      return evicted;
    }
    long now = System.nanoTime();
    long freed = 0;
    Iterator<Window> oldestFirst = windows.values().iterator();
    while (!fits(wanted, freed) && oldestFirst.hasNext()) {
      Window window = oldestFirst.next();
      if (window.users > 0) {
        continue;
      }
      if (now - window.lastUsed < EVICTABLE_AFTER_NANOS) {
        break;
      }
      oldestFirst.remove();
      freed += window.charge;
      evicted.add(window);
    }
    return evicted;
  }

  private void removeIf(Predicate<Window> condition) {
    List<Window> unused = new ArrayList<>();
    synchronized (this) {
      for (Iterator<Window> all = windows.values().iterator(); all.hasNext(); ) {
        Window window = all.next();
        if (condition.test(window)) {
          all.remove();
          window.removed = true;
          if (window.users == 0) {
            unused.add(window);
          }
        }
      }
    }
    unused.forEach(this::unmap);
  }

  private void map(Window window) {
    Arena arena = Arena.ofShared();
    try (FileChannel file = FileChannel.open(window.key.file().path())) {
      var bytes = file.map(MapMode.READ_ONLY, window.key.start(), window.length, arena);
      Region region = domain.register(bytes, Access.REMOTE_READ);
      // The key may be a second registration, and is then refused at the same limits.
      var _ = region.remoteKey();
      window.mapping.complete(Optional.of(new Mapping(arena, region)));
    } catch (PindownException refusal) {
      shrink();
      if (refusalLogged.compareAndSet(false, true)) {
        LOG.warn(
            "Some map files are served from copies, since they cannot be registered: {}",
            refusal.getMessage());
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("Cannot map {}; trying to copy it.", window.key.file().path(), e);
    } finally {
      if (window.mapping.complete(Optional.empty())) {
        removeIf(window::equals);
        arena.close();
      }
    }
  }

  private void unmap(Window window) {
    try {
      window
          .mapping
          .join()
          .ifPresent(mapping -> {
            mapping.region().close();
            mapping.arena().close();
          });
    } catch (RuntimeException e) {
      LOG.warn("Cannot unmap {}.", window.key.file().path(), e);
    } finally {
      synchronized (this) {
        mappedBytes -= window.charge;
      }
    }
  }
}
