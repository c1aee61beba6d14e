package io.pindown.examples.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.Peer;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.examples.Console;
import io.pindown.messaging.Messenger;
import io.pindown.messaging.Tenant;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;

/** The command line of the block store, which keeps a line of text in each block. */
@Command(
    name = "bin/example store",
    description = "Keeps numbered blocks of 64 KiB, which clients read and write by RDMA.")
@SuppressWarnings("NullAway") // picocli sets the field, and results are for blocks in the batch
public final class BlockStore extends Console {
  @Option(
      names = "--tenant",
      paramLabel = "NAME",
      defaultValue = "default",
      scope = ScopeType.INHERIT,
      description = "Whose blocks these are. A server takes the option once for each tenant.")
  List<String> tenants;

  /** Serves each tenant in a domain of its own. A client names its tenant in its greeting. */
  public static InetSocketAddress listen(
      Messenger messenger, Device device, InetSocketAddress at, List<String> names, int blocks) {
    Map<String, Tenant> tenants = new HashMap<>();
    for (String name : names) {
      var memory = Arena.ofAuto().allocate((long) blocks * BlockServer.BLOCK_BYTES, 4096);
      tenants.put(name, new Tenant(device.newDomain(), new BlockServer(memory)));
    }
    Function<Peer, Optional<Tenant>> byGreeting =
        peer -> Optional.ofNullable(tenants.get(new String(peer.greeting(), UTF_8)));
    return messenger.listen(at, ListenOptions.defaults(), byGreeting).address();
  }

  /** Starts to connect as a tenant. */
  public static BlockClient connect(
      Messenger messenger, InetSocketAddress server, String tenant, Duration timeout) {
    ConnectOptions options = ConnectOptions.defaults().withGreeting(tenant.getBytes(UTF_8));
    return new BlockClient(messenger.connect(server, options), timeout);
  }

  @Command(description = "Serves so many blocks for each tenant, until it is stopped.")
  void serve(@Option(names = "--blocks", paramLabel = "COUNT", defaultValue = "64") int blocks)
      throws IOException, InterruptedException {
    require(blocks >= 1 && blocks <= 1 << 20, "--blocks must be from 1 to 1048576.");
    try (Device opened = open();
        Messenger messenger = Messenger.open(opened.newDomain())) {
      port = listen(messenger, opened, address(), tenants, blocks).getPort();
      print("Serving from " + opened.name() + " on " + host + " port " + port);
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Command(description = "Stores a text in each block.")
  int put(@Parameters(arity = "1..*", paramLabel = "ID=TEXT") Map<Long, String> texts)
      throws IOException {
    for (String text : texts.values()) {
      require(text.getBytes(UTF_8).length < BlockServer.BLOCK_BYTES, "A text must fit in a block.");
    }
    return run(
        texts.keySet(),
        _ -> " stored",
        " not stored",
        (client, blocks) -> {
          texts.forEach((id, text) -> blocks.get(id).segment().setString(0, text));
          return client.put(blocks);
        });
  }

  @Command(description = "Prints the text of each block.")
  int get(@Parameters(arity = "1..*", paramLabel = "ID") List<Long> ids) throws IOException {
    return run(ids, block -> "=" + block.segment().getString(0), " missing", BlockClient::get);
  }

  @Command(description = "Removes blocks.")
  int evict(@Parameters(arity = "1..*", paramLabel = "ID") List<Long> ids) throws IOException {
    return run(ids, _ -> " evicted", " missing", (client, blocks) -> client.evict(blocks.keySet()));
  }

  @Command(description = "Runs a server and a client in one process, as the simulator needs.")
  void demo(@Parameters(paramLabel = "DEVICE", defaultValue = "sim") String name)
      throws IOException {
    inOneProcess = true;
    device = name;
    port = 0;
    try (Device opened = open();
        Messenger server = Messenger.open(opened.newDomain())) {
      port = listen(server, opened, address(), tenants, 4).getPort();
      put(new TreeMap<>(Map.of(1L, "one", 2L, "two")));
      evict(List.of(1L));
      get(List.of(1L, 2L));
    }
  }

  /** Runs one batch as a client, prints a line for each block, and returns 0 if all succeeded. */
  private int run(
      Collection<Long> ids,
      Function<Region, String> success,
      String failure,
      BiFunction<BlockClient, Map<Long, Region>, Set<Long>> batch)
      throws IOException {
    require(tenants.size() == 1, "A client has one --tenant.");
    try (Device opened = open();
        Domain domain = opened.newDomain();
        RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
        Arena arena = pool.newArena();
        Messenger messenger = Messenger.open(domain)) {
      Map<Long, Region> blocks = new LinkedHashMap<>();
      ids.forEach(id -> blocks.put(id, pool.regionOf(arena.allocate(BlockServer.BLOCK_BYTES))));
      Set<Long> done =
          batch.apply(connect(messenger, address(), tenants.getFirst(), timeout()), blocks);
      blocks.forEach((id, at) -> print(id + (done.contains(id) ? success.apply(at) : failure)));
      return done.size() == blocks.size() ? 0 : 1;
    }
  }
}
