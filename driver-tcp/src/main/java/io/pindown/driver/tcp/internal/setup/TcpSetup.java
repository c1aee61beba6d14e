package io.pindown.driver.tcp.internal.setup;

import io.pindown.Handshake;
import io.pindown.ffi.internal.socket.SocketConnector;
import io.pindown.spi.connect.Connector;
import java.net.InetAddress;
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
    return handshake == Handshake.RDMA_CM
        ? new SocketConnector(
            socket -> new StandardHandshake.Server(socket, terms),
            (socket, greeting) -> new StandardHandshake.Client(socket, terms, greeting))
        : new SocketConnector(
            socket -> new PindownHandshake.Server(socket, terms),
            (socket, greeting) -> new PindownHandshake.Client(socket, terms, greeting));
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
