package io.pindown.core.internal.connect;

import io.pindown.Admission;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.Housekeeping;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.ffi.internal.socket.PendingPeers.Place;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.SocketTimeoutException;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The server's side of one handshake, which runs on a thread of its own. */
final class Arrival {
  private static final String TOO_SLOW = "the server took too long to check this client";

  private final Acceptor acceptor;
  private final ListenOptions options;
  private final Place place;
  private final Incoming incoming;
  private final long deadline;
  private @Nullable Peer client;
  private @Nullable Attempt attempt;

  /** The answer of an admission that ran out of time. */
  private @Nullable CompletableFuture<Admission> lateAnswer;

  Arrival(Acceptor acceptor, Place place) {
    this.acceptor = acceptor;
    this.place = place;
    options = acceptor.options;
    incoming = place.incoming;
    deadline = System.nanoTime() + Waits.nanos(options.handshakeTimeout());
  }

  void run() {
    try {
      connect();
    } catch (IOException | RuntimeException | Error e) {
      try (incoming) {
        refuse(e);
      } finally {
        freePlace();
      }
    }
  }

  /** An admission that is still running keeps the place, which bounds the threads of such. */
  private void freePlace() {
    if (lateAnswer == null) {
      place.free();
      return;
    }
    var _ = place.leaveToApplication();
    var _ =
        lateAnswer.thenAccept(late -> discard(late, TOO_SLOW)).whenComplete((_, _) -> place.free());
  }

  private void connect() throws IOException {
    Peer peer = incoming.awaitRequest(deadline);
    client = peer;
    if (place.turnedAway) {
      throw new RefusalException(
          "the listener has %d peers that wait to be accepted. Try again later"
              .formatted(options.maxPending()));
    }
    Admission admission = admit(peer);
    if (admission.refusal().isPresent()) {
      throw new RefusalException(admission.refusal().get());
    }
    Attempt ours = new Attempt(endFor(admission), incoming::close);
    attempt = ours;
    incoming.accept(ours, admission.greeting(), deadline);
    if (!place.leaveToApplication()) {
      throw new RefusalException("the listener was closed");
    }
    ours.establish(peer, incoming, place::free);
    if (ours.end instanceof Endpoint endpoint) {
      ((OpenListener) acceptor).arrived(endpoint, place);
    }
  }

  /** Asks on another thread, so that the deadline holds even if the application never answers. */
  private Admission admit(Peer peer) throws RefusalException {
    CompletableFuture<Admission> answer = new CompletableFuture<>();
    Thread asking = Housekeeping.threads("pindown-admission").start(() -> ask(peer, answer));
    try {
      return answer.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException | InterruptedException | ExecutionException _) {
      asking.interrupt();
      lateAnswer = answer;
      throw new RefusalException(TOO_SLOW);
    }
  }

  private void ask(Peer peer, CompletableFuture<Admission> answer) {
    try {
      answer.complete(Objects.requireNonNull(options.admission().apply(peer), "the admission"));
    } catch (Throwable e) {
      // The exception may hold secrets, so the peer is not shown it.
      answer.complete(Admission.refuse("the server failed while it checked this client"));
      Telemetry.LOG.log(
          Level.WARNING, "The admission of " + peer + " threw, so the peer is turned away.", e);
    }
  }

  /** Ends what an admission has named, unless that is in use already. */
  private void discard(Admission admission, String why) {
    if (admission.end().orElse(null) instanceof Connectable end) {
      try {
        end.beginSetUp(() -> {});
        end.setUpFailed(failure(why));
      } catch (PindownException _) {
        // It has ended or has another peer, and stays with the application.
      }
    }
  }

  private Connectable endFor(Admission admission) throws RefusalException {
    try {
      if (admission.end().isEmpty()) {
        return acceptor.newEnd.get();
      }
      if (admission.end().get() instanceof Connectable end
          && end.handshakes().equals(acceptor.handshakes)
          && (acceptor instanceof OpenListener || !(end instanceof Endpoint))) {
        return end;
      }
      String why =
          "Admission.on needs an end of the listener's own device, and for a work queue's listener a Connection";
      discard(admission, why);
      throw new PindownException(Reason.INVALID_ARGUMENT, why + ".");
    } catch (PindownException e) {
      if (e.reason() != Reason.CLOSED) {
        Telemetry.LOG.log(Level.WARNING, e::getMessage);
      }
      throw new RefusalException("the server cannot create its end. " + e.getMessage());
    }
  }

  private void refuse(Throwable cause) {
    String why =
        cause instanceof SocketTimeoutException ? whyTimedOut() : Handshakes.describe(cause);
    try {
      incoming.reject(why);
    } finally {
      if (attempt != null) {
        attempt.end.setUpFailed(failure(why));
      }
    }
    boolean expected = cause instanceof IOException || cause instanceof PindownException;
    Telemetry.LOG.log(
        expected ? Level.DEBUG : Level.WARNING,
        () -> failure(why).getMessage(),
        expected ? null : cause);
  }

  private String whyTimedOut() {
    long millis = Waits.millis(options.handshakeTimeout());
    return attempt != null && attempt.isProbing()
        ? Attempt.noDataPath(" within " + millis + " ms")
        : "the handshake took longer than " + millis + " ms";
  }

  private PindownException failure(String why) {
    return new PindownException(
        Reason.CONNECTION_REFUSED,
        "%s did not connect %s: %s.".formatted(acceptor, client == null ? "a peer" : client, why));
  }
}
