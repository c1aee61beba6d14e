package io.pindown.examples.kv;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.Device;
import io.pindown.Disconnect;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;

/**
 * Keeps a 64-bit number for each key. A client asks once which slot of the table a key has. From
 * then on it reads and changes that slot itself, by RDMA, and this code does nothing.
 */
public final class KeyValueServer implements AutoCloseable {
  /** A client's greeting is this, followed by its name. */
  static final String HELLO = "kv ";

  static final int MAX_KEY_BYTES = 256;
  static final int SLOTS = 4096;
  static final int NO_SLOT = -1;

  private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

  private final Domain domain;
  private final RegionPool buffers;
  private final Region table;
  private final Listener listener;
  private final Consumer<String> log;
  private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private final Map<String, Integer> slots = new HashMap<>();

  /** Listens. The server has a domain of its own, so its clients reach nothing else. */
  public KeyValueServer(Device device, InetSocketAddress address, Consumer<String> log) {
    this.log = log;
    domain = device.newDomain();
    buffers = domain.newPool(Access.LOCAL_WRITE);
    Access rights = Access.REMOTE_READ.and(Access.REMOTE_ATOMIC);
    table = domain.register(Arena.ofAuto().allocate(JAVA_LONG, SLOTS), rights);
    try {
      listener = domain.listen(address, ListenOptions.defaults().withAdmission(this::admit));
    } catch (PindownException e) {
      table.close();
      domain.close();
      throw e;
    }
  }

  public InetSocketAddress address() {
    return listener.address();
  }

  /** Serves clients until it is closed. */
  public void serve() {
    try {
      while (true) {
        Endpoint client = listener.accept(FOREVER);
        threads.execute(() -> answer(client));
      }
    } catch (PindownException | RejectedExecutionException e) {
      if (!threads.isShutdown()) {
        throw e;
      }
    }
  }

  /** Only a client that greets as expected is let in and told the table's key. */
  private Admission admit(Peer client) {
    return greeting(client).matches(HELLO + "[\\w.-]{1,40}")
        ? Admission.accept(table.remote().toBytes())
        : Admission.refuse("This is the key-value example. Greet it with 'kv' and a plain name.");
  }

  private void answer(Endpoint client) {
    String name = greeting(client.peer().orElseThrow()).substring(HELLO.length());
    log.accept(name + " joined");
    var _ = client.closed().thenAccept(end -> log.accept(name + inWords(end)));
    try (client;
        Region key = buffers.allocate(MAX_KEY_BYTES)) {
      while (true) {
        long length = client.receive(key).await(FOREVER);
        int slot = slotOf(new String(key.segment().asSlice(0, length).toArray(JAVA_BYTE), UTF_8));
        client.sendGathered(List.of(), slot).await(FOREVER); // no bytes, only immediate data
      }
    } catch (PindownException _) {
      // The connection has ended or the server is closing, and closed() tells which.
    }
  }

  private static String inWords(Disconnect end) {
    return switch (end.cause()) {
      case PEER_CLOSED -> " said goodbye";
      case PEER_LOST -> " crashed or was cut off: " + end.message();
      default -> " was dropped: " + end.message();
    };
  }

  private synchronized int slotOf(String key) {
    if (slots.size() < SLOTS) {
      slots.putIfAbsent(key, slots.size());
    }
    return slots.getOrDefault(key, NO_SLOT);
  }

  private static String greeting(Peer client) {
    return new String(client.greeting(), UTF_8);
  }

  /** Stops listening, and ends every connection. */
  @Override
  public void close() {
    threads.shutdownNow(); // interrupts each wait, so that its thread closes its endpoint
    threads.close();
    table.close();
    domain.close();
  }
}
