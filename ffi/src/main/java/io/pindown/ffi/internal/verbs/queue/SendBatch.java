package io.pindown.ffi.internal.verbs.queue;

import static io.pindown.ffi.internal.verbs.call.NativeMemory.getInt;
import static io.pindown.ffi.internal.verbs.call.NativeMemory.getLong;
import static io.pindown.ffi.internal.verbs.call.NativeMemory.putInt;
import static io.pindown.ffi.internal.verbs.call.NativeMemory.putLong;

import io.pindown.ffi.internal.generated.verbs.ibv_send_wr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.DataPathCalls;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A chain of {@code ibv_send_wr} for one queue pair, which one {@code ibv_post_send} hands to the
 * device with one doorbell.
 *
 * <p>Most requests ask for no completion, since a later one's completion covers them. A request is
 * signalled if it is the last of the chain, or if the next one might keep it waiting: a send or a
 * write with immediate data waits for the peer's receive, and a long transfer takes its time. Every
 * sixteenth is signalled too, so that the queue gets room before it runs dry. All are signalled
 * where a failure would otherwise be blamed on an earlier request.
 */
final class SendBatch {
  private static final int CAPACITY = 32;
  private static final int SIGNAL_INTERVAL = 16;
  private static final long LONG_TRANSFER = 16 << 10;

  private static final long SIZE = ibv_send_wr.sizeof();
  private static final long ID = ibv_send_wr.wr_id$offset();
  private static final long NEXT = ibv_send_wr.next$offset();
  private static final long LIST = ibv_send_wr.sg_list$offset();
  private static final long ENTRIES = ibv_send_wr.num_sge$offset();
  private static final long OPCODE = ibv_send_wr.opcode$offset();
  private static final long FLAGS = ibv_send_wr.send_flags$offset();
  private static final long IMMEDIATE = ibv_send_wr.imm_data$offset();
  private static final long UNION = ibv_send_wr.wr$offset();
  private static final long RDMA_ADDRESS = UNION + ibv_send_wr.wr.rdma.remote_addr$offset();
  private static final long RDMA_KEY = UNION + ibv_send_wr.wr.rdma.rkey$offset();
  private static final long ATOMIC_ADDRESS = UNION + ibv_send_wr.wr.atomic.remote_addr$offset();
  private static final long ATOMIC_KEY = UNION + ibv_send_wr.wr.atomic.rkey$offset();
  private static final long COMPARE_OR_ADD = UNION + ibv_send_wr.wr.atomic.compare_add$offset();
  private static final long SWAP = UNION + ibv_send_wr.wr.atomic.swap$offset();

  private final DataPathCalls calls;
  private final int maxBuffers;
  private final boolean signalsAll;
  private final boolean emptyStartsChain;

  /** The distance between requests, each of which is followed by its scatter-gather list. */
  private final long stride;

  /** The requests, then the pointer in which a post returns the request that it rejects. */
  private final MemorySegment memory;

  private final long first;
  private final long rejected;
  private int count;

  /** The connection whose requests are in the chain, or were last, and its queue pair. */
  private @Nullable VerbsConnection connection;

  private long qp;

  /** What completes in place of the last request, if that is to have no completion of its own. */
  private @Nullable Probe confirmation;

  /** Where the next request goes. */
  private long next;

  SendBatch(QueueDomain domain) {
    calls = domain.device().dataPathCalls();
    maxBuffers = domain.maxBuffers();
    signalsAll = domain.device().provider().blamesOldestRequest();
    emptyStartsChain = domain.device().provider().keepsLengthInChain();
    stride = SIZE + RequestWriter.listSize(maxBuffers);
    memory = Arena.ofAuto().allocate((CAPACITY + 1) * stride + Long.BYTES, 64);
    first = memory.address();
    next = first;
    rejected = first + (CAPACITY + 1) * stride;
  }

  /** Converts immediate data between a number and network byte order, in either direction. */
  static int bigEndian(int immediate) {
    return ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN
        ? immediate
        : Integer.reverseBytes(immediate);
  }

  @Nullable VerbsConnection connection() {
    return connection;
  }

  boolean isFull() {
    return count == CAPACITY;
  }

  /** Makes room for one more request of this connection. */
  @SuppressWarnings("ReferenceEquality")
  void gatherFor(VerbsConnection sender, boolean empty) {
    if (connection != sender || isFull() || (emptyStartsChain && empty)) {
      post();
      connection = sender;
      qp = sender.qp;
    }
  }

  /**
   * Appends a request. If it throws, the chain is as it was.
   *
   * @param requestId the {@link RequestId}, to which the kind is added here
   * @param maxInline the most bytes that the queue pair takes inside a request
   */
  void add(Work work, Opcode opcode, long requestId, int maxInline) {
    long request = next;
    setEntries(request, RequestWriter.writeList(work, request + SIZE, maxBuffers, false));
    int flags = work.fenced() ? verbs_h.IBV_SEND_FENCE() : 0;
    boolean slow = work.length() > LONG_TRANSFER;
    long kind = RequestId.READ_OR_WRITE;
    if (opcode == Opcode.READ) {
      writeRemote(work, request, verbs_h.IBV_WR_RDMA_READ());
    } else if (opcode == Opcode.WRITE || opcode == Opcode.SEND) {
      kind = writeOutgoing(work, request);
      slow |= opcode == Opcode.SEND || work.hasImmediate();
      // Inline data is copied when it is posted, which is too early if a read has yet to fill it.
      if (flags == 0 && work.length() > 0 && work.length() <= maxInline && work.mayInline()) {
        flags = verbs_h.IBV_SEND_INLINE();
      }
    } else {
      kind = RequestId.ATOMIC;
      writeAtomic(work, request);
    }
    append(requestId | kind, flags, slow);
  }

