package io.pindown.ffi.internal.socket;

import io.pindown.ConnectOptions;
import io.pindown.ListenOptions;
import io.pindown.Peer;
import io.pindown.Promise;
import io.pindown.spi.connect.KnownPeer;
import io.pindown.spi.connect.RefusalException;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/**
 * A TCP socket during a handshake, with TLS if the options ask for it. It blocks until {@link
 * #finish}, and never reads ahead. One thread uses it, and any thread may close it.
 */
public class HandshakeSocket implements AutoCloseable {
  private static final int NONE = -1;
  private static final int TLS_ALERT = 21;
  private static final int TLS_HANDSHAKE = 22;

  // How long a client may take over a message while others wait for its place. Those after the
  // first get longer, since they follow the computing of TLS or a probe through the device.
  private static final long FIRST_PATIENCE_NANOS = 1_000_000_000;
  private static final long LATER_PATIENCE_NANOS = 2_000_000_000;

  /** How long a refused peer has to read why. */
  private static final long LINGER_NANOS = 200_000_000;

  /** When a wait gives up. */
  long deadline;

  final CountDownLatch started = new CountDownLatch(1);

  /** The server, or null if we are the server. */
  private final @Nullable InetSocketAddress dialled;

  private final Optional<SSLContext> tls;
  private final Consumer<SSLParameters> tlsParameters;
  private volatile ByteStream stream;
  private List<X509Certificate> certificates = List.of();
  private @Nullable String shortage;
  private int firstByte = NONE;
  private boolean disowned;
  private BooleanSupplier placeIsWanted = () -> false;
  private long endOfPatience = System.nanoTime() + FIRST_PATIENCE_NANOS;

  /** Opens a client's socket, which {@link #start} connects. */
  public HandshakeSocket(InetSocketAddress server, ConnectOptions options) throws IOException {
    dialled = server;
    tls = options.tls();
    tlsParameters = options.tlsParameters();
    stream = new ByteStream(SocketChannel.open());
  }

  /** Takes a server's socket. With a shortage, {@link #start} refuses the client for it. */
  public HandshakeSocket(SocketChannel channel, ListenOptions options, @Nullable String shortage) {
    dialled = null;
    tls = options.tls();
    tlsParameters = options.tlsParameters();
    stream = new ByteStream(channel);
    this.shortage = shortage;
  }

  /** Sets the deadline of all waits, connects if we are the client, and runs TLS's handshake. */
  public void start(long deadline) throws IOException {
    this.deadline = deadline;
    started.countDown();
    stream.channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    TlsStream encrypted =
        tls.isPresent() ? new TlsStream(this, stream.channel, newEngine(tls.get())) : null;
    if (dialled != null) {
      // Beyond what an int holds, about 24 days, the system's own timeout has long passed.
      stream.channel.socket().connect(dialled, Math.clamp(millisLeft(), 1, Integer.MAX_VALUE));
    }
    if (encrypted != null) {
      certificates = encrypted.handshake();
      stream = encrypted;
    }
    if (shortage != null) {
      // The request's first byte tells in which protocol to refuse.
      var _ = read(1);
      throw new RefusalException(shortage);
    }
  }

  private SSLEngine newEngine(SSLContext context) {
    SSLEngine engine =
        dialled == null
            ? context.createSSLEngine()
            : context.createSSLEngine(dialled.getHostString(), dialled.getPort());
    engine.setUseClientMode(dialled != null);
    SSLParameters parameters = engine.getSSLParameters();
    parameters.setProtocols(new String[] {"TLSv1.3"});
    if (dialled == null) {
      parameters.setNeedClientAuth(true);
    } else {
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
    }
    tlsParameters.accept(parameters);
    engine.setSSLParameters(parameters);
    return engine;
  }

  /** Replaces the socket of a client that has received nothing, for another {@link #start}. */
  public synchronized void reopen() throws IOException {
    if (!stream.channel.isOpen()) {
      throw new ClosedChannelException();
    }
    stream.close();
    stream = new ByteStream(SocketChannel.open());
  }

  void giveWayIf(BooleanSupplier placeIsWanted) {
    this.placeIsWanted = placeIsWanted;
  }

  /** Returns the first byte that came over TCP, by which a protocol is known, or -1 if none has. */
  public int firstByte() {
    return firstByte;
  }

