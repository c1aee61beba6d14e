package io.pindown.examples.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.examples.common.Console;
import io.pindown.examples.common.Link;
import io.pindown.messaging.Messenger;
import io.pindown.messaging.Tenant;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;

/** The command line of the block store, which keeps a line of text in each block. */
@Command(
    name = "bin/example store",
    description = "Keeps numbered blocks of 64 KiB, which clients read and write by RDMA.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields
public final class BlockStore extends Console {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  @Option(
      names = "--tenant",
      paramLabel = "NAME",
      defaultValue = "default",
      scope = ScopeType.INHERIT,
      description = "Whose blocks these are. A server takes the option once for each tenant.")
  List<String> tenants;

  public static void main(String[] args) {
    System.exit(new BlockStore().commandLine().execute(args));
  }

  /** Serves each tenant in a domain of its own. A client names its tenant in its greeting. */
  public static InetSocketAddress listen(
      Messenger messenger, Device device, InetSocketAddress at, List<String> names, int blocks) {
    Map<String, Tenant> tenants = new HashMap<>();
    for (String name : names) {
      var memory = Arena.ofAuto().allocate((long) blocks * BlockServer.BLOCK_BYTES, 4096);
      tenants.put(name, new Tenant(device.newDomain(), new BlockServer(memory)));
    }
    return messenger
        .listen(
            at,
            ListenOptions.defaults(),
            peer -> Optional.ofNullable(tenants.get(new String(peer.greeting(), UTF_8))))
        .address();
  }

  /** Starts to connect as a tenant. */
  public static BlockClient connect(
      Messenger messenger, InetSocketAddress server, String tenant, Duration timeout) {
    ConnectOptions options = ConnectOptions.defaults().withGreeting(tenant.getBytes(UTF_8));
    return new BlockClient(messenger.connect(server, options), timeout);
  }

  @Command(description = "Serves until it is stopped.")
  void serve(
      @Mixin Link link,
      @Option(names = "--blocks", defaultValue = "64", description = "For each tenant.") int blocks)
      throws IOException, InterruptedException {
    link.require(blocks >= 1 && blocks <= 1 << 20, "--blocks must be from 1 to 1048576.");
    InetSocketAddress address = link.address();
    try (Device device = link.open();
        Messenger messenger = Messenger.open(device.newDomain())) {
      int port = listen(messenger, device, address, tenants, blocks).getPort();
      print(
          "Serving from %s on %s port %d".formatted(device.name(), address.getHostString(), port));
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Command(description = "Stores a text in each block.")
  int put(
      @Mixin Link link, @Parameters(arity = "1..*", paramLabel = "ID=TEXT") Map<Long, String> texts)
      throws IOException {
    link.require(
        texts.values().stream().allMatch(t -> t.getBytes(UTF_8).length < BlockServer.BLOCK_BYTES),
        "A text must be shorter than a block.");
    return asClient(link, shell -> shell.put(texts));
  }

  @Command(description = "Prints the text of each block.")
  int get(@Mixin Link link, @Parameters(arity = "1..*", paramLabel = "ID") List<Long> ids)
      throws IOException {
    return asClient(link, shell -> shell.get(ids));
  }

  @Command(description = "Removes blocks.")
  int evict(@Mixin Link link, @Parameters(arity = "1..*", paramLabel = "ID") List<Long> ids)
      throws IOException {
    return asClient(link, shell -> shell.evict(ids));
  }

  @Command(description = "Runs a server and a client in one process, as the simulator needs.")
  void demo(@Parameters(paramLabel = "DEVICE", defaultValue = "sim") String name) {
    try (Device device = Pindown.load().open(name);
        Domain domain = device.newDomain();
        Messenger server = Messenger.open(device.newDomain());
        Messenger client = Messenger.open(domain)) {
      InetSocketAddress any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      Shell shell = new Shell(domain, client, listen(server, device, any, tenants, 4));
      shell.put(new TreeMap<>(Map.of(1L, "one", 2L, "two")));
      shell.evict(List.of(1L));
      shell.get(List.of(1L, 2L));
    }
  }

  private int asClient(Link link, Predicate<Shell> command) throws IOException {
    link.require(tenants.size() == 1, "A client has one --tenant.");
    InetSocketAddress server = link.address();
    try (Device device = link.open();
        Domain domain = device.newDomain();
        Messenger messenger = Messenger.open(domain)) {
      return command.test(new Shell(domain, messenger, server)) ? 0 : 1;
    }
  }

  /** Runs one batch, prints a line for each block, and returns whether all succeeded. */
  private final class Shell {
    private final RegionPool pool;
    private final BlockClient client;

    Shell(Domain domain, Messenger messenger, InetSocketAddress server) {
      pool = domain.newPool(Access.LOCAL_WRITE);
      client = connect(messenger, server, tenants.getFirst(), TIMEOUT);
    }

    boolean put(Map<Long, String> texts) {
      try (Arena arena = pool.newArena()) {
        Map<Long, Region> blocks = allocate(arena, texts.keySet());
        blocks.forEach((id, block) -> block.segment().setString(0, texts.getOrDefault(id, "")));
        Set<Long> stored = client.put(blocks);
        blocks
            .keySet()
            .forEach(id -> print(id + (stored.contains(id) ? " stored" : " not stored")));
        return stored.size() == blocks.size();
      }
    }

    boolean get(List<Long> ids) {
      try (Arena arena = pool.newArena()) {
        Map<Long, Region> blocks = allocate(arena, ids);
        Set<Long> found = client.get(blocks);
        blocks.forEach((id, block) ->
            print(id + (found.contains(id) ? "=" + block.segment().getString(0) : " missing")));
        return found.size() == blocks.size();
      }
    }

    boolean evict(List<Long> ids) {
      Set<Long> evicted = client.evict(Set.copyOf(ids));
      ids.forEach(id -> print(id + (evicted.contains(id) ? " evicted" : " missing")));
      return evicted.containsAll(ids);
    }

    private Map<Long, Region> allocate(Arena arena, Iterable<Long> ids) {
      Map<Long, Region> blocks = new LinkedHashMap<>();
      ids.forEach(id -> blocks.put(id, pool.regionOf(arena.allocate(BlockServer.BLOCK_BYTES))));
      return blocks;
    }
  }
}
