package io.pindown.examples.nvme;

import static io.pindown.examples.nvme.NvmeCommand.littleEndian;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Domain;
import io.pindown.Handshake;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** One queue of a controller, which is one connection. For one thread. */
final class CommandQueue implements AutoCloseable {
  private static final int ANSWER_BYTES = 16;

  /** What to do with the result of a command that has succeeded, while its buffer is open. */
  interface Then {
    void accept(long result) throws IOException;
  }

  private record InFlight(NvmeCommand command, @Nullable Region buffer, Then then) {}

  private final int depth;
  private final Duration timeout;
  private final Arena arena = Arena.ofShared();
  private final WorkQueue queue;
  private final Connection connection;
  private final Region commands;
  private final Region answers;
  private final Map<Integer, InFlight> inFlight = new HashMap<>();

  /** The offsets in {@link #answers} of those that have arrived. */
  private final Queue<Long> arrived = new ArrayDeque<>();

  private boolean invalidates;

  /** Makes a queue that has room for so many commands in flight. */
  CommandQueue(Domain domain, int depth, Duration timeout) {
    this.depth = depth;
    this.timeout = timeout;
    queue = domain.newWorkQueue();
    connection = queue.newConnection();
    commands = domain.register(arena.allocate((long) depth * NvmeCommand.BYTES), Access.LOCAL_READ);
    answers = domain.register(arena.allocate((long) depth * ANSWER_BYTES), Access.LOCAL_WRITE);
  }

  /** Connects as the queue of this number, of which 0 is for administration. */
  void connect(InetSocketAddress target, int number, int controller) throws IOException {
    for (long offset = 0; offset < answers.length(); offset += ANSWER_BYTES) {
      connection.receive(answers, offset, ANSWER_BYTES, offset);
    }
    // The format, the queue, its entries for answers, those for commands less one, the controller.
    byte[] greeting = new byte[32];
    littleEndian(MemorySegment.ofArray(greeting))
        .asShortBuffer()
        .put(
            new short[] {
              0, (short) number, (short) (depth + 1), (short) depth, (short) controller
            });
    connection.startConnect(
        target,
        timeout,
        ConnectOptions.defaults().withHandshake(Handshake.RDMA_CM).withGreeting(greeting));
    while (connection.peer().isEmpty()) {
      queue.poll(
          done ->
              done.failure()
                  .ifPresent(failure -> {
                    throw failure;
                  }),
          1,
          timeout);
    }
    invalidates = !connection.peer().orElseThrow().lacks().contains(Promise.SEND_WITH_INVALIDATE);
  }

  /** Sends a command once there is room. It takes over the buffer, and closes it in any case. */
  void submit(NvmeCommand command, @Nullable Region buffer, Then then) throws IOException {
    int id = 0;
    while (inFlight.containsKey(id)) {
      id++;
    }
    inFlight.put(id, new InFlight(command, buffer, then));
    if (buffer != null) {
      // This key opens the one buffer. It ends with the answer, or else when the buffer closes.
      command.setBuffer(buffer.remote(), invalidates);
    }
    long offset = (long) id * NvmeCommand.BYTES;
    command.copyTo(commands.segment().asSlice(offset, NvmeCommand.BYTES), id);
    while (!connection.send(commands, offset, NvmeCommand.BYTES, id)) {
      poll();
    }
    awaitAtMost(depth - 1);
  }

  /** Runs a command that has no buffer, and returns its result. */
  long run(NvmeCommand command) throws IOException {
    long[] result = new long[1];
    submit(command, null, value -> result[0] = value);
    awaitAtMost(0);
    return result[0];
  }

  /** Takes answers until no more than so many commands are in flight. */
  void awaitAtMost(int commands) throws IOException {
    while (inFlight.size() > commands) {
      while (arrived.isEmpty()) {
        poll();
      }
      finish(arrived.remove());
    }
  }

  private void poll() throws IOException {
    if (queue.poll(this::note, 2 * depth, timeout) == 0) {
      throw new IOException("The target has answered nothing for " + timeout.toSeconds() + " s.");
    }
    if (connection.disconnection().isPresent()) {
      throw new IOException(
          "The target went away with %d commands unanswered. %s"
              .formatted(inFlight.size(), connection.disconnection().orElseThrow().message()));
    }
  }

  private void note(WorkCompletion done) {
    if (done.kind() == WorkCompletion.Kind.RECEIVE && done.succeeded()) {
      arrived.add(done.token());
    }
  }

  private void finish(long offset) throws IOException {
    ByteBuffer answer = littleEndian(answers.segment().asSlice(offset, ANSWER_BYTES));
    long result = answer.getLong(0);
    int status = answer.getChar(14) >> 1 & 0x7ff;
    InFlight done = inFlight.remove((int) answer.getChar(12));
    if (done == null) {
      throw new IOException("The target answered a command that it was not sent.");
    }
    try (var _ = done.buffer()) {
      if (status != 0) {
        throw new IOException(
            "The target refused %s, with status 0x%x.".formatted(done.command(), status));
      }
      connection.receive(answers, offset, ANSWER_BYTES, offset);
      done.then().accept(result);
    }
  }

  @Override
  public void close() {
    queue.close();
    inFlight.values().stream()
        .map(InFlight::buffer)
        .filter(Objects::nonNull)
        .forEach(Region::close);
    arena.close();
  }
}
