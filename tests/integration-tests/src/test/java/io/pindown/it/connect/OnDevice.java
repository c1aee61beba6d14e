package io.pindown.it.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.core.PindownBuilder;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;

/** A device with a client's and a server's domain. */
@SuppressWarnings("AddressSelection") // A literal has one address, and messages show it as typed.
abstract class OnDevice {
  /** A device for which the core runs the handshake. */
  static final String SIMULATOR = "sim?pinning=none";

  /** A device that runs its own. */
  static final String TCP = "fabric:tcp";

  static final Duration WAIT = Duration.ofSeconds(60);
  static final InetSocketAddress LOOPBACK = new InetSocketAddress("127.0.0.1", 0);

  /** A copy of what a poll showed. The failure is null after a success. */
  record Done(Kind kind, long token, Connection connection, PindownException failure) {}

  final Device device;
  final Domain client;
  final Domain server;

  OnDevice(String name) {
    device = open(name);
    client = device.newDomain();
    server = device.newDomain();
  }

  @AfterEach
  void closeDevice() {
    device.close();
  }

  static Device open(String name) {
    return PindownBuilder.create().onLeak(_ -> {}).build().open(name);
  }

  static Region region(Domain domain, long length) {
    return domain.register(
        Arena.ofAuto().allocate(length, 8), Access.REMOTE_READ.and(Access.REMOTE_WRITE));
  }

  static List<Done> take(WorkQueue queue, int count) {
    List<Done> all = new ArrayList<>();
    while (all.size() < count) {
      int found =
          queue.poll(
              done ->
                  all.add(
                      new Done(
                          done.kind(),
                          done.token(),
                          done.connection(),
                          done.failure().orElse(null))),
              count - all.size(),
              WAIT);
      assertThat(found).as("after %s", all).isPositive();
    }
    return all;
  }

  static String refused(Reason reason, Runnable call) {
    PindownException failure = catchThrowableOfType(PindownException.class, call::run);
    assertThat(failure).as("a failure for " + reason).isNotNull();
    assertThat(failure.reason()).as(failure.getMessage()).isEqualTo(reason);
    return failure.getMessage();
  }

  static <T> CompletableFuture<T> elsewhere(Supplier<T> call) {
    return CompletableFuture.supplyAsync(call, Thread.ofPlatform().daemon()::start);
  }

  static <T> T await(CompletionStage<T> stage) {
    return stage.toCompletableFuture().orTimeout(WAIT.toSeconds(), TimeUnit.SECONDS).join();
  }
}