  private boolean peerUsesTls() {
    return firstByte == TLS_ALERT || firstByte == TLS_HANDSHAKE;
  }

  /** Reads exactly this many bytes. */
  public ByteBuffer read(int length) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(length);
    while (bytes.hasRemaining()) {
      if ((stream.isEncrypted() ? stream.read(bytes) : receive(bytes)) < 0) {
        throw new EOFException("the other side closed the socket");
      }
    }
    return bytes.flip();
  }

  /** Waits for bytes from TCP, below any TLS, and puts them in a heap buffer. */
  int receive(ByteBuffer target) throws IOException {
    int count = awaitBytes(target);
    if (count > 0 && firstByte == NONE) {
      firstByte = Byte.toUnsignedInt(target.get(target.position()));
      if (tls.isPresent() != peerUsesTls()) {
        throw new RefusalException(
            "one side uses TLS and the other does not. Give withTls to both or to neither");
      }
    }
    target.position(target.position() + Math.max(count, 0));
    return count;
  }

  private int awaitBytes(ByteBuffer target) throws IOException {
    int offset = target.arrayOffset() + target.position();
    Socket socket = stream.channel.socket();
    while (true) {
      // At least 1, so that bytes which came while this thread had no processor are still read.
      long patience = Math.max(1, (endOfPatience - System.nanoTime()) / 1_000_000);
      socket.setSoTimeout((int) Math.min(patience, millisLeft()));
      try {
        return socket.getInputStream().read(target.array(), offset, target.remaining());
      } catch (SocketTimeoutException _) {
        if (placeIsWanted.getAsBoolean() && System.nanoTime() - deadline < 0) {
          throw new RefusalException("the listener is full, and this client had stalled");
        }
        endOfPatience = System.nanoTime() + FIRST_PATIENCE_NANOS;
      }
    }
  }

  private long millisLeft() throws SocketTimeoutException {
    long millis = Math.ceilDiv(deadline - System.nanoTime(), 1_000_000);
    if (millis <= 0) {
      throw new SocketTimeoutException();
    }
    return millis;
  }

  public boolean hasInput() throws IOException {
    return stream.hasBufferedInput() || stream.channel.socket().getInputStream().available() > 0;
  }

  /** Writes the bytes. A handshake must send less than a socket's buffer holds, a few KiB. */
  public void write(byte[] bytes) throws IOException {
    var _ = stream.write(ByteBuffer.wrap(bytes));
    answered();
  }

  /** Starts the time for the peer's next message. */
  void answered() {
    endOfPatience = System.nanoTime() + LATER_PATIENCE_NANOS;
  }

  /** Writes a refusal if it can, gives the peer a moment to read it, and closes the socket. */
  public void refuse(byte[] refusal) {
    try (this) {
      // A client that may be starting TLS would take plain text for a server that has none.
      if (stream.isEncrypted() || tls.isEmpty() || (firstByte != NONE && !peerUsesTls())) {
        write(refusal);
      }
      stream.channel.shutdownOutput();
      // Closing with bytes unread would reset the connection, and the peer could lose the reason.
      deadline = System.nanoTime() + LINGER_NANOS;
      ByteBuffer ignored = ByteBuffer.allocate(Peer.MAX_GREETING);
      while (awaitBytes(ignored) >= 0) {}
    } catch (IOException _) {
      // The peer has gone, or has had its moment.
    }
  }

  public InetSocketAddress localAddress() throws IOException {
    return (InetSocketAddress) stream.channel.getLocalAddress();
  }

  public Peer peer(byte[] greeting, Set<Promise> lacks) throws IOException {
    InetSocketAddress address =
        dialled != null ? dialled : (InetSocketAddress) stream.channel.getRemoteAddress();
    return new KnownPeer(address, localAddress(), greeting, certificates, lacks);
  }

  /** Ends the handshake, and returns the socket in a form that does not block. */
  public ByteStream finish() throws IOException {
    stream.channel.configureBlocking(false);
    return stream;
  }

  /** Leaves it to the stream's next owner to close it. */
  public synchronized void disown() {
    disowned = true;
  }

  @Override
  public synchronized void close() {
    if (!disowned) {
      stream.close();
    }
  }
}
