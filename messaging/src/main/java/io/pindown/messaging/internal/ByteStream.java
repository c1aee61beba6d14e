package io.pindown.messaging.internal;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Disconnect;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.Transfer;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.Arena;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.channels.AsynchronousCloseException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A stream of bytes each way over an endpoint, under the blocking channel and the Netty transport.
 * Reads and writes do not wait. Any thread may use it.
 *
 * <p>Each message is a type byte, {@link #MORE} or {@link #LAST}, and up to 64 KiB of the stream.
 * So the stream ends only where the writer ended it, and any other end is an error.
 */
public final class ByteStream {
  /** How long a close waits for the peer to take what was written. */
  public static final Duration LINGER = Duration.ofSeconds(30);

  public static final Duration FOREVER = Duration.ofDays(36_500);

  static final byte MORE = 'm';
  static final byte LAST = 'l';
  static final int HEADER_BYTES = 1;
  static final int CHUNK_BYTES = 64 << 10;

  private static final int BUFFERS = 4;
  private static final long BUFFER_STRIDE = CHUNK_BYTES + 64;
  private static final byte[] GREETING = {'P', 'D', 'B', 'S', 1};
  private static final Duration DISCARD_INTERVAL = Duration.ofMillis(10);

  public final Inbound inbound;
  public final Outbound outbound;

  private final Endpoint endpoint;
  private final Arena arena = Arena.ofShared();
  private final Region region;

  private final AtomicBoolean freed = new AtomicBoolean();

  /** Takes over a connected endpoint of this domain, and closes it if that fails. */
  public ByteStream(Domain domain, Endpoint endpoint) {
    this.endpoint = endpoint;
    try {
      region =
          domain.register(arena.allocate(2 * BUFFERS * BUFFER_STRIDE, 4096), Access.LOCAL_WRITE);
      outbound = new Outbound(endpoint, buffers(0));
      inbound = new Inbound(endpoint, buffers(BUFFERS));
    } catch (Throwable e) {
      endpoint.close();
      arena.close();
      throw e;
    }
  }

  private List<Region> buffers(int first) {
    return IntStream.range(first, first + BUFFERS)
        .mapToObj(index -> region.slice(index * BUFFER_STRIDE, HEADER_BYTES + CHUNK_BYTES))
        .toList();
  }

  public static Listener listen(Domain domain, InetSocketAddress address, ListenOptions options) {
    return domain.listen(
        address,
        options
            .withEndpointOptions(forStreams(options.endpointOptions()))
            .withAdmission(peer -> {
              Admission admission = options.admission().apply(peer);
              return admission.refusal().isPresent() ? admission : Admission.accept(GREETING);
            }));
  }

  public static ByteStream connect(
      Domain domain, InetSocketAddress address, Duration timeout, ConnectOptions options)
      throws IOException {
    try {
      Endpoint endpoint =
          domain.connect(
              address, timeout, options.withEndpointOptions(forStreams(options.endpointOptions())));
      if (!Arrays.equals(endpoint.peer().orElseThrow().greeting(), GREETING)) {
        endpoint.close();
        throw new ConnectException(
            "What listens at %s serves no byte streams, or another version of them."
                .formatted(address));
      }
      return new ByteStream(domain, endpoint);
    } catch (PindownException e) {
      throw translate(e);
    }
  }

  private static EndpointOptions forStreams(EndpointOptions options) {
    return options.withOrdered(true).withSendQueueDepth(BUFFERS).withReceiveQueueDepth(BUFFERS);
  }

  /** Returns the exception that a socket would throw. */
  public static IOException translate(PindownException cause) {
    IOException translated =
        switch (cause.reason()) {
          case CONNECTION_REFUSED -> new ConnectException(cause.getMessage());
          case TIMEOUT -> new SocketTimeoutException(cause.getMessage());
          case INTERRUPTED -> new InterruptedIOException(cause.getMessage());
          default -> new IOException(cause.getMessage());
        };
    translated.initCause(cause);
    return translated;
  }

  /** Starts as the JDK's message does, since programs look for those words. */
  static IOException reset(@Nullable String why) {
    return new SocketException("Connection reset. " + why);
  }

  /** Returns a failure that was kept, with the caller's stack. */
  static IOException again(IOException failure) {
    return failure instanceof AsynchronousCloseException
        ? new AsynchronousCloseException()
        : new SocketException(failure.getMessage());
  }

  public Peer peer() {
    return endpoint.peer().orElseThrow();
  }

  /**
   * Ends the outgoing stream, waits until the peer has all of it, and frees everything.
   *
   * @throws IOException if bytes or the end have not arrived, unless the peer had closed its end
   */
  public void close(Duration linger) throws IOException {
    long start = System.nanoTime();
    try {
      outbound.close();
      for (Transfer send; (send = outbound.unfinished()) != null; await(send, DISCARD_INTERVAL)) {
        if (System.nanoTime() - start >= linger.toNanos()
            || Thread.currentThread().isInterrupted()) {
          throw new SocketException(
              "The channel was closed before the peer took all bytes and the stream's end.");
        }
        // A peer that is closing too waits for us to take its bytes.
        inbound.discard();
      }
      // Asked before our own close, which would end the wait for the peer's goodbye.
      IOException loss = outbound.loss();
      if (loss != null && !peerClosed()) {
        throw again(loss);
      }
    } finally {
      abort();
    }
  }

  private boolean peerClosed() {
    return endpoint
        .closed()
        .thenApply(Disconnect::cause)
        .thenApply(it -> it == Disconnect.Cause.PEER_CLOSED || it == Disconnect.Cause.PEER_ABORTED)
        .toCompletableFuture()
        .completeOnTimeout(false, LINGER.toSeconds(), TimeUnit.SECONDS)
        .join();
  }

  /** Frees everything at once. Unless the stream had ended, the peer's read fails. */
  public void abort() {
    inbound.fail(new AsynchronousCloseException());
    outbound.fail(new AsynchronousCloseException());
    if (!freed.getAndSet(true)) {
      endpoint.close();
      region.close();
      arena.close();
    }
  }

  /** Waits for a transfer, if there is one. The next read or write reports how it went. */
  public static void await(@Nullable Transfer transfer, Duration timeout) {
    try {
      if (transfer != null) {
        var _ = transfer.await(timeout);
      }
    } catch (PindownException _) {
      // An interrupt stays set, and a failure stays in the transfer.
    }
  }
}
