package io.pindown.driver.libfabric.internal;

import io.pindown.ffi.internal.fabric.Fid;
import java.util.ArrayDeque;
import java.util.function.Function;

/** libfabric's objects, to be closed in the reverse of the order in which they were opened. */
final class Resources implements AutoCloseable {
  private final ArrayDeque<Fid> opened = new ArrayDeque<>();

  /** Builds something that takes over the resources it opens. If that fails, they are closed. */
  static <T> T build(Function<Resources, T> builder) {
    Resources resources = new Resources();
    try {
      return builder.apply(resources);
    } catch (RuntimeException | Error e) {
      resources.close();
      throw e;
    }
  }

  <T extends Fid> T add(T resource) {
    opened.push(resource);
    return resource;
  }

  @Override
  public void close() {
    Fid last = opened.poll();
    if (last != null) {
      try (this) {
        last.close();
      }
    }
  }
}
