package io.pindown.ffi.internal.socket;

import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLPeerUnverifiedException;

/**
 * TLS on a socket. A record is decrypted into a buffer of our own, so that the caller's memory gets
 * only bytes that have been authenticated.
 */
final class TlsStream extends ByteStream {

  /** How many records' worth of output may wait for a peer that asks for answers and reads none. */
  private static final int MAX_UNSENT_RECORDS = 4;

  /** How many records with no data one read takes, so that a peer cannot keep it from returning. */
  private static final int MAX_EMPTY_RECORDS = 16;

  /**
   * Lets handshakes compute in turn. In a burst, hundreds at once would leave the JIT compiler no
   * processor, and all finish late together.
   */
  private static final Semaphore TURNS =
      new Semaphore(Math.max(4, Runtime.getRuntime().availableProcessors()), true);

  /** Lets one new client at a time wait for a turn, so that those under way are not behind all. */
  private static final Semaphore NEW_CLIENTS = new Semaphore(1, true);

  private final HandshakeSocket socket;
  private final SSLEngine engine;

  // Between calls, the bytes of each buffer lie from its position to its limit.
  private final ByteBuffer received;
  private final ByteBuffer decrypted;
  private ByteBuffer unsent;

  /** Whether {@link #received} is known to hold no whole record. */
  private boolean starved = true;

  private boolean ended;

  /** Computes a client's first message. That needs no connection, so no server waits for it. */
  TlsStream(HandshakeSocket socket, SocketChannel channel, SSLEngine engine) throws IOException {
    super(channel);
    this.socket = socket;
    this.engine = engine;
    received = ByteBuffer.allocate(engine.getSession().getPacketBufferSize()).flip();
    decrypted = ByteBuffer.allocate(engine.getSession().getApplicationBufferSize()).flip();
    unsent = ByteBuffer.allocate(received.capacity()).flip();
    if (engine.getUseClientMode()) {
      inTurn(NEW_CLIENTS, () -> inTurn(TURNS, engine::beginHandshake));
    } else {
      engine.beginHandshake();
    }
  }

  /**
   * Holds up a listener until its last handshake has started, and those that wait have had a turn.
   * A newcomer's time runs only once it is accepted.
   */
  static void awaitTurn(CountDownLatch lastStarted) {
    try {
      if (lastStarted.await(1, TimeUnit.SECONDS) && TURNS.tryAcquire(1, TimeUnit.SECONDS)) {
        TURNS.release();
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Runs the handshake, and returns the peer's certificates. A failure sends the peer its alert.
   */
  List<X509Certificate> handshake() throws IOException {
    try {
      answer();
      while (engine.getHandshakeStatus() != HandshakeStatus.NOT_HANDSHAKING) {
        if (!decryptRecord() || decrypted.hasRemaining()) {
          throw new EOFException("the other side left the TLS handshake, perhaps at its timeout");
        }
      }
    } catch (SSLException e) {
      try {
        answer();
      } catch (IOException unsendable) {
        e.addSuppressed(unsendable);
      }
      throw e;
    }
    try {
      Certificate[] chain = engine.getSession().getPeerCertificates();
      return Arrays.stream(chain).map(X509Certificate.class::cast).toList();
    } catch (SSLPeerUnverifiedException _) {
      return List.of();
    }
  }

  private interface Computation {
    void run() throws IOException;
  }

  private void inTurn(Semaphore turns, Computation computation) throws IOException {
    if (!channel.isBlocking()) {
      computation.run();
      return;
    }
    try {
      if (!turns.tryAcquire(socket.deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
        throw new SocketTimeoutException();
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
    try {
      computation.run();
    } finally {
      turns.release();
    }
  }

  /** Does what the engine asks for by itself: steps of the handshake, new keys and alerts. */
  private void answer() throws IOException {
    while (true) {
      HandshakeStatus wish = engine.getHandshakeStatus();
      if (wish == HandshakeStatus.NEED_TASK) {
        inTurn(TURNS, engine.getDelegatedTask()::run);
      } else if (wish != HandshakeStatus.NEED_WRAP
          || encryptRecord(ByteBuffer.allocate(0)).getStatus() == Status.CLOSED) {
        return;
      } else {
        socket.answered();
      }
    }
  }

  private SSLEngineResult encryptRecord(ByteBuffer source) throws IOException {
    int needed = unsent.remaining() + engine.getSession().getPacketBufferSize();
    if (needed > MAX_UNSENT_RECORDS * received.capacity()) {
      throw new SSLException("the peer keeps asking for new TLS keys and reads nothing");
    }
    unsent =
        needed > unsent.capacity() ? ByteBuffer.allocate(needed).put(unsent) : unsent.compact();
    SSLEngineResult result;
    try {
      result = engine.wrap(source, unsent);
    } finally {
      unsent.flip();
    }
    var _ = flush();
    return result;
  }

  /** Decrypts the next record, and returns false if no whole one has come. */
  private boolean decryptRecord() throws IOException {
    while (!starved || receive()) {
      Status status;
      try {
        status = engine.unwrap(received, decrypted.clear()).getStatus();
      } finally {
        decrypted.flip();
      }
      starved = status == Status.BUFFER_UNDERFLOW || !received.hasRemaining();
      if (status == Status.OK) {
        answer();
        return true;
      }
      if (status == Status.CLOSED) {
        ended = true;
        break;
      }
      if (status == Status.BUFFER_OVERFLOW || received.remaining() == received.capacity()) {
        throw new SSLException("the peer sent a malformed TLS record");
      }
    }
    return false;
  }

  private boolean receive() throws IOException {
    try {
      received.compact();
      int count = channel.isBlocking() ? socket.receive(received) : channel.read(received);
      ended |= count < 0;
      return count > 0;
    } finally {
      received.flip();
    }
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    int count = 0;
    for (int emptyRecords = 0; target.hasRemaining() && emptyRecords < MAX_EMPTY_RECORDS; ) {
      if (decrypted.hasRemaining()) {
        int part = Math.min(target.remaining(), decrypted.remaining());
        target.put(decrypted.array(), decrypted.position(), part);
        decrypted.position(decrypted.position() + part);
        count += part;
      } else if (ended || (count > 0 && !received.hasRemaining()) || !decryptRecord()) {
        break;
      } else if (!decrypted.hasRemaining()) {
        emptyRecords++;
      }
    }
    return count == 0 && ended ? -1 : count;
  }

  @Override
  public boolean hasBufferedInput() {
    return decrypted.hasRemaining() || ended || !starved;
  }

  @Override
  public boolean write(ByteBuffer source) throws IOException {
    while (flush() && source.hasRemaining()) {
      SSLEngineResult result = encryptRecord(source);
      if (result.bytesProduced() == 0) {
        throw new SSLException("the TLS session takes no more data: " + result.getStatus());
      }
    }
    return !unsent.hasRemaining();
  }

  private boolean flush() throws IOException {
    return !unsent.hasRemaining() || super.write(unsent);
  }
}
