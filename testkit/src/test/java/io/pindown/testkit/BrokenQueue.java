package io.pindown.testkit;

import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import io.pindown.testkit.MutableWork.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** A simulated queue that gathers its posts until the flush, and is right except for its defect. */
final class BrokenQueue implements DriverQueue {
  private static final int INLINE = 64;
  private static final int READS_SERVED = 16;

  private record Gathered(BrokenConnection connection, MutableWork work) {}

  private final Defect defect;
  private final DriverQueue real;
  private final Revocations revocations;
  private final List<Gathered> gathered = new ArrayList<>();
  private final Set<Integer> closedNumbers = new HashSet<>();

  /** Reports that the simulator did not make, for the next poll. */
  private final List<Consumer<CompletionSink>> ownReports = new ArrayList<>();

  /** Short receives, into which the CPU copies at a poll. */
  private final List<Buffer> copyTargets = new ArrayList<>();

  private final Map<Long, Long> receiveLengths = new HashMap<>();
  private int firstReceiver = CompletionSink.NO_CONNECTION;

  BrokenQueue(Defect defect, DriverQueue real, Revocations revocations) {
    this.defect = defect;
    this.real = real;
    this.revocations = revocations;
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    if (defect == Defect.CLOSED_CONNECTION_STILL_REPORTED && closedNumbers.remove(number)) {
      ownReports.add(sink -> sink.broken(number, Reason.CONNECTION_LOST, "work was flushed"));
    }
    return new BrokenConnection(number, real.newConnection(number, options));
  }

  @Override
  public void postSharedReceive(Work work) {
    real.postSharedReceive(work);
  }

  @Override
  public void cancelSharedReceives() {
    if (defect != Defect.SHARED_RECEIVES_NOT_CANCELLED) {
      real.cancelSharedReceives();
    }
  }

  @Override
  public void flush() {
    reorder();
    int reads = 0;
    int readsServed =
        switch (defect) {
          case SERVES_ZERO_READS -> 0;
          case READS_BEYOND_SIXTEEN_LOST -> READS_SERVED;
          default -> Integer.MAX_VALUE;
        };
    for (Gathered each : gathered) {
      // Gathered views all show what was posted last.
      MutableWork work = defect == Defect.WORK_VIEW_KEPT ? gathered.getLast().work : each.work;
      if (work.opcode != Opcode.READ || ++reads <= readsServed) {
        each.connection.real.post(work);
        revocations.run(work, real::flush);
      }
    }
    gathered.clear();
    real.flush();
  }

  private void reorder() {
    for (int i = gathered.size() - 1; i > 0; i--) {
      Opcode earlier = gathered.get(i - 1).work.opcode;
      Opcode later = gathered.get(i).work.opcode;
      boolean overtakes =
          switch (defect) {
            case WRITE_OVERTAKES_READ -> earlier == Opcode.READ && later == Opcode.WRITE;
            case SHORT_SOURCE_COPIED_AT_POST ->
                earlier == Opcode.READ
                    && gathered.get(i).work.length() <= INLINE
                    && gathered.get(i).work.local.equals(gathered.get(i - 1).work.local);
            case SEND_OVERTAKES_WRITE -> earlier == Opcode.WRITE && later == Opcode.SEND;
            case DECLARED_DISORDER -> earlier != Opcode.SEND || later != Opcode.SEND;
            default -> false;
          };
      if (overtakes) {
        Collections.swap(gathered, i - 1, i);
      }
    }
  }

  @Override
  public boolean poll(CompletionSink sink) {
    ownReports.forEach(report -> report.accept(sink));
    ownReports.clear();
    if (defect == Defect.LATE_COPY_BY_CPU && !closedNumbers.isEmpty()) {
      copyByCpu();
    }
    return real.poll(new BrokenSink(sink));
  }

  private void copyByCpu() {
    copyTargets.forEach(target -> RawMemory.view(target.address(), target.length()).fill((byte) 0));
  }

  @Override
  public boolean arm() {
    return real.arm();
  }

  @Override
  public void close() {
    real.close();
  }

  private final class BrokenConnection implements DriverConnection {
    private final int number;
    private final DriverConnection real;
    private final int revokedBefore = revocations.count();
    private boolean connected;
    private Runnable lateCopy = () -> {};

    BrokenConnection(int number, DriverConnection real) {
      this.number = number;
      this.real = real;
    }

    @Override
    public EndpointAddress address() {
      return real.address();
    }

    @Override
    public void connect(EndpointAddress peer) {
      try {
        real.connect(peer);
      } catch (PindownException e) {
        if (defect != Defect.FOREIGN_ADDRESS_ACCEPTED) {
          throw e;
        }
      }
      connected = true;
    }

    @Override
    public ConnectionLimits limits() {
      ConnectionLimits limits = real.limits();
      return new ConnectionLimits(
          limits.sendDepth(),
          limits.receiveDepth(),
          limits.maxLength(),
          defect == Defect.DECLARED_DISORDER
              ? ConnectionLimits.Ordering.SENDS_ONLY
              : limits.ordering(),
          limits.heartbeat(),
          limits.connectTimeout());
    }

