package io.pindown.examples.store;

import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.messaging.Client;
import io.pindown.messaging.Operation;
import io.pindown.messaging.Session;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Each method takes a batch of blocks by number, and returns the numbers that succeeded. */
@SuppressWarnings("NullAway") // the server answers only for blocks that were asked for
public record BlockClient(Client client, Duration timeout) {
  /** Reads blocks into the regions. One that is missing, or is evicted meanwhile, is left out. */
  public Set<Long> get(Map<Long, Region> blocks) {
    Session session = client.session(timeout);
    Map<Long, RemoteRegion> keys = ask(session, Wire.of(Wire.GET, blocks.keySet()));
    move(session, keys, id -> Operation.read(keys.get(id), blocks.get(id)));
    var _ = session.release(keys.values(), timeout);
    return keys.keySet();
  }

  /** Stores whole blocks. Readers see the old block until the new one is complete. */
  public Set<Long> put(Map<Long, Region> blocks) {
    Session session = client.session(timeout);
    Map<Long, RemoteRegion> keys = ask(session, Wire.of(Wire.RESERVE, blocks.keySet()));
    move(session, keys, id -> Operation.write(blocks.get(id), keys.get(id)));
    return ask(session, new Wire(Wire.COMMIT, keys)).keySet();
  }

  public Set<Long> evict(Set<Long> ids) {
    return ask(client.session(timeout), Wire.of(Wire.EVICT, ids)).keySet();
  }

  private Map<Long, RemoteRegion> ask(Session session, Wire request) {
    return Wire.decode(session.call(request.encode(), timeout)).blocks();
  }

  /** Runs an operation for each key, and removes the keys whose operation failed. */
  private void move(Session session, Map<Long, RemoteRegion> keys, Function<Long, Operation> f) {
    var results = session.transfer(keys.keySet().stream().map(f).toList(), timeout).iterator();
    keys.keySet().removeIf(_ -> !results.next().succeeded());
  }
}
