package io.pindown.benchmarks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.messaging.Message;
import io.pindown.messaging.Messenger;
import io.pindown.messaging.Operation;
import io.pindown.messaging.Result;
import io.pindown.messaging.Session;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;

/** A messenger with the default options. */
@SuppressWarnings("NullAway.Init")
final class MessengerTcpPeer extends TcpPeer {
  /** Whether blocks move as messages to the server, or else as batches of reads from it. */
  private static final boolean AS_MESSAGES = Boolean.getBoolean("messages");

  private final MemorySegment blocks = Arena.ofAuto().allocate(IN_FLIGHT * BLOCK, 4096);
  private Session session;
  private RemoteRegion remote;
  private Region local;

  @Override
  void open() throws Exception {
    blocks.fill((byte) (AS_MESSAGES != isServer ? 1 : 0));
    Domain domain = Pindown.load().open("fabric:tcp").newDomain();
    pinThread(); // the messenger's thread inherits this
    Messenger messenger = Messenger.open(domain);
    if (isServer) {
      System.out.println(messenger.listen(address, this::answer).address().getPort());
    } else {
      session = messenger.connect(address).session(TIMEOUT);
      remote = RemoteRegion.fromBytes(session.call(new byte[0], TIMEOUT));
      local = domain.register(blocks, Access.LOCAL_WRITE);
    }
  }

  @Override
  void serve() throws InterruptedException {
    Thread.sleep(Duration.ofHours(1));
  }

  private MemorySegment answer(Message message) {
    MemorySegment bytes = message.segment();
    long length = bytes.byteSize();
    if (length == 0) {
      var lease = message.session().lease(blocks, Access.REMOTE_READ, TIMEOUT);
      return MemorySegment.ofArray(lease.remote().toBytes());
    }
    Bench.require(length == MESSAGE || bytes.get(JAVA_BYTE, length - 1) == 1, "the bytes");
    return bytes;
  }

  @Override
  void reads(int count, int length, int inFlight) {
    if (AS_MESSAGES) {
      int bytes = Math.max(length, 8192); // short ones only warm up the path of long ones
      LongStream.range(0, count)
          .mapToObj(i -> session.send(blocks.asSlice(i % inFlight * BLOCK, bytes), TIMEOUT))
          .toList()
          .forEach(CompletableFuture::join);
      return;
    }
    List<Operation> batch =
        LongStream.range(0, inFlight)
            .map(i -> i * BLOCK)
            .mapToObj(at -> Operation.read(remote.slice(at, length), local.slice(at, length)))
            .toList();
    for (int done = 0; done < count; done += inFlight) {
      Bench.require(session.transfer(batch, TIMEOUT).stream().allMatch(Result::succeeded), "reads");
    }
    Bench.require(blocks.get(JAVA_BYTE, length - 1) == 1, "the bytes");
  }

  @Override
  void roundTrips(int count) {
    byte[] request = new byte[MESSAGE];
    for (int i = 0; i < count; i++) {
      Bench.require(session.call(request, TIMEOUT).length == MESSAGE, "the reply");
    }
  }
}
