package io.pindown.benchmarks;

import static io.pindown.benchmarks.FabricSuite.java;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.benchmarks.FabricSuite.Processes;
import io.pindown.benchmarks.TcpPeer.Work;
import io.pindown.messaging.Message;
import io.pindown.messaging.Messenger;
import io.pindown.messaging.Session;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** The messaging module on {@code fabric:tcp}, against a bare work queue, JUCX and a socket. */
final class MessagingSuite {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private record Rival(String name, double limit, List<String> command) {}

  private MessagingSuite() {}

  static void suite(Bench bench) {
    List<String> queue = java(PindownTcpPeer.class);
    List<String> socket = java(StreamTcpPeer.class, "-Dsocket=true");
    List<String> messenger = java(MessengerTcpPeer.class);
    Rival bareReads = new Rival("bare reads", 1.11, queue);
    compare(
        bench,
        "call: 64 bytes each way",
        Work.ROUND_TRIP,
        messenger,
        new Rival("WorkQueue", 1.3, queue),
        new Rival("JUCX", 1, java(JucxTcpPeer.class, "-DactiveMessages=true")));
    List<String> messages = java(MessengerTcpPeer.class, "-Dmessages=true");
    compare(bench, "messages of 1 MiB", Work.LARGE_READS, messages, bareReads);
    compare(bench, "batches of 16 reads of 1 MiB", Work.LARGE_READS, messenger, bareReads);
    List<String> stream = java(StreamTcpPeer.class);
    Rival socketChannel = new Rival("SocketChannel", 1.5, socket);
    compare(bench, "stream: 64 bytes each way", Work.ROUND_TRIP, stream, socketChannel);
    compare(bench, "stream: 1 MiB", Work.LARGE_READS, stream, socketChannel);
    if (bench.wants("clients")) {
      // The first round only warms up.
      List<Crowd> crowds = Stream.of(500, 50, 500).map(MessagingSuite::crowd).toList();
      Crowd few = crowds.get(1);
      Crowd many = crowds.get(2);
      bench.ratio("clients: connect, each of 500", many.connect, "of 50", few.connect, 1.5);
      bench.ratio("clients: a call, each of 500", many.call, "of 50", few.call, 1.5);
      bench.figure("clients: memory of both ends, each of 50", few.bytes / 1024, "KiB");
      bench.figure("clients: memory of both ends, each of 500", many.bytes / 1024, "KiB");
    }
  }

  /** Lets pairs of processes take turns, as {@link FabricSuite} does. */
  private static void compare(
      Bench bench, String row, Work work, List<String> ours, Rival... rivals) {
    if (!bench.wants(row)) {
      return;
    }
    List<Processes> all = new ArrayList<>();
    try {
      all.add(new Processes(ours, Map.of()));
      for (Rival rival : rivals) {
        all.add(new Processes(rival.command, FabricSuite.ucx()));
      }
      double[][] nanos = new double[all.size()][bench.isQuick() ? 15 : 41];
      for (int turn = -30; turn < nanos[0].length; turn++) {
        for (int i = 0; i < all.size(); i++) {
          if (turn < -10 && work == Work.LARGE_READS) {
            all.get(i).time(Work.SMALL_READ); // large ones are too few to get their code compiled
          }
          nanos[i][Math.max(turn, 0)] = all.get(i).time(work);
        }
      }
      for (int i = 0; i < rivals.length; i++) {
        Rival rival = rivals[i];
        bench.ratio(
            row, Bench.median(nanos[0]), rival.name, Bench.median(nanos[i + 1]), rival.limit);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      all.forEach(Processes::close);
    }
  }

  /** For each client: the nanoseconds to connect and to call, and the heap and registered bytes. */
  private record Crowd(double connect, double call, double bytes) {}

  /** Connects clients one by one in this process, and then has all call at once, over and over. */
  private static Crowd crowd(int clients) {
    try (Device device = Pindown.load().open("fabric:tcp");
        Domain domain = device.newDomain();
        Messenger server = Messenger.open(domain);
        Messenger client = Messenger.open(domain)) {
      var any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      InetSocketAddress address = server.listen(any, Message::segment).address();
      long heap = usedHeap();
      long start = System.nanoTime();
      List<Session> sessions =
          Stream.generate(() -> client.connect(address).session(TIMEOUT)).limit(clients).toList();
      double connect = (double) (System.nanoTime() - start) / clients;
      MemorySegment request = MemorySegment.ofArray(new byte[TcpPeer.MESSAGE]);
      double[] call = new double[50_000 / clients];
      for (int round = 0; round < call.length; round++) {
        start = System.nanoTime();
        sessions.stream()
            .map(session -> session.callAsync(request, TIMEOUT))
            .toList()
            .forEach(CompletableFuture::join);
        call[round] = (double) (System.nanoTime() - start) / clients;
      }
      double bytes = (double) (usedHeap() - heap + domain.stats().registeredBytes()) / clients;
      return new Crowd(connect, Bench.median(call), bytes);
    }
  }

  private static long usedHeap() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
