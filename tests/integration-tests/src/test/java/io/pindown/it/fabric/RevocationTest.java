package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.WAIT;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.RunningProcess;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Scanner;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Arenas that close under the transfers of a peer in another process. The arena only lends its
 * lifetime to the memory, so that the test can look at it afterwards, and at one byte of each page.
 */
class RevocationTest {
  private static final long LENGTH = 128 << 20;
  private static final int STRIDE = 4096;
  private static final byte DATA = 1;
  private static final byte TOO_LATE = 2;

  @ParameterizedTest
  @ValueSource(strings = {"write", "read"})
  void noByteLandsOrLeavesAfterTheClose(String work) throws IOException {
    try (Target target = new Target("peerTimeoutMs=60000")) {
      int interrupted = 0;
      // On a busy machine the transfer sometimes ends first.
      for (int round = 0; interrupted < 50; round++) {
        assertThat(round).as("rounds").isLessThan(1000);
        Arena arena = target.start(work);
        arena.close();
        interrupted += target.finish(work).equals("done") ? 0 : 1;
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"write", "read"})
  void theCloseDoesNotWaitForAPeerThatHasStoppedHalfWay(String work) throws Exception {
    try (Target target = new Target("peerTimeoutMs=60000")) {
      String outcome = "done";
      for (int round = 0; outcome.equals("done"); round++) {
        assertThat(round).as("rounds").isLessThan(100);
        Arena arena = target.start(work + " stop");
        Thread.sleep(100);
        long start = System.nanoTime();
        arena.close();
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(WAIT.dividedBy(4));
        outcome = target.finish(work);
      }
    }
  }

  @Test
  void aStoppedPeerTimesOutAndAKilledOneIsNoticed() throws Exception {
    try (Target target = new Target("peerTimeoutMs=1500&heartbeatMs=50")) {
      Transfer receive = target.bystander.receive(target.pair.region(8));
      target.peer.signal("STOP");

      var silent = Pair.failure(receive);

      assertThat(silent.reason()).isEqualTo(Reason.CONNECTION_LOST);
      assertThat(silent).hasMessageContaining("has not answered");
    }
    try (Target target = new Target("peerTimeoutMs=600000&heartbeatMs=0")) {
      Transfer receive = target.bystander.receive(target.pair.region(8));
      target.peer.kill();

      assertThat(Pair.failure(receive).reason()).isEqualTo(Reason.CONNECTION_LOST);
    }
  }

  /** Our side. The bystander is a second connection to the same peer, which must live on. */
  private static final class Target implements AutoCloseable {
    final Pair pair;
    final Listener listener;
    final RunningProcess peer;
    final Endpoint bystander;
    final MemorySegment memory;
    final Region word;
    Endpoint current;
    boolean stopped;

    Target(String options) throws IOException {
      pair = new Pair(options);
      memory = pair.arena.allocate(LENGTH, STRIDE);
      word = pair.region(8);
      listener = pair.domain.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      peer = new RunningProcess(ChildJvm.of(Peer.class, "" + listener.address().getPort()));
      bystander = listener.accept(WAIT);
      current = bystander;
    }

    /** Returns the arena once the peer's transfer is under way, and the peer stopped if asked. */
    @SuppressWarnings("MustBeClosedChecker") // closing it is what the caller tests
    Arena start(String work) throws IOException {
      boolean write = work.startsWith("write");
      stopped = work.endsWith("stop");
      mark(memory, write ? 0 : DATA);
      Arena arena = Arena.ofShared();
      RemoteRegion remote =
          pair.domain.register(RawMemory.view(memory.address(), LENGTH, arena), Pair.ALL).remote();
      peer.tell(
          "%b %d %d %d %d"
              .formatted(write, remote.address(), remote.key(), word.address(), word.remoteKey()));
      current = listener.accept(WAIT);
      if (write) {
        awaitData(memory);
      } else {
        peer.await("started");
      }
      if (stopped) {
        peer.signal("STOP");
      }
      return arena;
    }

    /** Checks all that must hold after the close, and returns how the transfer ended. */
    String finish(String work) throws IOException {
      mark(memory, TOO_LATE);
      if (stopped) {
        peer.signal("CONT");
      }
      String[] report = peer.await("ended: (.*)").split(" ", -1);
      current.close();
      assertThat(report[0]).isIn("done", "ACCESS_DENIED", "CONNECTION_LOST");
      assertThat(report[1]).as("pages that left late in a " + work).isEqualTo("0");
      assertThat(count(memory, TOO_LATE)).as("untouched pages").isEqualTo(LENGTH / STRIDE);
      assertThat(report[2]).as("bytes over the other connection").isEqualTo("8");
      return report[0];
    }

    @Override
    public void close() {
      peer.close();
      pair.close();
    }
  }

  /** Reads or writes all of a region for each line of its input, and says how that ended. */
  static final class Peer {
    public static void main(String[] arguments) {
      var listener =
          new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]));
      Domain domain = Pindown.load().open("fabric:tcp?peerTimeoutMs=60000").newDomain();
      Region local = domain.register(Arena.global().allocate(LENGTH, STRIDE), Access.LOCAL_WRITE);
      Endpoint bystander = domain.connect(listener, WAIT);
      for (Scanner input = new Scanner(System.in, UTF_8); input.hasNext(); ) {
        boolean write = input.nextBoolean();
        RemoteRegion remote = new RemoteRegion(input.nextLong(), LENGTH, input.nextLong());
        RemoteRegion word = new RemoteRegion(input.nextLong(), 8, input.nextLong());
        mark(local.segment(), write ? DATA : 0);
        String outcome = "done";
        try (Endpoint endpoint = domain.connect(listener, WAIT)) {
          Transfer transfer = write ? endpoint.write(local, remote) : endpoint.read(remote, local);
          if (!write) {
            awaitData(local.segment());
            System.out.println("started");
          }
          transfer.await(WAIT);
        } catch (PindownException e) {
          outcome = e.reason().name();
        }
        long late = count(local.segment(), TOO_LATE);
        long bytes = bystander.read(word, local).await(WAIT);
        System.out.println("ended: " + outcome + " " + late + " " + bytes);
      }
    }
  }

  private static void awaitData(MemorySegment memory) {
    long deadline = System.nanoTime() + WAIT.toNanos();
    while ((byte) JAVA_BYTE.varHandle().getVolatile(memory, 0L) != DATA) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("The transfer did not start.");
      }
      LockSupport.parkNanos(50_000);
    }
  }

  private static void mark(MemorySegment memory, byte value) {
    for (long at = 0; at < LENGTH; at += STRIDE) {
      memory.set(JAVA_BYTE, at, value);
    }
  }

  private static long count(MemorySegment memory, byte value) {
    long count = 0;
    for (long at = 0; at < LENGTH; at += STRIDE) {
      count += memory.get(JAVA_BYTE, at) == value ? 1 : 0;
    }
    return count;
  }
}
