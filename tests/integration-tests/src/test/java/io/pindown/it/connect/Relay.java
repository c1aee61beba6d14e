package io.pindown.it.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.function.Predicate;

/** Forwards one TCP connection on loopback, and records both directions. */
final class Relay implements AutoCloseable {
  private final ServerSocket port = new ServerSocket(0, 1, OnDevice.LOOPBACK.getAddress());
  private final ByteArrayOutputStream fromClient = new ByteArrayOutputStream();
  private final ByteArrayOutputStream fromServer = new ByteArrayOutputStream();
  private final int piece;

  /**
   * Starts to listen.
   *
   * @param piece the most bytes to forward at a time
   * @param loses is shown all that the server has sent so far. From the first time that it says
   *     true, the client's bytes no longer arrive.
   */
  Relay(InetSocketAddress server, int piece, Predicate<String> loses) throws IOException {
    this.piece = piece;
    Thread.ofPlatform().daemon().start(() -> serve(server, loses));
  }

  private void serve(InetSocketAddress address, Predicate<String> loses) {
    try (Socket client = port.accept();
        Socket server = new Socket(address.getAddress(), address.getPort())) {
      Thread upstream =
          Thread.ofPlatform().daemon().start(() -> pump(client, server, fromClient, loses));
      pump(server, client, fromServer, _ -> false);
      upstream.join();
    } catch (IOException | InterruptedException _) {
      // The test is over.
    }
  }

  private void pump(Socket from, Socket to, ByteArrayOutputStream record, Predicate<String> loses) {
    byte[] bytes = new byte[piece];
    try {
      to.setTcpNoDelay(true);
      for (int count = 0; count >= 0; count = from.getInputStream().read(bytes)) {
        record.write(bytes, 0, count);
        if (!loses.test(fromServer.toString(ISO_8859_1))) {
          to.getOutputStream().write(bytes, 0, count);
        }
      }
      to.shutdownOutput();
    } catch (IOException _) {
      // One side has gone.
    }
  }

  InetSocketAddress address() {
    return new InetSocketAddress(OnDevice.LOOPBACK.getAddress(), port.getLocalPort());
  }

  byte[] sentByClient() {
    return fromClient.toByteArray();
  }

  String captured() {
    return fromClient.toString(ISO_8859_1) + fromServer.toString(ISO_8859_1);
  }

  @Override
  public void close() throws IOException {
    port.close();
  }
}