    @Override
    public void post(Work posted) {
      if (defect == Defect.REVOCATION_BREAKS_ALL_CONNECTIONS
          && revocations.count() != revokedBefore) {
        throw new PindownException(Reason.CONNECTION_LOST, "It was closed to revoke a key.");
      }
      lateCopy.run();
      lateCopy = () -> {};
      MutableWork work = MutableWork.copyOf(posted);
      if (work.opcode == Opcode.RECEIVE) {
        postReceive(work, posted.mayInline());
      } else if (defect == Defect.EMPTY_SEND_SKIPPED && work.local.isEmpty()) {
        ownReports.add(sink -> sink.succeeded(work.id));
      } else if (reportsAtPost(work.opcode)) {
        ownReports.add(sink -> sink.succeeded(work.id));
        MemorySegment local = RawMemory.view(work.address(0), work.length());
        MemorySegment remote = RawMemory.view(work.remoteAddress, work.length());
        lateCopy =
            work.opcode == Opcode.READ
                ? () -> local.copyFrom(remote)
                : () -> remote.copyFrom(local);
      } else {
        alter(work);
        gathered.add(new Gathered(this, work));
      }
    }

    /** Returns whether work is reported at once, and done by the CPU only at the next post. */
    private boolean reportsAtPost(Opcode opcode) {
      return (opcode == Opcode.READ && defect == Defect.READ_REPORTED_AT_ITS_POST)
          || (opcode == Opcode.WRITE && defect == Defect.WRITE_REPORTED_AT_ITS_POST);
    }

    private void postReceive(MutableWork work, boolean isPointer) {
      receiveLengths.put(work.id, work.length());
      if (defect == Defect.TOP_BIT_OF_A_LENGTH_LOST) {
        work.local.removeIf(buffer -> buffer.length() == 1L << 31);
      }
      boolean copies =
          defect == Defect.LATE_COPY_BY_CPU
              || (defect == Defect.RECEIVE_COPIED_TO_THE_IOVA && !isPointer);
      if (copies && work.length() <= INLINE) {
        copyTargets.addAll(work.local);
      }
      if (connected || defect != Defect.RECEIVE_BEFORE_CONNECT_LOST) {
        real.post(work);
      }
    }

    private void alter(MutableWork work) {
      switch (defect) {
        case INLINE_DATA_CUT_SHORT -> {
          if (work.opcode == Opcode.WRITE && work.length() <= 4 * INLINE) {
            work.local.replaceAll(buffer ->
                new Buffer(buffer.address(), Math.min(buffer.length(), INLINE), buffer.key()));
          }
        }
        case OPERAND_BYTES_SWAPPED -> work.operand = Long.reverseBytes(work.operand);
        case COMPARE_AND_SWAP_EXCHANGED -> {
          if (work.opcode == Opcode.COMPARE_AND_SWAP) {
            long value = work.operand;
            work.operand = work.expected;
            work.expected = value;
          }
        }
        case IMMEDIATE_BYTES_SWAPPED -> work.immediate = Integer.reverseBytes(work.immediate);
        case IMMEDIATE_ZERO_DROPPED -> work.hasImmediate = work.immediate != 0;
        case BUFFERS_REVERSED -> Collections.reverse(work.local);
        case HEARTBEAT_IS_A_SEND ->
            work.opcode = work.opcode == Opcode.PROBE ? Opcode.SEND : work.opcode;
        default -> {}
      }
    }

    @Override
    public void close() {
      gathered.removeIf(each -> each.connection.equals(this));
      closedNumbers.add(number);
      real.close();
    }
  }

  private final class BrokenSink implements CompletionSink {
    private final CompletionSink sink;

    BrokenSink(CompletionSink sink) {
      this.sink = sink;
    }

    @Override
    public void succeeded(long id) {
      sink.succeeded(id);
    }

    @Override
    public void succeededThrough(long id) {
      sink.succeededThrough(id);
    }

    @Override
    public void received(long id, int connection, long bytes, boolean hasImmediate, int immediate) {
      if (defect == Defect.RECEIVE_COPIED_TO_THE_IOVA) {
        copyByCpu();
        copyTargets.clear();
      }
      boolean asMessage = defect == Defect.WRITE_TAKEN_FOR_A_MESSAGE && hasImmediate && bytes == 0;
      firstReceiver = firstReceiver == NO_CONNECTION ? connection : firstReceiver;
      int named = defect == Defect.SHARED_RECEIVE_NAMES_ONE_CONNECTION ? firstReceiver : connection;
      long length = defect == Defect.RECEIVE_REPORTS_ITS_BUFFER ? receiveLengths.get(id) : bytes;
      sink.received(id, named, asMessage ? 16 : length, hasImmediate, immediate);
    }

    @Override
    public void failed(long id, int connection, Reason reason, String why) {
      if (defect == Defect.FAILURE_THROWN_FROM_POLL) {
        throw new PindownException(reason, why);
      }
      if (defect == Defect.FAILURE_REPORTED_AS_SUCCESS && receiveLengths.containsKey(id)) {
        sink.received(id, connection, receiveLengths.get(id), false, 0);
      } else if (defect == Defect.FAILURE_REPORTED_AS_SUCCESS) {
        sink.succeeded(id);
      } else {
        sink.failed(id, connection, reason, why);
      }
    }

    @Override
    public void peerClosed(int connection, boolean dropped) {
      sink.peerClosed(connection, dropped);
    }

    @Override
    public void invalidated(long remoteKey) {
      sink.invalidated(remoteKey);
    }

    @Override
    public void broken(int connection, Reason reason, String why) {
      sink.broken(connection, reason, why);
    }
  }
}
