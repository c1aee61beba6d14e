package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;

/** Pindown's side of {@link FabricSuite}: a work queue on {@code fabric:tcp}, polled in a loop. */
final class PindownTcpPeer implements TcpPeer {
  private static final boolean TLS = System.getProperty("javax.net.ssl.keyStore") != null;

  private final WorkQueue queue;
  private final Connection server;
  private final RemoteRegion remote;
  private final Region blocks;
  private final Region messages;
  private final Consumer<WorkCompletion> handler = this::completed;
  private int done;
  private int tripsLeft;

  private PindownTcpPeer(WorkQueue queue, int port, Region blocks, Region messages)
      throws NoSuchAlgorithmException {
    this.queue = queue;
    this.blocks = blocks;
    this.messages = messages;
    server =
        queue.connect(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), port),
            Duration.ofSeconds(30),
            TLS
                ? ConnectOptions.defaults().withTls(SSLContext.getDefault())
                : ConnectOptions.defaults());
    remote = RemoteRegion.fromBytes(server.peer().orElseThrow().greeting());
  }

  public static void main(String[] arguments) throws Exception {
    try (Arena arena = Arena.ofShared();
        Device device = Pindown.load().open("fabric:tcp");
        Domain domain = device.newDomain();
        Region blocks =
            domain.register(
                arena.allocate((long) IN_FLIGHT * BLOCK, 4096),
                Access.REMOTE_READ.and(Access.LOCAL_WRITE));
        Region messages = domain.register(arena.allocate(2 * MESSAGE), Access.LOCAL_WRITE);
        WorkQueue queue = domain.newWorkQueue()) {
      if (arguments.length == 0) {
        serve(queue, blocks, messages);
      } else {
        new PindownTcpPeer(queue, Integer.parseInt(arguments[0]), blocks, messages).obey();
      }
    }
  }

  private static void serve(WorkQueue queue, Region blocks, Region messages)
      throws IOException, NoSuchAlgorithmException {
    blocks.segment().fill((byte) 1);
    ListenOptions options =
        ListenOptions.defaults().withAdmission(_ -> Admission.accept(blocks.remote().toBytes()));
    if (TLS) {
      options = options.withTls(SSLContext.getDefault());
    }
    System.out.println(
        queue
            .listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), options)
            .address()
            .getPort());
    boolean[] ended = {false};
    Consumer<WorkCompletion> echo =
        completion -> {
          if (completion.kind() == WorkCompletion.Kind.DISCONNECTED) {
            ended[0] = true;
          } else if (completion.kind() == WorkCompletion.Kind.CONNECTED) {
            completion.connection().receive(messages, 0, MESSAGE, 0);
          } else if (completion.kind() == WorkCompletion.Kind.RECEIVE && completion.succeeded()) {
            exchange(completion.connection(), messages);
          }
        };
    TcpPeer.pinThread(0);
    while (!ended[0]) {
      queue.poll(echo, 16);
    }
  }

  private static void exchange(Connection peer, Region messages) {
    if (!peer.receive(messages, 0, MESSAGE, 0) || !peer.send(messages, MESSAGE, MESSAGE, 0)) {
      throw new IllegalStateException("The connection is full.");
    }
  }

  private void completed(WorkCompletion completion) {
    if (!completion.succeeded()) {
      throw completion.failure().orElseThrow();
    }
    if (completion.kind() == WorkCompletion.Kind.READ) {
      done++;
    } else if (completion.kind() == WorkCompletion.Kind.RECEIVE && --tripsLeft > 0) {
      exchange(server, messages);
    }
  }

  @Override
  public void reads(int count, int length, int inFlight) {
    done = 0;
    for (int posted = 0; done < count; queue.poll(handler, 16)) {
      for (; posted < count && posted - done < inFlight; posted++) {
        long offset = (long) (posted % inFlight) * BLOCK;
        server.read(remote, offset, blocks, offset, length, 0);
      }
    }
    if (blocks.segment().get(JAVA_BYTE, length - 1) != 1) {
      throw new IllegalStateException("The server's bytes did not arrive.");
    }
  }

  @Override
  public void roundTrips(int count) {
    tripsLeft = count;
    exchange(server, messages);
    while (tripsLeft > 0) {
      queue.poll(handler, 16);
    }
  }
}
