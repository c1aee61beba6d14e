package io.pindown.benchmarks;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.benchmarks.TcpPeer.Work;
import io.pindown.messaging.Message;
import io.pindown.messaging.Messenger;
import io.pindown.messaging.Session;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** {@code fabric:tcp} between two processes: its work queue, and the messaging module on it. */
final class TcpSuites {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  /** Has UCX use TCP on loopback. */
  private static final List<String> UCX =
      List.of(
          "env",
          "LD_LIBRARY_PATH=" + System.getenv("UCX_HOME") + "/lib",
          "UCX_TLS=tcp",
          "UCX_NET_DEVICES=lo",
          "UCX_ERROR_SIGNALS=",
          "UCX_LOG_FILE=stderr",
          "UCX_LOG_LEVEL=error");

  private record Rival(String name, double limit, List<?> command) {}

  /** For each client: the nanoseconds to connect and to call, and the heap and registered bytes. */
  private record Crowd(double connect, double call, double bytes) {}

  private TcpSuites() {}

  /** Against C on libfabric's tcp provider, JUCX, a bare Java socket, and itself with TLS. */
  static void fabric(Bench bench) throws IOException {
    List<?> c = List.of(Programs.compile("fabric_tcp.c", "-lfabric"));
    List<?> jucx = List.of(UCX, java(JucxTcpPeer.class));
    List<?> tls = java(PindownTcpPeer.class, tlsOptions());
    try (Turns turns =
        new Turns(List.of(java(PindownTcpPeer.class), c, jucx, java(SocketTcpPeer.class), tls))) {
      // The compiler sees every kind of work before any is timed.
      turns.warmUp(bench.quick() ? 10 : 30, Work.values());
      for (Work work : Work.values()) {
        String row =
            switch (work) {
              case SMALL_READ -> "tcp: read 8 bytes";
              case ROUND_TRIP -> "tcp: send 64 bytes and get a reply";
              case LARGE_READS -> "tcp: read 1 MiB, 16 in flight";
            };
        if (bench.wants(row)) {
          double[] nanos = turns.medians(work, bench.quick() ? 9 : 41);
          boolean large = work == Work.LARGE_READS;
          bench.ratio(row, nanos[0], "C", nanos[1], large ? 1 : 0.9);
          bench.ratio(row, nanos[0], "JUCX", nanos[2], large ? Bench.NO_LIMIT : 0.8);
          bench.ratio(row, nanos[0], "bare socket", nanos[3], Bench.NO_LIMIT);
          bench.ratio(row + ", TLS", nanos[4], "without", nanos[0], Bench.NO_LIMIT);
        }
      }
    }
  }

  /** Against a bare work queue, JUCX and a socket. */
  static void messaging(Bench bench) throws IOException {
    List<?> messenger = java(MessengerTcpPeer.class);
    Rival queue = new Rival("WorkQueue", 1.3, java(PindownTcpPeer.class));
    Rival jucx = new Rival("JUCX", 1, List.of(UCX, java(JucxTcpPeer.class, "-Dactive=true")));
    compare(bench, "call: 64 bytes each way", Work.ROUND_TRIP, messenger, queue, jucx);
    Rival reads = new Rival("bare reads", 1.11, queue.command);
    List<?> messages = java(MessengerTcpPeer.class, "-Dmessages=true");
    compare(bench, "messages of 1 MiB", Work.LARGE_READS, messages, reads);
    compare(bench, "batches of 16 reads of 1 MiB", Work.LARGE_READS, messenger, reads);
    Rival socket = new Rival("SocketChannel", 1.5, java(StreamTcpPeer.class, "-Dsocket=true"));
    compare(bench, "stream: 64 bytes each way", Work.ROUND_TRIP, java(StreamTcpPeer.class), socket);
    compare(bench, "stream: 1 MiB", Work.LARGE_READS, java(StreamTcpPeer.class), socket);
    if (bench.wants("clients")) {
      var _ = crowd(500); // warms up
      Crowd few = crowd(50);
      Crowd many = crowd(500);
      bench.ratio("clients: connect, each of 500", many.connect, "of 50", few.connect, 1.5);
      bench.ratio("clients: a call, each of 500", many.call, "of 50", few.call, 1.5);
      bench.figure("clients: memory of both ends, each of 50", few.bytes / 1024, "KiB");
      bench.figure("clients: memory of both ends, each of 500", many.bytes / 1024, "KiB");
    }
  }

  private static void compare(Bench bench, String row, Work work, List<?> ours, Rival... rivals)
      throws IOException {
    if (!bench.wants(row)) {
      return;
    }
    try (Turns turns =
        new Turns(Stream.concat(Stream.of(ours), Stream.of(rivals).map(Rival::command)).toList())) {
      // Large operations are too few to get their code compiled.
      boolean large = work == Work.LARGE_READS;
      turns.warmUp(20, large ? new Work[] {Work.SMALL_READ, work} : new Work[] {work});
      turns.warmUp(10, work);
      double[] nanos = turns.medians(work, bench.quick() ? 15 : 41);
      for (int i = 0; i < rivals.length; i++) {
        bench.ratio(row, nanos[0], rivals[i].name, nanos[i + 1], rivals[i].limit);
      }
    }
  }

  /** Connects clients one by one in this process, and then has all call at once, over and over. */
  private static Crowd crowd(int clients) {
    try (Device device = Pindown.load().open("fabric:tcp");
        Domain domain = device.newDomain();
        Messenger server = Messenger.open(domain);
        Messenger client = Messenger.open(domain)) {
      var address = server.listen(TcpPeer.loopback(0), Message::segment).address();
      long heap = Bench.usedHeap();
      long start = System.nanoTime();
      List<Session> sessions =
          Stream.generate(() -> client.connect(address).session(TIMEOUT)).limit(clients).toList();
      double connect = (double) (System.nanoTime() - start) / clients;
      MemorySegment request = MemorySegment.ofArray(new byte[TcpPeer.MESSAGE]);
      double[] call = new double[50_000 / clients];
      for (int round = 0; round < call.length; round++) {
        start = System.nanoTime();
        var replies = sessions.stream().map(each -> each.callAsync(request, TIMEOUT)).toList();
        replies.forEach(CompletableFuture::join);
        call[round] = (double) (System.nanoTime() - start) / clients;
      }
      long bytes = Bench.usedHeap() - heap + domain.stats().registeredBytes();
      return new Crowd(connect, Bench.median(call), (double) bytes / clients);
    }
  }

  private static List<?> java(Class<?> main, Object... options) {
    var path = List.of("-cp", System.getProperty("java.class.path"), main.getName());
    return List.of(
        Programs.jdk("java"), "--enable-native-access=ALL-UNNAMED", List.of(options), path);
  }

  /** Makes a certificate, and returns the options with which a JVM shows it and trusts it. */
  private static List<String> tlsOptions() throws IOException {
    Path store = Programs.folder("peers").resolve("loopback.p12");
    Files.deleteIfExists(store);
    var key = List.of("-keyalg", "EC", "-dname", "CN=loopback", "-ext", "SAN=dns:localhost");
    Programs.output(
        Programs.jdk("keytool"), "-keystore", store, "-storepass", "benchmark", "-genkeypair", key);
    return Stream.of("-Djavax.net.ssl.keyStore", "-Djavax.net.ssl.trustStore")
        .flatMap(name -> Stream.of(name + "=" + store, name + "Password=benchmark"))
        .toList();
  }
}
