package io.pindown.core.datapath;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Connection;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkQueue;
import java.lang.foreign.Arena;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A queue counts its holds on a much used region by itself, and nothing else may differ. */
class BusyRegionTest extends OnSimulator {
  private final RemoteRegion source = region(server, 64).remote();

  private final class Reader {
    final WorkQueue queue = client.newWorkQueue();
    final Connection connection = queue.newConnection();

    Reader() {
      join(connection, server.newEndpoint());
    }

    void post(Region target, int reads) {
      for (int read = 0; read < reads; read++) {
        assertThat(connection.read(source, 0, target, 0, 64, read)).isTrue();
      }
    }

    void finish(int reads) {
      assertThat(take(queue, reads)).allMatch(done -> done.failure() == null);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 14, 15, 16, 17, 40})
  void itGoesWithTheLastCompletionOfAnyQueue(int earlierReads) {
    Region target = region(client, 64);
    Reader busy = new Reader();
    Reader other = new Reader();
    busy.post(target, earlierReads);
    other.post(target, 1);
    busy.finish(earlierReads);
    other.finish(1);
    other.post(target, 2);
    busy.post(target, 3);

    target.close();

    refused(Reason.CLOSED, () -> busy.post(target, 1));
    other.finish(2);
    busy.finish(2);
    assertThat(client.stats().registrations()).isOne();
    busy.finish(1);
    assertThat(client.stats().registrations()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anIdleOneGoesAtItsClose(boolean queueClosesFirst) {
    Region target = region(client, 64);
    Reader reader = new Reader();
    reader.post(target, 40);
    if (queueClosesFirst) {
      reader.queue.close();
    } else {
      reader.finish(40);
    }
    assertThat(client.stats().registrations()).isOne();

    target.close();

    assertThat(client.stats().registrations()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @SuppressWarnings("MustBeClosedChecker") // its close is what is tested
  void freeingItsMemoryFailsTheWorkOnIt(boolean regionClosesFirst) {
    Arena arena = Arena.ofShared();
    Region target = client.register(arena.allocate(64), ALL);
    Reader reader = new Reader();
    reader.post(target, 40);
    reader.finish(40);
    assertThat(reader.connection.receive(target, 0, 64, 7)).isTrue();
    if (regionClosesFirst) {
      target.close();
    }

    arena.close();

    assertThat(reader.connection.disconnection()).isPresent();
    assertThat(take(reader.queue, 1).getFirst().failure()).isNotNull();
  }
}
