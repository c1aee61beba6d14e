package io.pindown.examples.nvme;

import static io.pindown.examples.nvme.NvmeCommand.littleEndian;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Handshake;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.Transfer;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** One queue of a controller, which is one connection. For one thread. */
record CommandQueue(Endpoint target, RegionPool capsules, int depth, Duration timeout)
    implements AutoCloseable {
  private static final int ANSWER_BYTES = 16;

  /** Makes a queue that has room for so many commands in flight. */
  CommandQueue(Domain domain, int depth, Duration timeout) {
    this(domain.newEndpoint(), domain.newPool(Access.LOCAL_WRITE), depth, timeout);
  }

  /** Connects as the queue of this number, of which 0 is for administration. */
  void connect(InetSocketAddress address, int number, int controller) {
    // The format, the queue, its entries for answers, those for commands less one, the controller.
    short[] fields = {0, (short) number, (short) (depth + 1), (short) depth, (short) controller};
    byte[] greeting = new byte[32];
    littleEndian(MemorySegment.ofArray(greeting)).asShortBuffer().put(fields);
    var options = ConnectOptions.defaults().withHandshake(Handshake.RDMA_CM).withGreeting(greeting);
    target.connect(address, timeout, options);
  }

  /** Sends commands all at once, waits for their answers, and returns the last one's result. */
  long run(NvmeCommand... commands) throws IOException {
    boolean invalidate =
        !target.peer().orElseThrow().lacks().contains(Promise.SEND_WITH_INVALIDATE);
    BitSet unanswered = new BitSet();
    unanswered.set(0, commands.length);
    try (Region answers = capsules.allocate((long) commands.length * ANSWER_BYTES)) {
      List<Transfer> arrivals = new ArrayList<>();
      for (int id = 0; id < commands.length; id++) {
        arrivals.add(target.receive(answers.slice((long) id * ANSWER_BYTES, ANSWER_BYTES)));
        try (Region capsule = capsules.allocate(NvmeCommand.BYTES)) {
          commands[id].copyTo(capsule.segment(), id, invalidate);
          target.send(capsule); // it keeps the bytes until it is done
        }
      }
      long result = 0;
      for (int index = 0; index < commands.length; index++) {
        arrivals.get(index).await(timeout);
        // Answers come in any order, and name their commands.
        ByteBuffer answer = littleEndian(answers.segment().asSlice((long) index * ANSWER_BYTES));
        int id = answer.getChar(12);
        int status = answer.getChar(14) >> 1 & 0x7ff;
        if (!unanswered.get(id)) {
          throw new IOException("The target answered a command that it was not sent.");
        }
        if (status != 0) {
          throw new IOException(
              "The target refused %s, with status 0x%x.".formatted(commands[id], status));
        }
        unanswered.clear(id);
        result = answer.getLong(0);
      }
      return result;
    } catch (PindownException e) {
      String what = e.reason() == Reason.TIMEOUT ? "The target is silent" : "The target went away";
      String left = " with " + unanswered.cardinality() + " commands unanswered. ";
      throw new IOException(what + left + e.getMessage(), e);
    }
  }

  @Override
  public void close() {
    target.close();
    capsules.close();
  }
}
