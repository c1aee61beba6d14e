package io.pindown.examples.kv;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A client of {@link KeyValueServer}, for one thread. A key that was never set has the value 0. */
public final class KeyValueClient implements AutoCloseable {
  private final Duration timeout;
  private final Endpoint server;
  private final RemoteRegion table;
  private final Region buffer;
  private final Map<String, RemoteRegion> slots = new HashMap<>();

  /**
   * Connects. If this throws, closing the domain closes what was opened.
   *
   * @param name what the server calls this client
   * @param timeout the longest wait for any one answer
   */
  public KeyValueClient(Domain domain, InetSocketAddress address, String name, Duration timeout) {
    this.timeout = timeout;
    byte[] hello = (KeyValueServer.HELLO + name).getBytes(UTF_8);
    server = domain.connect(address, timeout, ConnectOptions.defaults().withGreeting(hello));
    table = RemoteRegion.fromBytes(server.peer().orElseThrow().greeting());
    MemorySegment memory = Arena.ofAuto().allocate(KeyValueServer.MAX_KEY_BYTES, Long.BYTES);
    buffer = domain.register(memory, Access.LOCAL_WRITE);
  }

  /** Returns a key's value. */
  public long get(String key) {
    return result(server.read(slotOf(key), buffer));
  }

  /** Adds to a key's value atomically, and returns the sum. */
  public long add(String key, long amount) {
    return result(server.fetchAndAdd(slotOf(key), amount, buffer)) + amount;
  }

  /** Sets a key's value, and returns the old one. A plain write would not be atomic with an add. */
  public long set(String key, long value) {
    long expected = 0;
    while (true) {
      long found = result(server.compareAndSwap(slotOf(key), expected, value, buffer));
      if (found == expected) {
        return found;
      }
      expected = found;
    }
  }

  private long result(Transfer transfer) {
    transfer.await(timeout);
    return buffer.segment().get(JAVA_LONG, 0);
  }

  private RemoteRegion slotOf(String key) {
    return slots.computeIfAbsent(key, this::askForSlot);
  }

  private RemoteRegion askForSlot(String key) {
    byte[] bytes = key.getBytes(UTF_8);
    if (bytes.length < 1 || bytes.length > buffer.length()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "A key must have from 1 to " + buffer.length() + " bytes.");
    }
    buffer.segment().copyFrom(MemorySegment.ofArray(bytes));
    Transfer answer = server.receiveScattered(List.of()); // takes only immediate data
    server.send(buffer.slice(0, bytes.length)).await(timeout);
    answer.await(timeout);
    int slot = answer.immediate().orElse(KeyValueServer.NO_SLOT);
    if (slot == KeyValueServer.NO_SLOT) {
      throw new PindownException(Reason.TOO_LARGE, "The server has no room for another key.");
    }
    return table.slice((long) slot * Long.BYTES, Long.BYTES);
  }

  /** Says goodbye. */
  @Override
  public void close() {
    server.close();
    buffer.close();
  }
}
