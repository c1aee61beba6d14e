package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import java.lang.foreign.Arena;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;

/** A work queue on {@code fabric:tcp}, polled in a loop. */
@SuppressWarnings({"NullAway.Init", "MustBeClosedChecker"})
final class PindownTcpPeer extends TcpPeer {
  private static final boolean TLS = System.getProperty("javax.net.ssl.keyStore") != null;

  private final Arena arena = Arena.ofShared();
  private final Domain domain = Pindown.load().open("fabric:tcp").newDomain();
  private final Region blocks =
      domain.register(
          arena.allocate(IN_FLIGHT * BLOCK, 4096), Access.REMOTE_READ.and(Access.LOCAL_WRITE));
  private final Region messages = domain.register(arena.allocate(2 * MESSAGE), Access.LOCAL_WRITE);
  private final WorkQueue queue = domain.newWorkQueue();
  private final Consumer<WorkCompletion> handler = this::completed;
  private Connection server;
  private RemoteRegion remote;
  private int done;
  private int tripsLeft;

  @Override
  void open() throws Exception {
    if (isServer) {
      blocks.segment().fill((byte) 1);
      var options =
          ListenOptions.defaults().withAdmission(_ -> Admission.accept(blocks.remote().toBytes()));
      options = TLS ? options.withTls(SSLContext.getDefault()) : options;
      System.out.println(queue.listen(address, options).address().getPort());
    } else {
      var options = ConnectOptions.defaults();
      server =
          queue.connect(address, TIMEOUT, TLS ? options.withTls(SSLContext.getDefault()) : options);
      remote = RemoteRegion.fromBytes(server.peer().orElseThrow().greeting());
    }
  }

  @Override
  void serve() {
    Consumer<WorkCompletion> echo = this::echo;
    while (true) {
      queue.poll(echo, 16);
    }
  }

  private void echo(WorkCompletion completion) {
    if (completion.kind() == Kind.DISCONNECTED) {
      System.exit(0);
    } else if (completion.kind() == Kind.CONNECTED) {
      completion.connection().receive(messages, 0, MESSAGE, 0);
    } else if (completion.kind() == Kind.RECEIVE && completion.succeeded()) {
      exchange(completion.connection());
    }
  }

  private void exchange(Connection peer) {
    Bench.require(peer.receive(messages, 0, MESSAGE, 0), "room");
    Bench.require(peer.send(messages, MESSAGE, MESSAGE, 0), "room");
  }

  private void completed(WorkCompletion completion) {
    if (!completion.succeeded()) {
      throw completion.failure().orElseThrow();
    }
    if (completion.kind() == Kind.READ) {
      done++;
    } else if (completion.kind() == Kind.RECEIVE && --tripsLeft > 0) {
      exchange(server);
    }
  }

  @Override
  void reads(int count, int length, int inFlight) {
    done = 0;
    for (int posted = 0; done < count; queue.poll(handler, 16)) {
      for (; posted < count && posted - done < inFlight; posted++) {
        long offset = (long) (posted % inFlight) * BLOCK;
        server.read(remote, offset, blocks, offset, length, 0);
      }
    }
    Bench.require(blocks.segment().get(JAVA_BYTE, length - 1) == 1, "the bytes");
  }

  @Override
  void roundTrips(int count) {
    tripsLeft = count;
    exchange(server);
    while (tripsLeft > 0) {
      queue.poll(handler, 16);
    }
  }
}
