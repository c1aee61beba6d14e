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
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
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
  private final Optional<SSLContext> tls;
  private final Consumer<SSLParameters> tlsParameters;
  private ByteStream stream;
  private List<X509Certificate> certificates = List.of();

  /** The server, or null if we are the server. */
  private @Nullable InetSocketAddress dialled;

  private @Nullable String shortage;

  /** Makes a client's socket. */
  TcpHandshakeSocket(SocketChannel channel, InetSocketAddress server, ConnectOptions options) {
    this(channel, options.tls(), options.tlsParameters());
    dialled = server;
  }

  /** Makes a server's socket. With a shortage, {@link #start} refuses the client for it. */
  TcpHandshakeSocket(SocketChannel channel, ListenOptions options, @Nullable String shortage) {
    this(channel, options.tls(), options.tlsParameters());
    this.shortage = shortage;
  }

  private TcpHandshakeSocket(
      SocketChannel channel, Optional<SSLContext> tls, Consumer<SSLParameters> tlsParameters) {
    this.tls = tls;
    this.tlsParameters = tlsParameters;
    plain = new PlainStream(channel);
    stream = plain;
  }

  @Override
  public void start(long deadline) throws IOException {
    plain.deadline = deadline;
    plain.channel().setOption(StandardSocketOptions.TCP_NODELAY, true);
    if (dialled != null) {
      plain.channel().socket().connect(dialled, PlainStream.millisUntil(deadline));
    } else {
      requireTls(tls.isPresent());
    }
    if (tls.isPresent()) {
      startTls(
          dialled != null
              ? tls.get().createSSLEngine(dialled.getHostString(), dialled.getPort())
              : tls.get().createSSLEngine());
    }
    if (shortage != null) {
      throw new RefusalException(shortage);
    }
  }

  @Override
  public void giveWayIf(BooleanSupplier placeIsWanted) {
    plain.giveWayIf(placeIsWanted);
  }

  @Override
  public int firstByte() {
    return plain.firstByte();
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
    return dialled == null
        && tls.isPresent()
        && (firstByte() == PlainStream.NONE || isTls(firstByte()));
  }

  private void startTls(SSLEngine engine) throws IOException {
    engine.setUseClientMode(dialled != null);
    SSLParameters parameters = engine.getSSLParameters();
    parameters.setProtocols(new String[] {"TLSv1.3"});
    if (engine.getUseClientMode()) {
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
    } else {
      parameters.setNeedClientAuth(true);
    }
    tlsParameters.accept(parameters);
    engine.setSSLParameters(parameters);
    TlsStream encrypted = new TlsStream(plain, engine);
    try {
      encrypted.handshake();
    } catch (IOException e) {
      if (plain.firstByte() != PlainStream.NONE) {
        requireTls(true);
      }
      throw e;
    }
    stream = encrypted;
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
