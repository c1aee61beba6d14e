package io.pindown;

import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;

/**
 * A protection domain: its keys work only with its endpoints. Closing it closes its listeners,
 * endpoints, work queues, caches and pools, revokes its keys, and reports regions that were left
 * open.
 */
public interface Domain extends AutoCloseable {
  /** Returns the device that this domain is on. */
  Device device();

  /** Registers exactly these bytes with exactly these rights. The caller closes the region. */
  default Region register(MemorySegment segment, Access access) {
    return register(segment, access, RegisterOptions.defaults());
  }

  /**
   * Registers exactly these bytes with exactly these rights. The caller closes the region. For a
   * confined arena, call this on the arena's own thread.
   *
   * <p>The remote key dies when the region or the segment's arena is closed. Close the region
   * before you free its memory in a way that no arena sees, such as {@code munmap}.
   */
  Region register(MemorySegment segment, Access access, RegisterOptions options);

  /** Registers a direct buffer from its position to its limit, and keeps it reachable. */
  default Region register(ByteBuffer buffer, Access access) {
    return register(MemorySegment.ofBuffer(buffer), access);
  }

  /** Registers a direct buffer from its position to its limit, and keeps it reachable. */
  default Region register(ByteBuffer buffer, Access access, RegisterOptions options) {
    return register(MemorySegment.ofBuffer(buffer), access, options);
  }

  /**
   * Registers a range of a dma-buf, such as GPU memory. The region has keys, slices and transfers,
   * but no segment. It needs {@link Capabilities#dmaBuf()}. The caller closes the region, and does
   * so before it frees the memory.
   */
  Region register(DmaBuf buffer, Access access);

  /** Creates a registration cache with the default bounds, which the caller closes. */
  default RegionCache newCache() {
    return newCache(CacheOptions.defaults());
  }

  /** Creates a registration cache, which the caller closes. */
  RegionCache newCache(CacheOptions options);

  /** Creates a pool of registered buffers with the default bounds, which the caller closes. */
  default RegionPool newPool(Access access) {
    return newPool(access, PoolOptions.defaults());
  }

  /** Creates a pool of registered buffers, which the caller closes. */
  RegionPool newPool(Access access, PoolOptions options);

  /** Creates an unconnected endpoint with the default options, which the caller closes. */
  default Endpoint newEndpoint() {
    return newEndpoint(EndpointOptions.defaults());
  }

  /** Creates an unconnected endpoint, which the caller closes. */
  Endpoint newEndpoint(EndpointOptions options);

  /** Listens with the default options. */
  default Listener listen(InetSocketAddress address) {
    return listen(address, ListenOptions.defaults());
  }

  /**
   * Listens on exactly this TCP address for peers that call {@link #connect}. The caller closes the
   * listener.
   *
   * <p>Only {@link ListenOptions#withTls} authenticates peers. A peer that is let in can reach
   * every region of this domain whose key it has or can guess, with that region's rights.
   */
  Listener listen(InetSocketAddress address, ListenOptions options);

  /** Connects to a listener with the default options. */
  default Endpoint connect(InetSocketAddress listener, Duration timeout) {
    return connect(listener, timeout, ConnectOptions.defaults());
  }

  /**
   * Connects to a listener, and returns an endpoint that is connected on both sides. The caller
   * closes it.
   *
   * @throws PindownException with {@code CONNECTION_REFUSED} if nothing listens there, it is no
   *     listener for this kind of device, or it turned us away; or with {@code TIMEOUT}
   */
  Endpoint connect(InetSocketAddress listener, Duration timeout, ConnectOptions options);

  /** Creates a work queue with the default options, which the caller closes. */
  default WorkQueue newWorkQueue() {
    return newWorkQueue(WorkQueueOptions.defaults());
  }

  /** Creates a work queue, which the caller closes. */
  WorkQueue newWorkQueue(WorkQueueOptions options);

  /** Returns a snapshot of the domain's counts. It works after {@link #close()} too. */
  DomainStats stats();

  /** Returns the {@code struct ibv_pd*} on a verbs device, valid until the domain is closed. */
  Optional<MemorySegment> nativeHandle();

  @Override
  void close();
}
