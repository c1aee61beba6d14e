package io.pindown.spark;

import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.spark.Protocol.Connect;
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
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.protocol.OneWayMessage;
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
  private final Duration timeout;
  private final Endpoint endpoint;
  private final TransportClient control;

  /** What ended the session; every fetch that was using it reports this. */
  private final AtomicReference<@Nullable RdmaFailure> ended = new AtomicReference<>();

  /** Opens a session, and returns once the data path has carried a probe. */
  PeerConnection(
      Domain domain,
      ControlChannel channel,
      String executorId,
      InetSocketAddress address,
      Settings settings)
      throws RdmaFailure {
    this.executorId = executorId;
    timeout = settings.timeout();
    String action = "Cannot connect to executor " + executorId;
    try {
      // All tasks share the queue, so a read waits for room in it.
      endpoint =
          domain.newEndpoint(
              EndpointOptions.defaults().withReceiveQueueDepth(1).withMaxWait(timeout));
    } catch (PindownException e) {
      throw new RdmaFailure(FallbackReason.NO_DEVICE, action, e);
    }
    try {
      control = channel.connect(address);
    } catch (IOException | InterruptedException | RuntimeException e) {
      endpoint.close();
      throw new RdmaFailure(FallbackReason.PEER_UNAVAILABLE, action, e);
    }
    try {
      Message hello = new Connect(channel.launch.identityOf(executorId), endpoint.address());
      endpoint.connect(((Connect) await(ask(hello))).endpoint());
      boolean patient = settings.strict() || timeout.compareTo(PROBE_TIMEOUT) < 0;
      endpoint.sendGathered(List.of()).await(patient ? timeout : PROBE_TIMEOUT);
    } catch (RdmaFailure e) {
      throw end(e);
    } catch (RuntimeException e) {
      String what =
          "The data path to executor %s carries nothing (check the firewall and %s)"
              .formatted(executorId, Settings.DEVICE);
      throw end(new RdmaFailure(FallbackReason.PEER_UNAVAILABLE, what, e));
    }
  }

  /** Sends a request, and does not wait. */
  CompletableFuture<Message> ask(Message request) throws RdmaFailure {
    RdmaFailure failure = ended.get();
    if (failure != null) {
      throw failure;
    }
    CompletableFuture<ByteBuffer> answer = new CompletableFuture<>();
    // Made first, since the bytes are valid only during the callback.
    CompletableFuture<Message> decoded = answer.thenApply(Protocol::decode);
    control.sendRpc(Protocol.encode(request), new Callback(answer));
    return decoded;
  }

  /** Waits for an answer, and throws if it is a refusal. */
  Message await(CompletableFuture<Message> answer) throws RdmaFailure {
    try {
      Message message = answer.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
      if (message instanceof Refused(FallbackReason reason, String detail)) {
        throw new RdmaFailure(reason, "Executor %s refused: %s".formatted(executorId, detail));
      }
      return message;
    } catch (TimeoutException e) {
      throw timedOut("a request");
    } catch (ExecutionException | InterruptedException e) {
      throw broken("Cannot ask executor ", Objects.requireNonNullElse(e.getCause(), e));
    }
  }

  /** Ends the lease of an answer, if it has one. No read of its pieces may be in flight. */
  void release(Message answer) {
    if (answer instanceof Located located) {
      // TransportClient.send does this too, but has another signature in each version of Spark.
      var body = new NioManagedBuffer(Protocol.encode(new Release(located.lease())));
      var _ = control.getChannel().writeAndFlush(new OneWayMessage(body));
    }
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

  /** Returns whether the session has ended in a way that a new one may mend: not by a timeout. */
  boolean isBroken() {
    RdmaFailure failure = ended.get();
    return failure != null && failure.reason() != FallbackReason.TIMEOUT;
  }

  /** Waits until either side ends the session. An owner that is gone keeps no endpoint here. */
  void awaitEnd() {
    var _ = control.getChannel().closeFuture().awaitUninterruptibly();
    var _ = broken("Lost executor ", new IOException("the connection was closed."));
  }

  private RdmaFailure readFailed(PindownException cause) {
    return switch (cause.reason()) {
      case TIMEOUT, QUEUE_FULL -> timedOut("an RDMA read");
      default -> broken("Cannot read from executor ", cause);
    };
  }

  private RdmaFailure broken(String action, Throwable cause) {
    return end(new RdmaFailure(FallbackReason.TRANSFER_FAILED, action + executorId, cause));
  }

  private RdmaFailure timedOut(String what) {
    return end(
        new RdmaFailure(
            FallbackReason.TIMEOUT,
            "Executor %s did not answer %s within %d ms (%s)."
                .formatted(executorId, what, timeout.toMillis(), Settings.TIMEOUT)));
  }

  /** Closes the session, and returns the first failure that it met. */
  private RdmaFailure end(RdmaFailure failure) {
    RdmaFailure first =
        Objects.requireNonNullElse(ended.compareAndExchange(null, failure), failure);
    endpoint.close();
    var _ = control.getChannel().close();
    return first;
  }

  private record Callback(CompletableFuture<ByteBuffer> answer) implements RpcResponseCallback {
    @Override
    public void onSuccess(ByteBuffer response) {
      answer.complete(response);
    }

    @Override
    public void onFailure(Throwable cause) {
      answer.completeExceptionally(cause);
    }
  }
}
