package io.pindown.core.internal.queue;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import io.pindown.spi.Work.Opcode;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Checks operations, holds their regions and submits them to a connection. The caller does not hold
 * the queue's lock. A call that returns false or throws an exception has changed nothing.
 */
@SuppressWarnings("ReferenceEquality")
final class Submitter {
  /** Stands for no immediate data where an operand is expected: no {@code int} has this value. */
  static final long NO_IMMEDIATE = Long.MIN_VALUE;

  static final int WORD = Long.BYTES;

  private Submitter() {}

  /**
   * Submits an operation. On connection 0 it is a shared receive.
   *
   * <p>This method is too long for the JIT to inline, on purpose. Inlined into its callers, the
   * driver's accesses to native memory would lie beyond the deepest level of inlining, and an
   * operation would take twice the time.
   *
   * @param local the one local region, unless there is a list
   * @param length the bytes to use of the local regions, from the offset or the start of the list
   * @param remote null for a send or a receive
   * @param operand the value of an atomic operation; otherwise immediate data or {@link
   *     #NO_IMMEDIATE}
   * @param transfer an endpoint's transfer, which starts at once and not at the next flush
   * @return false if there is no room
   */
  static boolean submit(
      QueueConnection connection,
      Opcode opcode,
      @Nullable Region local,
      @Nullable List<? extends Region> list,
      long offset,
      long length,
      @Nullable RemoteRegion remote,
      long remoteOffset,
      long operand,
      long expected,
      long token,
      @Nullable PostedTransfer transfer) {
    if (remote == null) {
      if (opcode != Opcode.SEND && opcode != Opcode.RECEIVE) {
        throw new NullPointerException("the remote region");
      }
    } else if (remoteOffset < 0 || length > remote.length() - remoteOffset) {
      throw Refusals.outOfBounds(opcode, "remote", remoteOffset, length, remote.length());
    }
    Queue queue = connection.queue;
    long self = Thread.currentThread().threadId();
    try {
      queue.lock(self);
      OperationRing ring = opcode == Opcode.RECEIVE ? connection.receives : connection.sends;
      Operation operation = nextSlot(connection, ring, opcode, length);
      if (operation == null) {
        queue.unlock();
        return false;
      }
      operation.reset(opcode);
      operation.token = token;
      if (remote != null) {
        operation.setRemote(remote.address() + remoteOffset, remote.key());
      }
      try {
        if (transfer != null) {
          operation.transfer = transfer;
        }
        if (opcode != Opcode.READ) {
          setOperands(connection, operation, length, operand, expected);
        }
        if (list == null) {
          addBuffer(queue, operation, local, offset, length);
        } else {
          addBuffers(queue, operation, list, length);
        }
        if (connection.number == WorkIds.SHARED) {
          sharedReceives(queue, length).submit(operation);
        } else {
          connection.submit(ring, operation);
        }
      } catch (RuntimeException e) {
        queue.references.releaseUnposted(operation);
        throw e;
      }

      if (transfer != null) {
        queue.flush();
      }
      queue.unlock();
      return true;
    } catch (Throwable e) {
      if (queue.holder == self) {
        queue.thrown = e;
        queue.holder = QueueLock.ABANDONED;
      }
      queue.afterThrow(e);
      throw e;
    }
  }

  private static @Nullable Operation nextSlot(
      QueueConnection connection, OperationRing ring, Opcode opcode, long length) {
    if (connection.routine && (opcode != Opcode.RECEIVE || connection.queue.shared == null)) {
      return ring.hasRoom() ? ring.nextSlot() : null;
    }
    if (connection.number == WorkIds.SHARED && opcode == Opcode.RECEIVE) {
      return sharedReceives(connection.queue, length).nextSlot();
    }
    return admits(connection, opcode, length) && ring.hasRoom() ? ring.nextSlot() : null;
  }

  private static SharedReceives sharedReceives(Queue queue, long length) {
    if (queue.isClosed()) {
      throw Refusals.of(Reason.CLOSED, Opcode.RECEIVE, length, "the queue is closed.");
    }
    if (queue.shared == null) {
      throw Refusals.of(
          Reason.INVALID_STATE,
          Opcode.RECEIVE,
          length,
          "the queue has no shared receives. Post it on a connection, or create the queue with WorkQueueOptions.withSharedReceiveDepth.");
    }
    return queue.shared;
  }

