package io.pindown.messaging;

import static io.pindown.messaging.BatchTest.reason;
import static io.pindown.messaging.OnEachDevice.ANY_PORT;
import static io.pindown.messaging.OnEachDevice.LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;

/** Batches on a simulator that fails or delays their transfers. */
class InterruptedBatchTest {
  @Test
  void anAtomicOperationThatFailsInFlightIsUnknownAndNotRepeated() {
    List<Optional<Reason>> reasons =
        run(
            "failTransfer=1",
            LONG,
            (local, remote) ->
                List.of(Operation.fetchAndAdd(remote, 1), Operation.read(remote, local)));
    assertThat(reasons).containsExactly(Optional.of(Reason.OUTCOME_UNKNOWN), Optional.empty());
  }

  @Test
  void atTheDeadlineOnlyWhatWasSentAndChangesMemoryIsUnknown() {
    List<Optional<Reason>> reasons =
        run(
            "delayMicros=1500000",
            Duration.ofSeconds(1),
            (local, remote) ->
                List.of(
                    Operation.read(remote, local),
                    Operation.write(local, remote),
                    Operation.fetchAndAdd(remote, 1)));
    assertThat(reasons.stream().map(Optional::orElseThrow))
        .containsExactly(Reason.TIMEOUT, Reason.OUTCOME_UNKNOWN, Reason.TIMEOUT);
  }

  private static List<Optional<Reason>> run(
      String fault, Duration timeout, BiFunction<Region, RemoteRegion, List<Operation>> batch) {
    Access all = Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC);
    try (Device faulty = Pindown.load().open("sim?pinning=none&" + fault);
        Device sound = Pindown.load().open("sim?pinning=none");
        Domain clientDomain = faulty.newDomain();
        Domain serverDomain = sound.newDomain();
        Arena arena = Arena.ofShared();
        Region local = clientDomain.register(arena.allocate(8), Access.LOCAL_WRITE);
        Region remote = serverDomain.register(arena.allocate(8, 8), all);
        Messenger client = Messenger.open(clientDomain);
        Messenger server = Messenger.open(serverDomain)) {
      Session session = client.connect(server.listen(ANY_PORT, _ -> null).address()).session(LONG);
      List<Operation> operations = batch.apply(local, remote.remote());
      return session.transfer(operations, timeout).stream().map(it -> reason(it)).toList();
    }
  }
}
