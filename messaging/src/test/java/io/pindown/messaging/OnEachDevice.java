package io.pindown.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.testkit.PindownExtension;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A server's and a client's domain, on each device. A region that is left open fails the test. */
@ExtendWith(PindownExtension.class)
@ParameterizedClass
@MethodSource("devices")
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class OnEachDevice {
  static final Duration LONG = Duration.ofSeconds(30);
  static final Duration SHORT = Duration.ofMillis(100);
  static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  @Parameter String deviceName;
  Device device;
  Domain serverDomain;
  Domain clientDomain;
  Arena arena;
  private final ArrayDeque<AutoCloseable> open = new ArrayDeque<>();

  static List<String> devices() {
    return List.of("sim?pinning=none", "fabric:tcp");
  }

  @BeforeEach
  @SuppressWarnings("MustBeClosedChecker") // closeAll does
  void openDomains(Pindown pindown) {
    arena = closing(Arena.ofShared());
    device = pindown.open(deviceName);
    serverDomain = device.newDomain();
    clientDomain = pindown.open(deviceName).newDomain();
  }

  @AfterEach
  void closeAll() throws Exception {
    while (!open.isEmpty()) {
      open.pop().close();
    }
  }

  <T extends AutoCloseable> T closing(T resource) {
    open.push(resource);
    return resource;
  }

  InetSocketAddress serve(Handler handler) {
    return serve(MessengerOptions.defaults(), handler);
  }

  InetSocketAddress serve(MessengerOptions options, Handler handler) {
    return closing(Messenger.open(serverDomain, options)).listen(ANY_PORT, handler).address();
  }

  Session connect(InetSocketAddress server) {
    return closing(Messenger.open(clientDomain)).connect(server).session(LONG);
  }

  static byte[] noise(int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(length).nextBytes(bytes);
    return bytes;
  }

  static MemorySegment bytes(int... values) {
    byte[] bytes = new byte[values.length];
    for (int index = 0; index < values.length; index++) {
      bytes[index] = (byte) values[index];
    }
    return MemorySegment.ofArray(bytes);
  }

  static AbstractThrowableAssert<?, ?> assertFails(Reason reason, ThrowingCallable call) {
    Throwable thrown = catchThrowable(call);
    Throwable cause = thrown instanceof CompletionException ? thrown.getCause() : thrown;
    return assertThat(cause)
        .isInstanceOfSatisfying(
            PindownException.class, e -> assertThat(e.reason()).as("%s", e).isEqualTo(reason));
  }

  static void eventually(BooleanSupplier condition) {
    for (long start = System.nanoTime(); !condition.getAsBoolean(); ) {
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(LONG);
      LockSupport.parkNanos(1_000_000);
    }
  }
}
