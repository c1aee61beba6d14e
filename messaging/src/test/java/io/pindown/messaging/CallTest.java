package io.pindown.messaging;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.ConnectOptions;
import io.pindown.PindownException.Reason;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Messages, requests and replies. */
class CallTest extends OnEachDevice {
  private final CountDownLatch gate = new CountDownLatch(1);
  private final Semaphore entered = new Semaphore(0);

  /** Echoes, but a message that starts with 1 waits for the gate. */
  private final Handler gated =
      Handler.blocking(message -> {
        if (message.segment().get(JAVA_BYTE, 0) == 1) {
          entered.release();
          gate.await();
        }
        return message.segment();
      });

  @Test
  void everyLengthAndKindOfMemoryComesBackWhole() {
    Session session = connect(serve(Message::segment));
    for (int length : new int[] {0, 1, 4085, 4086, 4087, 100_001, 16 << 20}) {
      byte[] sent = noise(length);
      try (Arena confined = Arena.ofConfined()) {
        for (MemorySegment request :
            List.of(
                MemorySegment.ofArray(sent),
                arena.allocateFrom(JAVA_BYTE, sent).asReadOnly(),
                confined.allocateFrom(JAVA_BYTE, sent))) {
          assertThat(session.call(request, LONG)).isEqualTo(sent);
        }
      }
    }
  }

  @Test
  void smallAndLargeMessagesAreHandledInTheOrderSent() {
    List<Integer> seen = new CopyOnWriteArrayList<>();
    Session session =
        connect(
            serve(message -> {
              seen.add(message.bytes().length);
              return message.segment();
            }));
    List<Integer> lengths =
        IntStream.range(0, 100).map(i -> i % 3 == 0 ? 700_000 + i : i).boxed().toList();
    lengths.forEach(length -> {
      var _ = session.send(MemorySegment.ofArray(new byte[length]), LONG);
    });
    session.close();
    assertThat(seen).isEqualTo(lengths);
  }

  @Test
  void manyThreadsEachGetTheirOwnReplies() throws Exception {
    Session session = connect(serve(gated));
    gate.countDown();
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      List<Future<?>> callers = new ArrayList<>();
      for (int thread = 0; thread < 100; thread++) {
        byte[] request = noise(1 + thread * 97);
        callers.add(
            threads.submit(() -> {
              for (int call = 0; call < 10; call++) {
                assertThat(session.call(request, LONG)).isEqualTo(request);
              }
            }));
      }
      for (Future<?> caller : callers) {
        caller.get();
      }
    }
  }

  @Test
  void aHandlersExceptionReachesTheCallerAndTheSessionLives() {
    Session session =
        connect(
            serve(message -> {
              if (message.bytes().length > 0) {
                throw new IOException("kein Größe " + "€".repeat(5000));
              }
              return null;
            }));
    assertFails(Reason.HANDLER_FAILED, () -> session.call(new byte[1], LONG))
        .hasMessageContaining("java.io.IOException: kein Größe €");
    assertFails(Reason.HANDLER_FAILED, session.send(bytes(1), LONG)::join);
    assertThat(session.call(new byte[0], LONG)).isEmpty();
  }

  @Test
  void aMessageAboveEitherSidesLimitIsRefusedAndTheSessionLives() {
    MessengerOptions small = MessengerOptions.defaults().withMaxMessageBytes(10_000);
    Handler doubling = message -> MemorySegment.ofArray(new byte[2 * message.bytes().length]);
    Session toStrict = connect(serve(small, doubling));
    Session strict =
        closing(Messenger.open(clientDomain, small)).connect(serve(doubling)).session(LONG);
    for (Session session : List.of(toStrict, strict)) {
      assertFails(Reason.TOO_LARGE, () -> session.call(new byte[10_001], LONG))
          .hasMessageContaining("10001 bytes");
      assertFails(Reason.HANDLER_FAILED, () -> session.call(new byte[5001], LONG))
          .hasMessageContaining("reply was dropped. It has 10002 bytes");
      assertThat(session.call(new byte[5000], LONG)).hasSize(10_000);
    }
  }

  @Test
  void aTimeoutSaysWhetherTheCallWasSent() throws InterruptedException {
    Session session = connect(serve(gated));
    for (int call = 0; call < Frame.WINDOW - 1; call++) {
      var _ = session.callAsync(bytes(1), LONG);
    }
    entered.acquire(Frame.WINDOW - 1);
    assertThat(session.call(bytes(7), LONG)).containsExactly(7);

    assertFails(Reason.OUTCOME_UNKNOWN, () -> session.call(bytes(1), Duration.ofSeconds(1)));
    assertFails(Reason.TIMEOUT, () -> session.call(bytes(7), SHORT));

    gate.countDown();
    assertThat(session.call(bytes(8), LONG)).containsExactly(8);
  }

  @Test
  void anInterruptEndsTheCallAndStaysSet() {
    Session session = connect(serve(gated));
    Thread caller = Thread.currentThread();
    Thread.startVirtualThread(() -> {
      entered.acquireUninterruptibly();
      caller.interrupt();
    });
    assertFails(Reason.OUTCOME_UNKNOWN, () -> session.call(bytes(1), LONG))
        .hasMessageContaining("interrupted");
    assertThat(Thread.interrupted()).isTrue();
    gate.countDown();
  }

  @Test
  void aCallThatTimedOutBeforeItWasReadNeverRunsAndEndsNoOther() throws InterruptedException {
    Session session = connect(serve(gated));
    MemorySegment blocker = arena.allocate(Budget.PER_SESSION).fill((byte) 1);
    var first = session.send(blocker, LONG);
    entered.acquire();

    MemorySegment reused = arena.allocate(100_000).fill((byte) 1);
    assertFails(Reason.OUTCOME_UNKNOWN, () -> session.call(reused, SHORT));
    assertThat(session.call(bytes(7), LONG)).containsExactly(7);

    gate.countDown();
    first.join();
    assertThat(session.call(noise(100_000), LONG)).hasSize(100_000);
    assertThat(entered.availablePermits()).isZero();
  }

  @Test
  void aHandlerThatWouldBlockTheMessengerIsToldSo() {
    Session session =
        connect(serve(message -> MemorySegment.ofArray(message.session().call(bytes(), LONG))));
    assertFails(Reason.HANDLER_FAILED, () -> session.call(bytes(), LONG))
        .hasMessageContaining("Handler.blocking");
  }

  @Test
  void aServerCallsBackAClientThatHasAHandler() {
    InetSocketAddress server =
        serve(
            Handler.blocking(
                message -> MemorySegment.ofArray(message.session().call(message.segment(), LONG))));
    AtomicInteger calledBack = new AtomicInteger();
    Session session =
        closing(Messenger.open(clientDomain))
            .connect(
                server,
                ConnectOptions.defaults(),
                message -> {
                  calledBack.incrementAndGet();
                  return message.segment();
                })
            .session(LONG);
    assertThat(session.call(noise(50_000), LONG)).isEqualTo(noise(50_000));
    assertThat(calledBack).hasValue(1);
    assertFails(Reason.HANDLER_FAILED, () -> connect(server).call(bytes(), LONG))
        .hasMessageContaining("without a handler");
  }

  @Test
  void whatIsChainedOnAFutureMayBlock() {
    Session session = connect(serve(gated));
    CompletableFuture<byte[]> chained =
        session.callAsync(bytes(1), LONG).thenApply(_ -> session.call(bytes(9), LONG));
    gate.countDown();
    assertThat(chained.join()).containsExactly(9);
  }
}