  private static boolean admits(QueueConnection connection, Opcode opcode, long length) {
    boolean receive = opcode == Opcode.RECEIVE;
    if (connection.closed || (connection.closing && !receive)) {
      throw Refusals.of(Reason.CLOSED, opcode, length, "the endpoint is closed.");
    }
    if (receive && connection.queue.shared != null) {
      throw Refusals.of(
          Reason.INVALID_STATE,
          opcode,
          length,
          "the connections of this queue share their receives. Post it with WorkQueue.receive.");
    }
    if (!receive && !connection.takesSends()) {
      throw Refusals.of(
          Reason.INVALID_STATE,
          opcode,
          length,
          "the endpoint is not connected. Call connect on both sides first.");
    }
    return !(connection instanceof PolledConnection polled) || polled.mayComplete(opcode, length);
  }

  private static void setOperands(
      QueueConnection connection, Operation operation, long length, long operand, long expected) {
    Queue queue = connection.queue;
    Opcode opcode = operation.opcode();
    if (opcode == Opcode.FETCH_AND_ADD || opcode == Opcode.COMPARE_AND_SWAP) {
      require(queue, queue.capabilities.atomics(), opcode, WORD, "atomic operations", "atomics");
      if (operation.remoteStart() % WORD != 0) {
        throw Refusals.of(
            Reason.INVALID_ARGUMENT,
            opcode,
            WORD,
            "the remote word at 0x%x is not aligned to 8 bytes. Have the peer allocate it with that alignment."
                .formatted(operation.remoteStart()));
      }
      operation.setAtomic(operand, expected);
    } else if (operand != NO_IMMEDIATE) {
      boolean supported = queue.capabilities.immediateData();
      require(queue, supported, opcode, length, "immediate data", "immediateData");
      operation.setImmediate((int) operand);
    }
    long most = Math.min(queue.capabilities.maxMessageLength(), connection.sends.maxLength);
    if (length > most && operation.isIndivisible()) {
      throw Refusals.messageTooLarge(opcode, length, most);
    }
  }

  private static void addBuffers(
      Queue queue, Operation operation, List<? extends Region> list, long length) {
    int count = list.size();
    requireListSupport(queue, operation.opcode(), count, length);
    operation.reserveBuffers(count);
    for (int index = 0; index < count && operation.bytes() < length; index++) {
      Region local = list.get(index);
      long bytes = Math.min(local.length(), length - operation.bytes());
      addBuffer(queue, operation, local, 0, bytes);
    }
  }

  private static void addBuffer(
      Queue queue, Operation operation, @Nullable Region local, long offset, long length) {
    if (!(local instanceof AbstractRegion region)) {
      Objects.requireNonNull(local, "the local region");
      throw Refusals.of(
          Reason.INVALID_ARGUMENT,
          operation.opcode(),
          length,
          "the local region is a wrapper or a mock. Pass the one that Pindown gave.");
    }
    Registration registration = region.registration();
    operation.addBuffer(region, region.localAddress() + offset, length, registration.localKey());
    queue.references.hold(operation, region, registration);
    long room = region.length() - offset;
    if ((offset | room | (length - 1) | (room - length)) < 0) {
      throw Refusals.outOfBounds(operation.opcode(), "local", offset, length, region.length());
    }
    if (operation.writesLocally()
        && (region.isReadOnly() || !registration.access().includes(Access.LOCAL_WRITE))) {
      throw Refusals.notWritable(operation.opcode(), region, length);
    }
    if (registration.isConfined()) {
      ConfinedMemory.admit(operation, region, length);
    }
  }

  private static void requireListSupport(Queue queue, Opcode opcode, int count, long length) {
    boolean message = opcode == Opcode.SEND || opcode == Opcode.RECEIVE;
    if (count == 0 && !message) {
      throw Refusals.of(Reason.INVALID_ARGUMENT, opcode, length, "the list of regions is empty.");
    }
    if (count == 0) {
      boolean supported = queue.capabilities.emptyMessages();
      require(queue, supported, opcode, length, "empty messages", "emptyMessages");
    }
    int most = queue.capabilities.maxMessageRegions();
    if (message && count > most) {
      throw Refusals.of(
          most == 1 ? Reason.UNSUPPORTED : Reason.TOO_LARGE,
          opcode,
          length,
          "the list has %d regions, and a message on %s has at most %d (Capabilities.maxMessageRegions). Copy some together."
              .formatted(count, queue.device, most));
    }
  }

  private static void require(
      Queue queue, boolean supported, Opcode opcode, long length, String feature, String flag) {
    if (!supported) {
      throw Refusals.of(
          Reason.UNSUPPORTED,
          opcode,
          length,
          "%s has no %s. Capabilities.%s() says so beforehand."
              .formatted(queue.device, feature, flag));
    }
  }

  static long lengthOf(List<? extends Region> regions) {
    long length = 0;
    for (int index = 0; index < regions.size(); index++) {
      length += regions.get(index).length();
    }
    return length;
  }
}
