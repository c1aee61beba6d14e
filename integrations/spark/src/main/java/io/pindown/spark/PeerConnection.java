package io.pindown.spark;

import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.spark.Protocol.Connect;
import io.pindown.spark.Protocol.Connected;
import io.pindown.spark.Protocol.Corrupt;
import io.pindown.spark.Protocol.Locate;
import io.pindown.spark.Protocol.Located;
import io.pindown.spark.Protocol.Message;
import io.pindown.spark.Protocol.Refused;
import io.pindown.spark.Protocol.Release;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.jspecify.annotations.Nullable;

/**
 * A reader's session with one owner: a control connection and an endpoint, which all tasks share.
 * When either fails or times out both are closed, which stops the reads in flight and makes the
 * owner end the leases.
 */
final class PeerConnection {
  /** A data path that carries nothing in this time is probably behind a firewall. */
  private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(10);

  private final String executorId;
  private final TransportClient control;
  private final Endpoint endpoint;
  private final Duration timeout;
  private final AtomicLong leases = new AtomicLong();

  /** What ended the session; every fetch that was using it reports this. */
  private final AtomicReference<@Nullable RdmaFailure> ended = new AtomicReference<>();

  private PeerConnection(
      String executorId, TransportClient control, Endpoint endpoint, Duration timeout) {
    this.executorId = executorId;
    this.control = control;
    this.endpoint = endpoint;
    this.timeout = timeout;
  }

  /** Opens a session, and returns once the data path has carried a probe. */
  static PeerConnection open(
      Domain domain,
      ControlChannel channel,
      String executorId,
      InetSocketAddress address,
      Settings settings)
      throws RdmaFailure {
    Duration timeout = settings.timeout();
    String action = "Cannot connect to executor " + executorId;
    Endpoint endpoint;
    try {
      // All tasks share the queue, so a read waits for room in it.
      endpoint =
          domain.newEndpoint(
              EndpointOptions.defaults().withReceiveQueueDepth(1).withMaxWait(timeout));
    } catch (PindownException e) {
      throw new RdmaFailure(FallbackReason.NO_DEVICE, action, e);
    }
    PeerConnection peer;
    try {
      peer = new PeerConnection(executorId, channel.connect(address), endpoint, timeout);
    } catch (IOException | InterruptedException | RuntimeException e) {
      endpoint.close();
      throw new RdmaFailure(FallbackReason.PEER_UNAVAILABLE, action, e);
    }
    try {
      Message hello = new Connect(channel.appId(), executorId, endpoint.address());
      endpoint.connect(((Connected) peer.await(peer.ask(hello))).owner());
      boolean patient = settings.strict() || timeout.compareTo(PROBE_TIMEOUT) < 0;
      endpoint.sendGathered(List.of()).await(patient ? timeout : PROBE_TIMEOUT);
    } catch (RdmaFailure e) {
      throw peer.end(e);
    } catch (RuntimeException e) {
      String what = "The data path to executor " + executorId + " carries nothing";
      throw peer.end(new RdmaFailure(FallbackReason.PEER_UNAVAILABLE, what, e));
    }
    // An owner that is gone should not keep an endpoint here. This must not block the event loop.
    peer.control
        .getChannel()
        .closeFuture()
        .addListener(_ -> Thread.startVirtualThread(peer::close));
    return peer;
  }

  /** A request for blocks. The pieces of its answer stay readable until {@link #release}. */
  record Lease(long number, CompletableFuture<Message> answer) {}

  /** Sends a request for blocks, and does not wait. */
  Lease locate(List<String> blocks, long offset) {
    long number = leases.incrementAndGet();
    return new Lease(number, ask(new Locate(number, offset, blocks)));
  }

  Located await(Lease lease) throws RdmaFailure, CorruptBlockException {
    Message answer = await(lease.answer());
    if (answer instanceof Corrupt(String detail)) {
      throw new CorruptBlockException("On executor %s: %s".formatted(executorId, detail));
    }
    return (Located) answer;
  }

  /** Ends a lease as soon as it has begun. No read of its pieces may be in flight. */
  void release(Lease lease) {
    var _ =
        lease
            .answer()
            .thenAccept(answer -> {
              if (answer instanceof Located && isOpen()) {
                // Nobody waits for the echo. Spark's one-way send has another signature in each
                // version.
                var _ = ask(new Release(lease.number()));
              }
            });
  }

  Transfer read(RemoteRegion source, Region target) throws RdmaFailure {
    try {
      return endpoint.read(source, target);
    } catch (PindownException e) {
      throw readFailed(e);
    }
  }

  /** Waits for a read. However this ends, the read no longer writes to its buffer. */
  void await(Transfer read) throws RdmaFailure {
    try {
      read.await(timeout);
    } catch (PindownException e) {
      throw readFailed(e);
    }
  }

  boolean isOpen() {
    return ended.get() == null && control.isActive();
  }

  /** Returns the failure, if the session ended because the owner stopped answering. */
  Optional<RdmaFailure> timeout() {
    return Optional.ofNullable(ended.get())
        .filter(failure -> failure.reason() == FallbackReason.TIMEOUT);
  }

  void close() {
    end(
        new RdmaFailure(
            FallbackReason.TRANSFER_FAILED,
            "The connection to executor %s was closed.".formatted(executorId)));
  }

  private RdmaFailure readFailed(PindownException cause) {
    return end(
        switch (cause.reason()) {
          case TIMEOUT, QUEUE_FULL -> timeoutOf("an RDMA read");
          default ->
              new RdmaFailure(
                  FallbackReason.TRANSFER_FAILED, "Cannot read from executor " + executorId, cause);
        });
  }

  private RdmaFailure timeoutOf(String what) {
    return new RdmaFailure(
        FallbackReason.TIMEOUT,
        "Executor %s did not answer %s within %d ms (%s)."
            .formatted(executorId, what, timeout.toMillis(), Settings.TIMEOUT));
  }

  /** Closes the session, and returns the first failure that it met. */
  private RdmaFailure end(RdmaFailure failure) {
    RdmaFailure first =
        Objects.requireNonNullElse(ended.compareAndExchange(null, failure), failure);
    endpoint.close();
    var _ = control.getChannel().close();
    return first;
  }

  private CompletableFuture<Message> ask(Message request) {
    CompletableFuture<Message> answer = new CompletableFuture<>();
    control.sendRpc(Protocol.encode(request), new Callback(answer));
    return answer;
  }

  private Message await(CompletableFuture<Message> answer) throws RdmaFailure {
    try {
      Message message = answer.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
      if (message instanceof Refused(FallbackReason reason, String detail)) {
        throw new RdmaFailure(reason, "Executor %s refused: %s".formatted(executorId, detail));
      }
      return message;
    } catch (TimeoutException e) {
      throw end(timeoutOf("a request"));
    } catch (ExecutionException | InterruptedException e) {
      throw end(
          new RdmaFailure(
              FallbackReason.TRANSFER_FAILED,
              "Cannot ask executor " + executorId,
              Objects.requireNonNullElse(e.getCause(), e)));
    }
  }

  private record Callback(CompletableFuture<Message> answer) implements RpcResponseCallback {
    @Override
    public void onSuccess(ByteBuffer response) {
      try {
        answer.complete(Protocol.decode(response));
      } catch (IOException | RuntimeException e) {
        answer.completeExceptionally(e);
      }
    }

    @Override
    public void onFailure(Throwable cause) {
      answer.completeExceptionally(cause);
    }
  }
}
