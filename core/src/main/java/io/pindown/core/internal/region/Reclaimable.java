package io.pindown.core.internal.region;

/** An owner of idle registrations, which it gives up when a limit is reached. */
public interface Reclaimable extends AutoCloseable {
  /**
   * Revokes idle registrations: at least one if there is any, and about this many bytes. Any thread
   * that has run into a limit may call it, so it must not wait for a lock that is held during a
   * registration.
   *
   * @return the bytes that were given up
   */
  long reclaim(long bytes);

  @Override
  void close();
}
