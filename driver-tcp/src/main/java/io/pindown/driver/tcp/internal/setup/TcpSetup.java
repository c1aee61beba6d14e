package io.pindown.driver.tcp.internal.setup;

import io.pindown.ConnectOptions;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.spi.connect.Connector;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.HandshakeSocket;
import io.pindown.spi.connect.Outgoing;
import io.pindown.spi.connect.SocketListener;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;

/** Sets up the connections of one device. Each of those is a {@link StreamOwner}. */
public final class TcpSetup implements AutoCloseable {
  private final Terms terms;
  private final MeetingPoint meetingPoint;

  /**
   * Opens nothing yet.
   *
   * @param ownAddress what goes into an endpoint's address
   * @param crc whether to ask for CRCs
   * @param maxReads how many reads may be in flight each way
   * @param connectTimeout how long a {@link Meeting} dials
   */
  public TcpSetup(InetAddress ownAddress, boolean crc, int maxReads, Duration connectTimeout) {
    terms = new Terms(crc, maxReads);
    meetingPoint = new MeetingPoint(ownAddress, terms, connectTimeout);
  }

  /** Returns the way to listen and dial with this handshake. */
  public Connector connector(Handshake handshake) {
    boolean standard = handshake == Handshake.RDMA_CM;
    return new Connector() {
      @Override
      public DriverListener listen(InetSocketAddress address, ListenOptions options)
          throws IOException {
        return new SocketListener(address, options)
            .serving(socket ->
                standard
                    ? new StandardHandshake.Server(socket, terms)
                    : new PindownHandshake.Server(socket, terms));
      }

      @Override
      public Outgoing dial(InetSocketAddress listener, ConnectOptions options) throws IOException {
        return standard
            ? new StandardHandshake.Client(HandshakeSocket.open(), terms, listener, options)
            : new PindownHandshake.Client(HandshakeSocket.open(), terms, listener, options);
      }
    };
  }

  /** Returns what gives this connection an address. It costs nothing until it is used. */
  public Meeting newMeeting(StreamOwner owner) {
    return new Meeting(meetingPoint, owner);
  }

  /** Closes the port of the meetings, if one is open. */
  @Override
  public void close() {
    meetingPoint.close();
  }
}
