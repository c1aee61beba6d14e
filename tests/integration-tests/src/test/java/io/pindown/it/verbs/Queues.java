package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Connection;
import io.pindown.WorkCompletion;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Two work queues in the domain of a {@link Link}, and the connections between them. */
final class Queues {
  /** A copy of a completion. */
  record Done(Kind kind, long token, long bytes, Connection connection, String failure) {}

  /** The two ends of a connection. */
  record Pair(Connection client, Connection server) {}

  final WorkQueue clients;
  final WorkQueue servers;

  Queues(Link link, int sharedReceives) {
    clients = link.domain.newWorkQueue();
    servers =
        link.domain.newWorkQueue(
            WorkQueueOptions.defaults().withSharedReceiveDepth(sharedReceives));
  }

  Pair connect() {
    Pair pair = new Pair(clients.newConnection(), servers.newConnection());
    pair.client.connect(pair.server.address());
    pair.server.connect(pair.client.address());
    return pair;
  }

  /** Polls until so many operations have ended. News of connections is passed over. */
  static List<Done> take(WorkQueue queue, int count) {
    List<Done> all = new ArrayList<>();
    Consumer<WorkCompletion> keep =
        done -> {
          if (done.kind() != Kind.DISCONNECTED) {
            String failure = done.failure().map(e -> e.reason().name()).orElse("");
            all.add(new Done(done.kind(), done.token(), done.bytes(), done.connection(), failure));
          }
        };
    while (all.size() < count) {
      assertThat(queue.poll(keep, count - all.size(), WAIT)).as("after %s", all).isPositive();
    }
    return all;
  }
}
