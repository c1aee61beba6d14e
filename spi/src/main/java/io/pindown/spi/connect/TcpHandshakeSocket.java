package io.pindown.spi.connect;

import io.pindown.ConnectOptions;
import io.pindown.ListenOptions;
import io.pindown.Peer;
import io.pindown.Promise;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/** The {@link HandshakeSocket} on a real socket. */
final class TcpHandshakeSocket implements HandshakeSocket {
  private static final int TLS_ALERT = 21;
  private static final int TLS_HANDSHAKE = 22;

  /** How long a refused peer has to read why. */
  private static final long LINGER_NANOS = 200_000_000;

  private final PlainStream plain;
  private final @Nullable ListenOptions listening;
  private final @Nullable String shortage;
  private ByteStream stream;
  private List<X509Certificate> certificates = List.of();
  private @Nullable InetSocketAddress dialled;

  /** With a shortage, {@link #accept} refuses the client for it. */
  TcpHandshakeSocket(
      SocketChannel channel, @Nullable ListenOptions listening, @Nullable String shortage) {
    this.listening = listening;
    plain = new PlainStream(channel);
    stream = plain;
    this.shortage = shortage;
  }

  @Override
  public void connect(InetSocketAddress server, ConnectOptions options, long deadline)
      throws IOException {
    dialled = server;
    plain.deadline = deadline;
    plain.channel().setOption(StandardSocketOptions.TCP_NODELAY, true);
    plain.channel().socket().connect(server, PlainStream.millisUntil(deadline));
    if (options.tls().isPresent()) {
      SSLEngine engine =
          options.tls().get().createSSLEngine(server.getHostString(), server.getPort());
      engine.setUseClientMode(true);
      startTls(engine, options.tlsParameters());
    }
  }

  @Override
  public boolean awaitFirstByte(long deadline) throws IOException {
    plain.deadline = deadline;
    try {
      var _ = plain.awaitFirstByte();
      return true;
    } catch (SocketTimeoutException _) {
      return false;
    }
  }

  @Override
  public int firstByte() {
    return plain.firstByte();
  }

  @Override
  public void accept(long deadline) throws IOException {
    ListenOptions options = Objects.requireNonNull(listening);
    plain.deadline = deadline;
    plain.channel().setOption(StandardSocketOptions.TCP_NODELAY, true);
    requireTls(options.tls().isPresent());
    if (options.tls().isPresent()) {
      SSLEngine engine = options.tls().get().createSSLEngine();
      engine.setUseClientMode(false);
      startTls(engine, options.tlsParameters());
    }
    if (shortage != null) {
      throw new RefusalException(shortage);
    }
  }

  private void requireTls(boolean wanted) throws IOException {
    int first = plain.awaitFirstByte();
    if (first != PlainStream.NONE && wanted != isTls(first)) {
      throw new RefusalException(
          "one side uses TLS and the other does not. Give withTls to both or to neither");
    }
  }

  private static boolean isTls(int firstByte) {
    return firstByte == TLS_ALERT || firstByte == TLS_HANDSHAKE;
  }

  /** Returns whether the client would take plain text for a server that has no TLS. */
  private boolean awaitsTls() {
    return listening != null
        && listening.tls().isPresent()
        && (firstByte() == PlainStream.NONE || isTls(firstByte()));
  }

  private void startTls(SSLEngine engine, Consumer<SSLParameters> change) throws IOException {
    SSLParameters parameters = engine.getSSLParameters();
    parameters.setProtocols(new String[] {"TLSv1.3"});
    if (engine.getUseClientMode()) {
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
    } else {
      parameters.setNeedClientAuth(true);
    }
    change.accept(parameters);
    engine.setSSLParameters(parameters);
    TlsStream tls = new TlsStream(plain, engine);
    try {
      tls.handshake();
    } catch (IOException e) {
      if (plain.firstByte() != PlainStream.NONE) {
        requireTls(true);
      }
      throw e;
    }
    stream = tls;
    certificates = certificatesOf(engine);
  }

  private static List<X509Certificate> certificatesOf(SSLEngine engine) {
    try {
      return Arrays.stream(engine.getSession().getPeerCertificates())
          .map(X509Certificate.class::cast)
          .toList();
    } catch (SSLPeerUnverifiedException _) {
      return List.of();
    }
  }

  @Override
  public ByteBuffer read(int length, long deadline) throws IOException {
    plain.deadline = deadline;
    requireTls(stream.isEncrypted());
    ByteBuffer bytes = ByteBuffer.allocate(length);
    while (bytes.hasRemaining()) {
      if (stream.read(bytes) < 0) {
        throw new EOFException("the other side closed the socket");
      }
    }
    return bytes.flip();
  }

  @Override
  public boolean hasInput() throws IOException {
    return stream.hasBufferedInput() || plain.channel().socket().getInputStream().available() > 0;
  }

  @Override
  public void write(byte[] bytes) throws IOException {
    stream.write(ByteBuffer.wrap(bytes));
  }

  @Override
  public void refuse(byte[] refusal) {
    try (this) {
      if (stream.isEncrypted() || !awaitsTls()) {
        write(refusal);
      }
      plain.shutdownOutput();
      // Closing with bytes unread would reset the connection, and the peer could lose the reason.
      plain.deadline = System.nanoTime() + LINGER_NANOS;
      ByteBuffer ignored = ByteBuffer.allocate(Peer.MAX_GREETING);
      while (plain.read(ignored) >= 0) {
        ignored.clear();
      }
    } catch (IOException _) {
      // The peer has gone, or has had its moment.
    }
  }

  @Override
  public InetSocketAddress localAddress() throws IOException {
    return (InetSocketAddress) plain.channel().getLocalAddress();
  }

  @Override
  public Peer peer(byte[] greeting, Set<Promise> lacks) throws IOException {
    InetSocketAddress address =
        dialled != null ? dialled : (InetSocketAddress) plain.channel().getRemoteAddress();
    return new KnownPeer(address, localAddress(), greeting, certificates, lacks);
  }

  @Override
  public ByteStream finish() throws IOException {
    plain.stopBlocking();
    return stream;
  }

  @Override
  public void close() {
    plain.close();
  }
}
