package io.pindown.it.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.Endpoint;
import io.pindown.Listener;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkQueue;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.testsupport.Facilities;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ends of connections on a driver that carries its own goodbye and copies with the CPU. */
class QueueEndsTest {
  private static final Duration WAIT = Duration.ofSeconds(30);

  @ParameterizedTest
  @CsvSource({"true, PEER_CLOSED", "false, PEER_ABORTED"})
  void aReaderGetsEveryMessageOrIsToldThatItDidNot(boolean finish, Cause cause) {
    try (Pair pair = new Pair();
        Listener listener =
            pair.domain.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        WorkQueue queue = pair.domain.newWorkQueue();
        Connection sender = queue.connect(listener.address(), WAIT);
        Endpoint reader = listener.accept(WAIT)) {
      Region bytes = pair.region(65536);
      for (int index = 0; index < 64; index++) {
        assertThat(sender.send(bytes, 0, bytes.length(), index)).isTrue();
      }
      sender.closeAfterSends(finish ? WAIT : Duration.ZERO);

      Region inbox = pair.region(65536);
      for (int index = 0; finish && index < 64; index++) {
        assertThat(reader.receive(inbox).await(WAIT)).isEqualTo(65536);
      }
      assertThat(reader.closed().thenApply(Disconnect::cause))
          .succeedsWithin(WAIT)
          .isEqualTo(cause);
    }
  }

  @ParameterizedTest
  @CsvSource({"true, 8", "true, 20000", "false, 8", "true, 1048576", "false, 1048576"})
  void oneOperationsBadMemoryEndsOnlyItsOwnConnection(boolean write, long length) {
    Facilities.requireLinux();
    int flags = Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS;
    long address = Libc.mmap(0, length, Libc.PROT_READ | Libc.PROT_WRITE, flags, -1, 0);
    try (Pair pair = new Pair();
        WorkQueue queue = pair.domain.newWorkQueue()) {
      Region bad = pair.domain.register(RawMemory.view(address, length), Access.LOCAL_WRITE);
      Facilities.require(
          Libc.madvise(address, 1, Libc.MADV_POPULATE_READ) == 0, "Linux 5.14 or later");
      Libc.mprotect(address, length, Libc.PROT_NONE);
      RemoteRegion remote = pair.region(length).remote();
      Connection unlucky = connected(pair, queue);
      Connection other = connected(pair, queue);

      assertThat(
              write
                  ? unlucky.write(bad, 0, remote, 0, length, 1)
                  : unlucky.read(remote, 0, bad, 0, length, 1))
          .isTrue();
      assertThat(next(queue, 2)).containsExactly(false, false);
      assertThat(other.read(remote, 0, pair.region(8), 0, 8, 2)).isTrue();
      assertThat(next(queue, 1)).containsExactly(true);
    } finally {
      Libc.munmap(address, length);
    }
  }

  private static Connection connected(Pair pair, WorkQueue queue) {
    Connection near = queue.newConnection();
    Endpoint far = pair.domain.newEndpoint();
    near.connect(far.address());
    far.connect(near.address());
    return near;
  }

  /** Returns whether each of the next completions succeeded. */
  private static List<Boolean> next(WorkQueue queue, int count) {
    List<Boolean> results = new ArrayList<>();
    while (results.size() < count) {
      assertThat(queue.poll(done -> results.add(done.succeeded()), 1, WAIT)).isOne();
    }
    return results;
  }
}