  /** Appends a probe, with a whole {@link RequestId}. */
  void add(Probe probe, long requestId) {
    long request = next;
    Probe.Range local = probe.local();
    setEntries(request, local == null ? 0 : 1);
    putInt(request, OPCODE, probe.opcode());
    putLong(request, RDMA_ADDRESS, probe.remote().address());
    putInt(request, RDMA_KEY, probe.remote().key());
    append(requestId, 0, false);
    if (local != null) {
      setBufferOfLast(local);
    }
  }

  /** Replaces the one buffer of the last request. */
  void setBufferOfLast(Probe.Range buffer) {
    RequestWriter.writeEntry(next - stride + SIZE, buffer.address(), buffer.length(), buffer.key());
  }

  /** Asks for no completion of the last request. If it ends the chain, the probe follows it. */
  void unsignalLast(@Nullable Probe instead) {
    unsignal(next - stride);
    confirmation = instead;
  }

  private static void unsignal(long request) {
    putInt(request, FLAGS, getInt(request, FLAGS) & ~verbs_h.IBV_SEND_SIGNALED());
  }

  private static void setEntries(long request, int entries) {
    putInt(request, ENTRIES, entries);
    putLong(request, LIST, RequestWriter.listOrNull(request + SIZE, entries));
  }

  private void append(long requestId, int flags, boolean slow) {
    long request = next;
    putLong(request, ID, requestId);
    putInt(request, FLAGS, flags | verbs_h.IBV_SEND_SIGNALED());
    putLong(request, NEXT, 0);
    if (count > 0) {
      chain(request - stride, request, slow || signalsAll || count % SIGNAL_INTERVAL == 0);
    }
    count++;
    confirmation = null;
    next = request + stride;
  }

  /** Each request is written as the last of the chain. This corrects one that no longer is. */
  private static void chain(long previous, long request, boolean staysSignalled) {
    putLong(previous, NEXT, request);
    if (!staysSignalled) {
      unsignal(previous);
    }
  }

  /** Posts the chain, if there is one, and starts a new one. */
  void post() {
    if (count > 0) {
      if (confirmation != null) {
        add(confirmation, getLong(next - stride, ID));
      }
      clear();
      VerbsConnection sender = Objects.requireNonNull(connection);
      int result;
      try {
        result = sender.hasPostFailed() ? 0 : calls.postSend(qp, first, rejected);
      } finally {
        Reference.reachabilityFence(memory);
      }
      if (result != 0) {
        // Some providers fail after queueing a request, so the work cannot simply be refused.
        sender.postFailed("ibv_post_send", result);
      }
    }
  }

  /** Drops the requests of a connection that is closing. */
  @SuppressWarnings("ReferenceEquality")
  void forget(VerbsConnection closing) {
    if (connection == closing) {
      clear();
      connection = null;
    }
  }

  private void clear() {
    count = 0;
    next = first;
  }

  private static void writeRemote(Work work, long request, int opcode) {
    putInt(request, OPCODE, opcode);
    putLong(request, RDMA_ADDRESS, work.remoteAddress());
    putInt(request, RDMA_KEY, (int) work.remoteKey());
  }

  /** Writes a send or a write, and returns its kind. */
  private static long writeOutgoing(Work work, long request) {
    boolean immediate = work.hasImmediate();
    putInt(request, IMMEDIATE, immediate ? bigEndian(work.immediate()) : 0);
    if (work.opcode() == Opcode.SEND) {
      putInt(request, OPCODE, immediate ? verbs_h.IBV_WR_SEND_WITH_IMM() : verbs_h.IBV_WR_SEND());
      return RequestId.SEND;
    }
    writeRemote(
        work,
        request,
        immediate ? verbs_h.IBV_WR_RDMA_WRITE_WITH_IMM() : verbs_h.IBV_WR_RDMA_WRITE());
    return RequestId.READ_OR_WRITE;
  }

  private static void writeAtomic(Work work, long request) {
    switch (work.opcode()) {
      case FETCH_AND_ADD -> {
        putInt(request, OPCODE, verbs_h.IBV_WR_ATOMIC_FETCH_AND_ADD());
        putLong(request, COMPARE_OR_ADD, work.operand());
      }
      case COMPARE_AND_SWAP -> {
        putInt(request, OPCODE, verbs_h.IBV_WR_ATOMIC_CMP_AND_SWP());
        putLong(request, COMPARE_OR_ADD, work.expected());
        putLong(request, SWAP, work.operand());
      }
      default -> throw new IllegalArgumentException(work.opcode() + " on the send queue");
    }
    putLong(request, ATOMIC_ADDRESS, work.remoteAddress());
    putInt(request, ATOMIC_KEY, (int) work.remoteKey());
  }
}
