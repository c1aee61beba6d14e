package io.pindown.core.internal.queue;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.core.internal.queue.RegionHolds.Hold;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.spi.Work.Opcode;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Checks operations, holds their regions and submits them to one queue. The caller does not hold
 * the engine's lock. A method that returns false or throws has changed nothing.
 */
public final class Submitter {
  /** Stands for no immediate data where an operand is expected: no {@code int} has this value. */
  public static final long NO_IMMEDIATE = Long.MIN_VALUE;

  /** The length of the word of an atomic operation. */
  public static final int WORD = Long.BYTES;

  private final QueueEngine engine;
  private final @Nullable SharedReceives shared;
  private final RegionHolds holds;
  private final Capabilities capabilities;
  private final String device;
  private final long maxMessageLength;
  private final boolean flushAtOnce;

  /**
   * Serves an engine.
   *
   * @param flushAtOnce true for an endpoint, whose operations start without waiting for others to
   *     join them
   */
  public Submitter(
      QueueEngine engine, QueueOwner owner, DomainRegistrations domain, boolean flushAtOnce) {
    this.engine = engine;
    this.shared = engine.shared();
    this.holds = new RegionHolds(engine, owner, domain);
    this.capabilities = domain.capabilities();
    this.device = engine.device();
    this.maxMessageLength = capabilities.maxMessageLength();
    this.flushAtOnce = flushAtOnce;
  }

  /** Returns the holds of the operations that were submitted. */
  public RegionHolds holds() {
    return holds;
  }

  /** Leaves the registrations that the queue has used, once it is closed and empty. */
  public void close() {
    holds.releaseAbandoned();
    holds.close();
  }

  /**
   * Submits an operation on part of one region.
   *
   * @param connection null for a shared receive
   * @param operand the value of an atomic operation; otherwise immediate data or {@link
   *     #NO_IMMEDIATE}
   * @return false if there is no room
   */
  public boolean submit(
      @Nullable ManagedConnection connection,
      Opcode opcode,
      Region local,
      long offset,
      long length,
      long remoteAddress,
      long remoteKey,
      long operand,
      long expected,
      long token,
      @Nullable Object attachment) {
    Operation operation = null;
    boolean refused = true;
    engine.lock();
    try {
      operation = prepare(connection, opcode, length);
      if (operation != null) {
        addBuffer(operation, connection, opcode, local, offset, length, false);
        operation.setRemote(remoteAddress, remoteKey);
        if (opcode != Opcode.READ) {
          describe(operation, opcode, remoteAddress, operand, expected);
        }
        commit(connection, operation, token, attachment);
      }
      refused = false;
      return operation != null;
    } finally {
      unlock(refused, operation);
    }
  }

  /**
   * Submits an operation on a list of regions, as {@link #submit} does.
   *
   * @param length the bytes to use of the regions, counted from the first
   */
  public boolean submitList(
      @Nullable ManagedConnection connection,
      Opcode opcode,
      List<? extends Region> locals,
      long length,
      long remoteAddress,
      long remoteKey,
      long immediate,
      long token,
      @Nullable Object attachment) {
    int count = locals.size();
    requireListSupport(opcode, count, length);
    Operation operation = null;
    boolean refused = true;
    engine.lock();
    try {
      operation = prepare(connection, opcode, length);
      if (operation != null) {
        operation.reserveBuffers(count);
        for (int index = 0; index < count && operation.bytes() < length; index++) {
          Region local = locals.get(index);
          addBuffer(
              operation,
              connection,
              opcode,
              local,
              0,
              Math.min(local.length(), length - operation.bytes()),
              true);
        }
        operation.setRemote(remoteAddress, remoteKey);
        describe(operation, opcode, remoteAddress, immediate, 0);
        commit(connection, operation, token, attachment);
      }
      refused = false;
      return operation != null;
    } finally {
      unlock(refused, operation);
    }
  }

  private void unlock(boolean refused, @Nullable Operation operation) {
    if (refused && operation != null) {
      holds.abandon(operation);
    }
    engine.unlock();
    if (refused) {
      holds.releaseAbandoned();
    }
  }

  private @Nullable Operation prepare(
      @Nullable ManagedConnection connection, Opcode opcode, long length) {
    if (connection == null) {
      return prepareShared(length);
    }
    if (connection.isClosed()) {
      throw Refusals.of(Reason.CLOSED, opcode, length, "the endpoint is closed.");
    }
    if (opcode == Opcode.RECEIVE && shared != null) {
      throw Refusals.of(
          Reason.INVALID_STATE,
          opcode,
          length,
          "the connections of this queue share their receives. Post it with WorkQueue.receive.");
    }
    return connection.hasRoom(opcode) ? connection.prepare(opcode) : null;
  }

  private @Nullable Operation prepareShared(long length) {
    if (engine.isClosed()) {
      throw Refusals.of(Reason.CLOSED, Opcode.RECEIVE, length, "the queue is closed.");
    }
    if (shared == null) {
      throw Refusals.of(
          Reason.INVALID_STATE,
          Opcode.RECEIVE,
          length,
          "the queue has no shared receives. Post it on a connection, or create the queue with WorkQueueOptions.withSharedReceiveDepth.");
    }
    return shared.hasRoom() ? shared.prepare() : null;
  }

