package io.pindown.messaging;

import io.pindown.Admission;
import io.pindown.Domain;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What the sessions of one messenger share, and the list of them; on the loop only. */
final class Hub {
  final CompletableFuture<Void> closed = new CompletableFuture<>();
  final Set<Client> clients = new HashSet<>();

  /** Blocking handlers that still run after their session. A window of them counts as a session. */
  int handlersWithoutSession;

  /** Completes when no new session is made, with the failure that an attempt gets. */
  private final CompletableFuture<PindownException> closing = new CompletableFuture<>();

  private final Loop loop = new Loop(this::stopped);
  private final MessengerOptions limits;
  private final Budget requestBudget;
  private final Budget replyBudget;
  private final DomainQueue home;
  private final Map<UUID, OpenSession> sessions = new HashMap<>();

  Hub(Domain domain, MessengerOptions limits) {
    this.limits = limits;
    requestBudget = new Budget(loop, limits.maxBytes());
    replyBudget = new Budget(loop, limits.maxBytes());
    home = new DomainQueue(domain, limits, this::queueFailed);
    loop.queues().add(home);
    var _ = closing.thenAccept(cause -> List.copyOf(clients).forEach(it -> it.stop(cause)));
  }

  Loop loop() {
    return loop;
  }

  MessengerOptions limits() {
    return limits;
  }

  Budget requestBudget() {
    return requestBudget;
  }

  Budget replyBudget() {
    return replyBudget;
  }

  /** Returns the queue of the messenger's own domain, unless the messenger is closing. */
  DomainQueue home() {
    if (closing.isDone()) {
      throw closing.join();
    }
    return home;
  }

  OpenSession newSession(DomainQueue queue, EndpointOptions options, Handler handler) {
    OpenSession session = new OpenSession(this, queue, options, handler);
    sessions.put(session.token, session);
    return session;
  }

  void forget(OpenSession session) {
    sessions.remove(session.token);
    stopIfDone();
  }

  /** Answers a new client of this tenant. */
  Admission admit(Tenant tenant, EndpointOptions options) {
    if (closing.isDone()) {
      return Admission.refuse("The server is closing.");
    }
    if (sessions.size() + Math.ceilDiv(handlersWithoutSession, Frame.WINDOW)
        >= limits.maxSessions()) {
      return Admission.refuse("The server has its limit of " + limits.maxSessions() + " sessions.");
    }
    try {
      OpenSession session = newSession(queueOf(tenant.domain()), options, tenant.handler());
      return Admission.accept(Greeting.of(session.token)).on(session.connection());
    } catch (PindownException e) {
      Loop.LOG.log(System.Logger.Level.WARNING, "A client is turned away. " + e.getMessage());
      return Admission.refuse("The server cannot make a session: " + e.reason() + ".");
    }
  }

  /** Answers a client that asks for a connection for the batches of its session. */
  Admission join(UUID token, EndpointOptions options) {
    OpenSession session = sessions.get(token);
    return session == null
        ? Admission.refuse("The session has ended.")
        : Admission.accept().on(session.newBatchConnection(options));
  }

  private DomainQueue queueOf(Domain domain) {
    for (DomainQueue queue : loop.queues()) {
      if (queue.domain().equals(domain)) {
        return queue;
      }
    }
    DomainQueue queue = new DomainQueue(domain, limits, this::queueFailed);
    loop.queues().add(queue);
    return queue;
  }

  void startClosing() {
    closing.complete(new PindownException(Reason.CLOSED, "The messenger is closed."));
    List.copyOf(sessions.values()).forEach(OpenSession::startClosing);
    stopIfDone();
  }

  private void stopIfDone() {
    if (closing.isDone() && sessions.isEmpty()) {
      loop.stop();
    }
  }

  private void queueFailed(DomainQueue queue, PindownException cause) {
    loop.queues().remove(queue);
    if (queue == home) {
      closing.complete(cause);
      loop.stop();
    }
    endSessions(queue, cause);
    queue.close();
  }

  private void stopped(PindownException cause) {
    try {
      closing.complete(cause);
      endSessions(null, cause);
      loop.queues().forEach(DomainQueue::close);
      loop.queues().clear();
    } finally {
      closed.complete(null);
    }
  }

  /** Ends the sessions of one queue, or all. */
  private void endSessions(@Nullable DomainQueue queue, PindownException cause) {
    for (OpenSession session : List.copyOf(sessions.values())) {
      if (queue == null || session.queue == queue) {
        session.end(cause);
      }
    }
  }
}
