package io.pindown.core.internal.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.verify;

import io.pindown.ConnectOptions;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ControlSocketTest {
  /** The control thread does not watch this socket, as if it had no processor. */
  @Test
  void aGoodbyeThatCameInTimeCountsHoweverLateItIsRead() throws IOException {
    Connectable connection = mock();
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        HandshakeSocket ours =
            new HandshakeSocket(
                (InetSocketAddress) server.getLocalSocketAddress(), ConnectOptions.defaults())) {
      ours.start(System.nanoTime() + TimeUnit.MINUTES.toNanos(1));
      ControlSocket control = new ControlSocket(ours.finish(), connection);
      try (Socket peer = server.accept()) {
        peer.setSoTimeout(60_000);
        peer.getOutputStream().write(Frame.encode(Frame.GOODBYE, new byte[8], new byte[1]));
        control.reportBreak("the device lost the peer", true);
        // This returns once our side has stopped waiting and closed.
        peer.getInputStream().readAllBytes();
      }

      assertThat(control.read()).isTrue();
      verify(connection).peerClosed(0, false);
    }
  }
}
