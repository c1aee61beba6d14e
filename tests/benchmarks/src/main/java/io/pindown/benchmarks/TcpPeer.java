package io.pindown.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Scanner;

/**
 * A program that {@link Turns} runs. With no argument it is a server, which prints its port and
 * runs until it is killed. Given that port it is the client: for each {@code WORK COUNT} on its
 * input it does the work so often, and prints the nanoseconds of one.
 */
@SuppressWarnings("NullAway.Init")
abstract class TcpPeer {
  static final int BLOCK = 1 << 20;
  static final int IN_FLIGHT = 16;
  static final int MESSAGE = 64;
  static final Duration TIMEOUT = Duration.ofMinutes(10);

  enum Work {
    SMALL_READ,
    ROUND_TRIP,
    LARGE_READS
  }

  InetSocketAddress address;
  boolean isServer;

  /** Connects to the server, or else listens and prints the port. */
  abstract void open() throws Exception;

  abstract void serve() throws Exception;

  /** Reads the start of one block after another, and checks that the server's bytes arrived. */
  abstract void reads(int count, int length, int inFlight) throws Exception;

  /** Sends a message and waits for the reply, so often. */
  abstract void roundTrips(int count) throws Exception;

  public void main(String[] arguments) throws Exception {
    isServer = arguments.length == 0;
    address = loopback(isServer ? 0 : Integer.parseInt(arguments[0]));
    open();
    pinThread();
    if (isServer) {
      serve();
    }
    for (Scanner input = new Scanner(System.in, UTF_8); input.hasNext(); ) {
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

  static InetSocketAddress loopback(int port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }

  /** Returns this side of a plain connection. */
  SocketChannel socket() throws IOException {
    if (!isServer) {
      return SocketChannel.open(address).setOption(StandardSocketOptions.TCP_NODELAY, true);
    }
    try (ServerSocketChannel listener = ServerSocketChannel.open().bind(address)) {
      System.out.println(listener.socket().getLocalPort());
      return listener.accept().setOption(StandardSocketOptions.TCP_NODELAY, true);
    }
  }

  /**
   * Keeps this thread on one processor, where that is allowed: 0 for a server and 1 for a client.
   * Two spinning threads that share one take milliseconds for each round trip.
   */
  void pinThread() throws IOException {
    String thread = Path.of("/proc/thread-self").toRealPath().getFileName().toString();
    new ProcessBuilder("taskset", "-pc", isServer ? "0" : "1", thread).start().onExit().join();
  }
}
