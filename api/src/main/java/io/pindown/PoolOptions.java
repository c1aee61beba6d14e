package io.pindown;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;

/** Options for {@link Domain#newPool}. Immutable: each {@code with} method returns a copy. */
public final class PoolOptions extends Value<PoolOptions> {
  private static final PoolOptions DEFAULTS = new PoolOptions();

  private long maxBytes = 1L << 30;
  private Duration maxWait = Duration.ofSeconds(1);
  private Duration idleTimeout = Duration.ofSeconds(30);
  private boolean zeroed;
  private boolean sharedKeys;
  private boolean hugePages = true;
  private OptionalInt numaNode = OptionalInt.empty();
  private boolean deviceNumaNode;
  private Optional<String> name = Optional.empty();

  private PoolOptions() {}

  /** Returns the default options. */
  public static PoolOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the most bytes that the pool registers, in whole pages; 1 GiB by default. */
  public long maxBytes() {
    return maxBytes;
  }

  /** Sets {@link #maxBytes()}. */
  public PoolOptions withMaxBytes(long maxBytes) {
    return with(copy -> copy.maxBytes = Checks.positive("maxBytes", maxBytes));
  }

  /** Returns how long {@link RegionPool#allocate(long)} waits for room; one second by default. */
  public Duration maxWait() {
    return maxWait;
  }

  /** Sets {@link #maxWait()}. */
  public PoolOptions withMaxWait(Duration maxWait) {
    return with(copy -> copy.maxWait = Checks.notNegative("maxWait", maxWait));
  }

  /** Returns how long unused memory is kept before it is given back; 30 seconds by default. */
  public Duration idleTimeout() {
    return idleTimeout;
  }

  /** Sets {@link #idleTimeout()}. */
  public PoolOptions withIdleTimeout(Duration idleTimeout) {
    return with(copy -> copy.idleTimeout = Checks.notNegative("idleTimeout", idleTimeout));
  }

  /**
   * Returns whether a buffer's remote key is that of its whole slab; off by default. Such a key
   * costs nothing, but it opens the other buffers and outlives this one, and buffers are not zeroed
   * for it. It is for peers that are trusted with the whole pool.
   */
  public boolean sharedKeys() {
    return sharedKeys;
  }

  /** Sets {@link #sharedKeys()}. */
  public PoolOptions withSharedKeys(boolean sharedKeys) {
    return with(copy -> copy.sharedKeys = sharedKeys);
  }

  /**
   * Returns whether every buffer is zeroed before it is handed out; off by default. Buffers that a
   * peer can read, with {@code REMOTE_READ} or {@code REMOTE_ATOMIC}, are zeroed without it.
   */
  public boolean zeroed() {
    return zeroed;
  }

  /** Sets {@link #zeroed()}. */
  public PoolOptions withZeroed(boolean zeroed) {
    return with(copy -> copy.zeroed = zeroed);
  }

  /** Returns whether the pool uses huge pages where it can get them; on by default. */
  public boolean hugePages() {
    return hugePages;
  }

  /** Sets {@link #hugePages()}. */
  public PoolOptions withHugePages(boolean hugePages) {
    return with(copy -> copy.hugePages = hugePages);
  }

  /**
   * Returns the NUMA node that the pool takes its memory from, while that node has any free. By
   * default there is none, and the kernel chooses. {@link Domain#newPool} refuses a node that the
   * process cannot use.
   */
  public OptionalInt numaNode() {
    return numaNode;
  }

  /** Sets {@link #numaNode()}, and turns {@link #deviceNumaNode()} off. */
  public PoolOptions withNumaNode(int node) {
    return with(copy -> {
      copy.numaNode = OptionalInt.of(Checks.within("numaNode", node, 0, Integer.MAX_VALUE));
      copy.deviceNumaNode = false;
    });
  }

  /**
   * Returns whether the pool takes its memory from the device's {@linkplain Capabilities#numaNode()
   * NUMA node}; off by default. If that node is unknown or cannot be used, the kernel chooses.
   */
  public boolean deviceNumaNode() {
    return deviceNumaNode;
  }

  /** Sets {@link #deviceNumaNode()}. Turning it on clears {@link #numaNode()}. */
  public PoolOptions withDeviceNumaNode(boolean deviceNumaNode) {
    return with(copy -> {
      copy.deviceNumaNode = deviceNumaNode;
      copy.numaNode = deviceNumaNode ? OptionalInt.empty() : numaNode;
    });
  }

  /**
   * Returns the pool's name in JMX and Flight Recorder; by default it gets one like {@code pool-7}.
   */
  public Optional<String> name() {
    return name;
  }

  /** Sets {@link #name()}. */
  public PoolOptions withName(String name) {
    return with(copy -> copy.name = Checks.name(name));
  }
}
