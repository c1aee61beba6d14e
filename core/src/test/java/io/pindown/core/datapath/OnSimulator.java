package io.pindown.core.datapath;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.core.PindownBuilder;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;

/** A simulated device with a client's and a server's domain. */
@SuppressWarnings("AddressSelection") // A literal has one address, and messages show it as typed.
abstract class OnSimulator {
  static final Duration WAIT = Duration.ofSeconds(30);
  static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();
  static final Access ALL = Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC);
  static final InetSocketAddress LOOPBACK = new InetSocketAddress("127.0.0.1", 0);

  /** A copy of what a poll showed. The connection is null after a failure. */
  record Done(
      WorkCompletion.Kind kind, long token, long bytes, Reason failure, Connection connection) {
    static Done of(WorkCompletion done) {
      Reason failure = done.failure().map(PindownException::reason).orElse(null);
      return new Done(
          done.kind(),
          done.token(),
          done.bytes(),
          failure,
          failure == null ? done.connection() : null);
    }
  }

  final Device device = PindownBuilder.create().onLeak(_ -> {}).build().open("sim?pinning=none");
  final Domain client = device.newDomain();
  final Domain server = device.newDomain();

  @AfterEach
  void closeDevice() {
    device.close();
  }

  static Region region(Domain domain, long length) {
    return domain.register(Arena.ofAuto().allocate(length, 8), ALL);
  }

  static void join(Connection near, Endpoint far) {
    near.connect(far.address());
    far.connect(near.address());
  }

  static List<Done> take(WorkQueue queue, int count) {
    List<Done> done = new ArrayList<>();
    while (done.size() < count) {
      assertThat(queue.poll(each -> done.add(Done.of(each)), count - done.size(), WAIT))
          .as("after %s", done)
          .isPositive();
    }
    return done;
  }

  static String refused(Reason reason, Runnable call) {
    PindownException failure = catchThrowableOfType(PindownException.class, call::run);
    assertThat(failure).as("a failure for " + reason).isNotNull();
    assertThat(failure.reason()).as(failure.getMessage()).isEqualTo(reason);
    return failure.getMessage();
  }

  static <T> T await(CompletionStage<T> stage) {
    return stage.toCompletableFuture().orTimeout(WAIT.toSeconds(), TimeUnit.SECONDS).join();
  }

  static void eventually(BooleanSupplier condition) {
    long deadline = System.nanoTime() + WAIT.toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).as("time left to wait").isPositive();
      LockSupport.parkNanos(1_000_000);
    }
  }

  /** Runs a call on a new thread, and returns once that thread sleeps. */
  static <T> CompletableFuture<T> asleepIn(Supplier<T> call) {
    AtomicReference<Thread> thread = new AtomicReference<>();
    CompletableFuture<T> result =
        CompletableFuture.supplyAsync(
            call, task -> thread.set(Thread.ofPlatform().daemon().start(task)));
    while (thread.get().getState() != Thread.State.TIMED_WAITING && !result.isDone()) {
      LockSupport.parkNanos(100_000);
    }
    return result;
  }
}
