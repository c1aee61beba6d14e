package io.pindown.spi;

/**
 * One piece of work for {@link DriverConnection#post}: a view that is valid only during that call.
 * Drivers do not implement it. Its local bytes are a list of buffers, which may be empty.
 */
public interface Work {
  /** What to do. A constant that is added later is posted only to a driver that asks for it. */
  enum Opcode {
    /** Copies remote bytes into the buffers. */
    READ,
    /**
     * Copies the buffers to remote bytes. With immediate data it also ends the peer's oldest
     * receive.
     */
    WRITE,
    /** Sends the buffers into the peer's oldest receive. */
    SEND,
    /** Offers the buffers for the peer's next send. */
    RECEIVE,
    /** Adds {@link #operand} to the remote word, and puts its old value in the one buffer. */
    FETCH_AND_ADD,
    /**
     * Sets the remote word to {@link #operand} if it is {@link #expected}; the buffer gets the old
     * value.
     */
    COMPARE_AND_SWAP,
    /**
     * A heartbeat, with no buffer and no key. It succeeds if the peer's end of the connection
     * answers, and the peer's application sees nothing of it. On verbs it is a write of no bytes.
     */
    PROBE
  }

  /**
   * Returns what to call this work in reports: a number that is not negative. The ids of one
   * connection's send queue go up by one from post to post, as do those of its receives, and the
   * low 32 bits wrap around.
   */
  long id();

  /** Returns what to do. */
  Opcode opcode();

  /** Returns the number of buffers: at most {@code Capabilities.maxMessageRegions()}. */
  int buffers();

  /** Returns a buffer's first byte, as its key knows it. That need not be a virtual address. */
  long address(int buffer);

  /** Returns a buffer's length, which is at least 1. */
  long length(int buffer);

  /** Returns a buffer's local key. */
  long key(int buffer);

  /** Returns the length of all buffers together. */
  long length();

  /**
   * Returns whether the buffers are known to be host memory that is mapped at their {@link
   * #address}. Only then may the CPU read them to send them inline: other buffers may be on a GPU,
   * or have an IOVA.
   */
  boolean mayInline();

  /** Returns the first remote byte of a read, a write or an atomic operation. */
  long remoteAddress();

  /** Returns the peer's key for those bytes. It comes from a peer, so it may be any 64 bits. */
  long remoteKey();

  /** Returns the addend of a fetch-and-add, or the new value of a compare-and-swap. */
  long operand();

  /** Returns the value that a compare-and-swap expects. */
  long expected();

  /** Returns whether this send or write carries immediate data. */
  boolean hasImmediate();

  /** Returns the immediate data as a number. On verbs it travels big-endian. */
  int immediate();

  /** Returns whether this must not start before earlier reads and atomic operations are done. */
  boolean fenced();
}
