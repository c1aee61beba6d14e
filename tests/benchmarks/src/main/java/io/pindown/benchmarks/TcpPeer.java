package io.pindown.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Scanner;

/**
 * A client of {@link FabricSuite}. Each program is a server when it has no argument, and prints one
 * line. Given that line it is the client: for each {@code WORK COUNT} on its input it does the work
 * so often, and prints the nanoseconds of one.
 */
interface TcpPeer {
  int BLOCK = 1 << 20;
  int IN_FLIGHT = 16;
  int MESSAGE = 64;

  /** What is timed. */
  enum Work {
    SMALL_READ,
    ROUND_TRIP,
    LARGE_READS
  }

  /** Reads the start of one block after another, and checks that the server's bytes arrived. */
  void reads(int count, int length, int inFlight) throws Exception;

  /** Sends a message and waits for the reply, so often. */
  void roundTrips(int count) throws Exception;

  /**
   * Keeps this thread on one processor, where that is allowed: 0 for a server and 1 for a client.
   * Two spinning threads that share one take milliseconds for each round trip.
   */
  static void pinThread(int processor) throws IOException {
    String thread = Path.of("/proc/thread-self").toRealPath().getFileName().toString();
    new ProcessBuilder("taskset", "-pc", Integer.toString(processor), thread)
        .start()
        .onExit()
        .join();
  }

  /** Obeys the input until it ends. */
  default void obey() throws Exception {
    pinThread(1);
    Scanner input = new Scanner(System.in, UTF_8);
    while (input.hasNext()) {
      Work work = Work.valueOf(input.next());
      int count = input.nextInt();
      long start = System.nanoTime();
      switch (work) {
        case SMALL_READ -> reads(count, Long.BYTES, 1);
        case ROUND_TRIP -> roundTrips(count);
        case LARGE_READS -> reads(count, BLOCK, IN_FLIGHT);
      }
      System.out.println((double) (System.nanoTime() - start) / count);
    }
  }
}
