package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.messaging.Handler;
import io.pindown.messaging.Messenger;
import io.pindown.messaging.Operation;
import io.pindown.messaging.Result;
import io.pindown.messaging.Session;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;

/** A messenger with the default options, for {@link MessagingSuite}. */
final class MessengerTcpPeer implements TcpPeer {
  private static final Duration TIMEOUT = Duration.ofMinutes(10);

  /** Whether blocks move as messages to the server, or else as batches of reads from it. */
  private static final boolean AS_MESSAGES = Boolean.getBoolean("messages");

  private static final MemorySegment BLOCKS =
      Arena.ofAuto().allocate((long) IN_FLIGHT * BLOCK, 4096);

  private final Session session;
  private final RemoteRegion remote;
  private final Region local;

  private MessengerTcpPeer(Domain domain, Session session) {
    this.session = session;
    remote = RemoteRegion.fromBytes(session.call(new byte[0], TIMEOUT));
    local = domain.register(BLOCKS, Access.LOCAL_WRITE);
  }

  public static void main(String[] arguments) throws Exception {
    int port = arguments.length == 0 ? 0 : Integer.parseInt(arguments[0]);
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    BLOCKS.fill((byte) (AS_MESSAGES == (port != 0) ? 1 : 0));
    Domain domain = Pindown.load().open("fabric:tcp").newDomain();
    TcpPeer.pinThread(port == 0 ? 0 : 1); // the messenger's thread inherits this
    Messenger messenger = Messenger.open(domain);
    if (port != 0) {
      new MessengerTcpPeer(domain, messenger.connect(address).session(TIMEOUT)).obey();
      return;
    }
    Handler handler =
        message -> {
          MemorySegment bytes = message.segment();
          if (bytes.byteSize() == 0) {
            var lease = message.session().lease(BLOCKS, Access.REMOTE_READ, TIMEOUT);
            return MemorySegment.ofArray(lease.remote().toBytes());
          }
          require(bytes.byteSize() == MESSAGE || bytes.get(JAVA_BYTE, bytes.byteSize() - 1) == 1);
          return bytes;
        };
    System.out.println(messenger.listen(address, handler).address().getPort());
    Thread.sleep(Duration.ofHours(1));
  }

  @Override
  public void reads(int count, int length, int inFlight) {
    if (AS_MESSAGES) {
      int bytes = Math.max(length, 8192); // short ones only warm up the path of long ones
      List<CompletableFuture<Void>> sent =
          LongStream.range(0, count)
              .mapToObj(i -> session.send(BLOCKS.asSlice(i % inFlight * BLOCK, bytes), TIMEOUT))
              .toList();
      sent.forEach(CompletableFuture::join);
      return;
    }
    List<Operation> batch =
        LongStream.range(0, inFlight)
            .map(i -> i * BLOCK)
            .mapToObj(at -> Operation.read(remote.slice(at, length), local.slice(at, length)))
            .toList();
    for (int done = 0; done < count; done += inFlight) {
      require(session.transfer(batch, TIMEOUT).stream().allMatch(Result::succeeded));
    }
    require(BLOCKS.get(JAVA_BYTE, length - 1) == 1);
  }

  @Override
  public void roundTrips(int count) {
    byte[] request = new byte[MESSAGE];
    for (int i = 0; i < count; i++) {
      require(session.call(request, TIMEOUT).length == MESSAGE);
    }
  }

  private static void require(boolean arrived) {
    if (!arrived) {
      throw new IllegalStateException("The bytes did not arrive.");
    }
  }
}