  private void addBuffer(
      Operation operation,
      @Nullable ManagedConnection connection,
      Opcode opcode,
      Region local,
      long offset,
      long length,
      boolean listed) {
    Hold hold =
        holds.acquire(
            local, connection == null ? RegionHolds.SHARED : connection.number(), opcode, length);
    // Added before the checks, so that a refusal gives the hold up with the others.
    if (listed) {
      operation.addBuffer(hold.address + offset, length, hold.key, hold.pooled, hold.index);
    } else {
      operation.setBuffer(hold.address + offset, length, hold.key, hold.pooled, hold.index);
    }
    if (!hold.contains(offset, length)) {
      throw outOfBounds(opcode, "local", offset, length, hold.length);
    }
    if (!hold.writable && opcode != Opcode.WRITE && opcode != Opcode.SEND) {
      throw notWritable(opcode, local, length);
    }
  }

  private static PindownException notWritable(Opcode opcode, Region local, long length) {
    return local.access().includes(Access.LOCAL_WRITE)
        ? Refusals.of(
            Reason.READ_ONLY,
            opcode,
            length,
            "the target's segment is read-only. Use a writable one.")
        : Refusals.of(
            Reason.ACCESS_DENIED,
            opcode,
            length,
            "the target has only " + local.access() + ". Register it with LOCAL_WRITE.");
  }

  private void describe(
      Operation operation, Opcode opcode, long remoteAddress, long operand, long expected) {
    if (opcode == Opcode.FETCH_AND_ADD || opcode == Opcode.COMPARE_AND_SWAP) {
      requireAtomics(opcode, remoteAddress);
      operation.setAtomic(operand, expected);
    } else if (operand != NO_IMMEDIATE) {
      require(
          capabilities.immediateData(),
          opcode,
          operation.bytes(),
          "immediate data",
          "immediateData");
      operation.setImmediate((int) operand);
    }
    if (opcode == Opcode.SEND && operation.bytes() > maxMessageLength) {
      throw Refusals.messageTooLarge(operation.opcode(), operation.bytes(), maxMessageLength);
    }
  }

  private void commit(
      @Nullable ManagedConnection connection,
      Operation operation,
      long token,
      @Nullable Object attachment) {
    operation.token = token;
    if (connection == null) {
      Objects.requireNonNull(shared).submit(operation);
    } else {
      connection.submit(operation);
    }
    if (attachment != null) {
      operation.attachment = attachment;
    }
    if (flushAtOnce) {
      engine.flush();
    }
  }

  private void requireAtomics(Opcode opcode, long remoteAddress) {
    require(capabilities.atomics(), opcode, WORD, "atomic operations", "atomics");
    if (remoteAddress % WORD != 0) {
      throw Refusals.of(
          Reason.INVALID_ARGUMENT,
          opcode,
          WORD,
          "the remote word at 0x%x is not aligned to 8 bytes. Have the peer allocate it with that alignment."
              .formatted(remoteAddress));
    }
  }

  private void requireListSupport(Opcode opcode, int count, long length) {
    boolean message = opcode == Opcode.SEND || opcode == Opcode.RECEIVE;
    if (count == 0 && !message) {
      throw Refusals.of(Reason.INVALID_ARGUMENT, opcode, length, "the list of regions is empty.");
    }
    if (count == 0) {
      require(capabilities.emptyMessages(), opcode, length, "empty messages", "emptyMessages");
    }
    if (message && count > capabilities.maxMessageRegions()) {
      throw Refusals.of(
          capabilities.maxMessageRegions() == 1 ? Reason.UNSUPPORTED : Reason.TOO_LARGE,
          opcode,
          length,
          "the list has %d regions, and a message on %s has at most %d (Capabilities.maxMessageRegions). Copy some together."
              .formatted(count, device, capabilities.maxMessageRegions()));
    }
  }

  private void require(boolean supported, Opcode opcode, long length, String feature, String flag) {
    if (!supported) {
      throw Refusals.of(
          Reason.UNSUPPORTED,
          opcode,
          length,
          "%s has no %s. Capabilities.%s() says so beforehand.".formatted(device, feature, flag));
    }
  }

  /** Returns the length of all these regions together. */
  public static long lengthOf(List<? extends Region> regions) {
    long length = 0;
    for (int index = 0; index < regions.size(); index++) {
      length += regions.get(index).length();
    }
    return length;
  }

  /** Returns the address of a part of a remote region, or refuses a part that is not inside it. */
  public static long addressIn(RemoteRegion remote, long offset, long length, Opcode opcode) {
    if (offset < 0 || length > remote.length() - offset) {
      throw outOfBounds(opcode, "remote", offset, length, remote.length());
    }
    return remote.address() + offset;
  }

  private static PindownException outOfBounds(
      Opcode opcode, String side, long offset, long length, long size) {
    String remedy =
        length == 0
            ? "For a message of no bytes, pass an empty list of regions."
            : "Choose a part inside it.";
    return new PindownException(
        Reason.OUT_OF_BOUNDS,
        "Cannot %s %d bytes at offset %d of a %s region of %d bytes. %s"
            .formatted(Operation.verb(opcode), length, offset, side, size, remedy));
  }
}
