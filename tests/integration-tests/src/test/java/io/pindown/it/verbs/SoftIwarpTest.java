package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.Listener;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.WorkQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The kernel's iWARP. */
@Tag("guest")
class SoftIwarpTest extends IwarpContract {
  private static final int LENGTH = 300_001;

  @Override
  String device() {
    return "siw0";
  }

  @Override
  String host() {
    return "192.0.2.2";
  }

  /** Each takes two pages of mappings, so one would start at the page that the provider refuses. */
  @Test
  void aQueueTakesAHundredShallowConnections() {
    EndpointOptions shallow =
        EndpointOptions.defaults().withSendQueueDepth(1).withReceiveQueueDepth(1);
    try (WorkQueue queue = link.domain.newWorkQueue()) {
      assertThat(Stream.generate(() -> queue.newConnection(shallow)).limit(100))
          .allMatch(made -> made.nativeHandle().isPresent());
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void fabricTcpMovesCheckedBytesWithItAsClientAndAsServer(boolean tcpDials) {
    try (Link tcp = new Link("fabric:tcp")) {
      Link dialling = tcpDials ? tcp : link;
      Link listening = tcpDials ? link : tcp;
      Endpoint client = dialling.domain.newEndpoint();
      Endpoint server = listening.domain.newEndpoint();
      // Both links draw the same random bytes, unless one is ahead.
      var _ = tcp.region(8);
      Region serversInbox = listening.region(LENGTH);
      Region clientsInbox = dialling.region(LENGTH);
      Transfer request = server.receive(serversInbox);
      Transfer answer = client.receive(clientsInbox);
      Listener listener =
          listening.domain.listen(
              anyPort(), LISTEN.withAdmission(_ -> Admission.accept().on(server)));
      client.connect(listener.address(), WAIT, DIAL);
      move(dialling, client, listening, request, serversInbox);
      move(listening, listener.accept(WAIT), dialling, answer, clientsInbox);
    }
  }

  private static void move(Link near, Endpoint end, Link far, Transfer receive, Region inbox) {
    Region source = near.region(LENGTH);
    Region written = far.region(LENGTH);
    end.write(source, written.remote());
    end.send(source);
    receive.await(WAIT);
    assertSameBytes(written, source);
    assertSameBytes(inbox, source);
    Region theirs = far.region(LENGTH);
    Region read = near.pooled(LENGTH);
    end.read(theirs.remote(), read).await(WAIT);
    assertSameBytes(read, theirs);
  }
}
