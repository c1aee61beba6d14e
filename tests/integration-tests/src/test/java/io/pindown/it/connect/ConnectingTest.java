package io.pindown.it.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Disconnect.Cause;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Listener;
import io.pindown.Peer;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What holds for {@code listen} and {@code connect}, whoever runs the handshake. */
@ParameterizedClass
@ValueSource(strings = {OnDevice.SIMULATOR, OnDevice.TCP})
class ConnectingTest extends OnDevice {
  private static final ListenOptions PATIENT = ListenOptions.defaults().withHandshakeTimeout(WAIT);
  private static final ConnectOptions DEFAULTS = ConnectOptions.defaults();

  ConnectingTest(String name) {
    super(name);
  }

  private Listener listen(Function<Peer, Admission> admission) {
    return server.listen(LOOPBACK, PATIENT.withAdmission(admission));
  }

  @Test
  void theLongestGreetingsAndRefusalArriveWhole() {
    byte[] greeting = new byte[Peer.MAX_GREETING];
    new Random(1).nextBytes(greeting);
    String reason = "\u4e0d".repeat(1000);
    Listener echo =
        listen(peer ->
            peer.greeting().length == 0
                ? Admission.refuse(reason)
                : Admission.accept(peer.greeting()));
    Peer far =
        client.connect(echo.address(), WAIT, DEFAULTS.withGreeting(greeting)).peer().orElseThrow();
    Peer near = echo.accept(WAIT).peer().orElseThrow();

    assertThat(far.greeting()).isEqualTo(greeting);
    assertThat(far.lacks()).isEmpty();
    assertThat(far.localAddress()).isEqualTo(near.socketAddress());
    assertThat(near.localAddress()).isEqualTo(echo.address());
    assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(echo.address(), WAIT)))
        .contains(reason);
  }

  @Test
  void aServerThatPollsTakesABurstOfAThousand() {
    int clients = 1000;
    WorkQueue queue = server.newWorkQueue();
    // The first admissions are slow, as in a JVM that has just started, so the listener fills.
    CompletableFuture<Void> warm = new CompletableFuture<>();
    ListenSocket socket =
        queue.listen(
            LOOPBACK,
            PATIENT.withAdmission(_ -> {
              warm.completeOnTimeout(null, 1500, TimeUnit.MILLISECONDS).join();
              return Admission.accept();
            }));
    CompletableFuture<List<Done>> arrivals = elsewhere(() -> take(queue, clients));
    WorkQueue callers = client.newWorkQueue();
    for (int index = 0; index < clients; index++) {
      callers.newConnection().startConnect(socket.address(), WAIT, DEFAULTS);
    }

    assertThat(take(callers, clients)).extracting(Done::failure).containsOnlyNulls();
    assertThat(await(arrivals)).extracting(Done::kind).containsOnly(Kind.CONNECTED);
  }

  @Test
  void connectFailsIfTheServerHasGivenUp() throws IOException {
    Listener brisk =
        server.listen(
            LOOPBACK,
            ListenOptions.defaults()
                .withHandshakeTimeout(Duration.ofSeconds(1))
                .withAdmission(_ -> Admission.accept("welcome".getBytes(UTF_8))));
    try (Relay relay = new Relay(brisk.address(), 4096, sent -> sent.contains("welcome"))) {
      assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(relay.address(), WAIT)))
          .contains("took");
    }
    refused(Reason.TIMEOUT, () -> brisk.accept(Duration.ZERO));
  }

  @Test
  void busyVirtualThreadsHoldUpNeitherAHandshakeNorTheNewsOfAClose() {
    WorkQueue queue = server.newWorkQueue();
    ListenSocket socket = queue.listen(LOOPBACK, PATIENT.withAdmission(_ -> Admission.accept()));
    AtomicBoolean busy = new AtomicBoolean(true);
    try {
      occupyEveryCarrier(busy);
      client.connect(socket.address(), WAIT).close();

      Connection ended = take(queue, 2).getLast().connection();
      assertThat(ended.disconnection().orElseThrow().cause()).isEqualTo(Cause.PEER_CLOSED);
      socket.close();
    } finally {
      busy.set(false);
    }
  }

  @Test
  void aVirtualThreadThatLosesItsCarrierInAHandshakeStillConnects() throws Exception {
    AtomicBoolean busy = new AtomicBoolean(true);
    ListenOptions crowding =
        ListenOptions.defaults()
            .withAdmission(_ -> {
              occupyEveryCarrier(busy);
              return Admission.accept();
            });
    Listener listener = server.listen(LOOPBACK, crowding);
    var connecting = new FutureTask<>(() -> client.connect(listener.address(), WAIT));
    try {
      Thread.startVirtualThread(connecting);
      listener.accept(WAIT);
    } finally {
      busy.set(false);
    }

    assertThat(connecting.get().closed().toCompletableFuture()).isNotDone();
  }

  @Test
  void anInterruptEndsTheConnectOfAVirtualThread() throws Exception {
    try (ServerSocket silent = new ServerSocket(0, 1, LOOPBACK.getAddress())) {
      var address = (InetSocketAddress) silent.getLocalSocketAddress();
      var connecting =
          new FutureTask<>(() -> {
            refused(Reason.INTERRUPTED, () -> client.connect(address, Duration.ofDays(1)));
            return Thread.interrupted();
          });
      Thread caller = Thread.startVirtualThread(connecting);
      try (Socket _ = silent.accept()) {
        caller.interrupt();
        assertThat(connecting.get()).as("the interrupt stays set").isTrue();
      }
    }
  }

  private static void occupyEveryCarrier(AtomicBoolean busy) {
    int carriers = Runtime.getRuntime().availableProcessors();
    Semaphore started = new Semaphore(0);
    for (int index = 0; index < carriers; index++) {
      Thread.startVirtualThread(() -> {
        started.release();
        while (busy.get()) {
          Thread.onSpinWait();
        }
      });
    }
    started.acquireUninterruptibly(carriers);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 7})
  void aClientThatStallsInItsFirstMessageGivesWayToAGoodOne(int sent) throws IOException {
    Listener listener =
        server.listen(LOOPBACK, PATIENT.withHandshakeTimeout(Duration.ofDays(1)).withMaxPending(1));
    String start = device.name().equals(TCP) ? "MPA ID " : "PDWN\2\1\0";
    try (Socket stalled = new Socket(LOOPBACK.getAddress(), listener.address().getPort())) {
      stalled.getOutputStream().write(start.getBytes(UTF_8), 0, sent);
      client.connect(listener.address(), WAIT);

      assertThat(listener.accept(WAIT).peer()).isPresent();
      assertThat(new String(stalled.getInputStream().readAllBytes(), UTF_8))
          .contains("this client had stalled");
    }
  }

  @Test
  void aClientThatStallsAfterItsFirstMessageGivesWayToo() throws IOException {
    CompletableFuture<Void> admitted = new CompletableFuture<>();
    ListenOptions narrow = PATIENT.withHandshakeTimeout(Duration.ofDays(1)).withMaxPending(1);
    Listener listener =
        server.listen(
            LOOPBACK,
            narrow.withAdmission(_ -> {
              admitted.complete(null);
              return Admission.accept("welcome".getBytes(UTF_8));
            }));

    try (Relay relay = new Relay(listener.address(), 4096, sent -> sent.contains("welcome"))) {
      CompletableFuture<String> stalled =
          elsewhere(() ->
              refused(Reason.CONNECTION_REFUSED, () -> client.connect(relay.address(), WAIT)));
      await(admitted);

      assertThat(client.connect(listener.address(), WAIT.dividedBy(2)).peer()).isPresent();
      assertThat(await(stalled)).contains("this client had stalled");
    }
  }

  @Test
  void aSlowAdmissionHoldsUpNoOther() {
    CompletableFuture<Void> entered = new CompletableFuture<>();
    CompletableFuture<Admission> answer = new CompletableFuture<>();
    Listener listener = listen(_ -> entered.complete(null) ? await(answer) : Admission.accept());
    CompletableFuture<Endpoint> slow = elsewhere(() -> client.connect(listener.address(), WAIT));
    await(entered);

    assertThat(client.connect(listener.address(), WAIT).peer()).isPresent();
    assertThat(slow).isNotDone();
    answer.complete(Admission.accept());
    assertThat(await(slow).peer()).isPresent();
  }

  @Test
  void admissionsThatNeverReturnKeepTheirPlacesAndSoAreBounded() {
    CompletableFuture<Admission> never = new CompletableFuture<>();
    ListenOptions brisk = PATIENT.withHandshakeTimeout(Duration.ofSeconds(2)).withMaxPending(1);
    InetSocketAddress address =
        server.listen(LOOPBACK, brisk.withAdmission(_ -> never.join())).address();
    try {
      assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(address, WAIT)))
          .contains("too long");
      assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(address, WAIT)))
          .contains("Try again later");
    } finally {
      never.complete(Admission.accept());
    }
  }

  @Test
  void anAdmissionGivesEachTenantItsOwnDomain() {
    List<Domain> domains = List.of(device.newDomain(), device.newDomain());
    List<WorkQueue> queues = domains.stream().map(Domain::newWorkQueue).toList();
    List<Region> tables = domains.stream().map(domain -> region(domain, 8)).toList();
    ListenSocket socket =
        server
            .newWorkQueue()
            .listen(
                LOOPBACK,
                PATIENT.withAdmission(peer -> {
                  int tenant = peer.greeting()[0];
                  Connection connection = queues.get(tenant).newConnection();
                  assertThat(connection.receive(tables.get(tenant), 0, 8, 7)).isTrue();
                  return Admission.accept(tables.get(tenant).remote().toBytes()).on(connection);
                }));
    Endpoint second = client.connect(socket.address(), WAIT, DEFAULTS.withGreeting(new byte[] {1}));
    Region mine = region(client, 8);
    second.send(mine).await(WAIT);
    second.read(RemoteRegion.fromBytes(second.peer().orElseThrow().greeting()), mine).await(WAIT);

    assertThat(take(queues.get(1), 2))
        .extracting(Done::kind)
        .containsExactly(Kind.CONNECTED, Kind.RECEIVE);
    refused(Reason.ACCESS_DENIED, () -> second.read(tables.get(0).remote(), mine).await(WAIT));
    assertThat(queues.get(0).poll(_ -> {}, 1)).isZero();
  }

  @Test
  void bothSidesCanPostReceivesBeforeTheyConnect() {
    Endpoint far = server.newEndpoint();
    Transfer request = far.receive(region(server, 8));
    Listener listener = listen(_ -> Admission.accept().on(far));
    Endpoint near = client.newEndpoint();
    Transfer banner = near.receive(region(client, 8));
    near.connect(listener.address(), WAIT, DEFAULTS);

    assertThat(listener.accept(WAIT)).isSameAs(far);
    far.send(region(server, 3));
    near.send(region(client, 5));
    assertThat(banner.await(WAIT)).isEqualTo(3);
    assertThat(request.await(WAIT)).isEqualTo(5);

    // An end that has a peer already is refused, and keeps that peer.
    refused(Reason.CONNECTION_REFUSED, () -> client.connect(listener.address(), WAIT));
    refused(Reason.INVALID_STATE, () -> near.connect(listener.address(), WAIT, DEFAULTS));
    assertThat(near.read(region(server, 8).remote(), region(client, 8)).await(WAIT)).isEqualTo(8);
  }

  @Test
  void anEndThatTheAdmissionNamesTooLateOrOnAnotherDeviceIsEnded() {
    WorkQueue queue = server.newWorkQueue();
    Connection late = queue.newConnection();
    assertThat(late.receive(region(server, 8), 0, 8, 7)).isTrue();
    CompletableFuture<Admission> answer = new CompletableFuture<>();
    ListenSocket brisk =
        queue.listen(
            LOOPBACK,
            PATIENT.withHandshakeTimeout(Duration.ofSeconds(2)).withAdmission(_ -> answer.join()));
    assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(brisk.address(), WAIT)))
        .contains("too long");
    answer.complete(Admission.accept().on(late));
    assertThat(take(queue, 2))
        .extracting(Done::kind)
        .containsExactly(Kind.RECEIVE, Kind.DISCONNECTED);

    try (Device other = open(SIMULATOR)) {
      Endpoint foreign = other.newDomain().newEndpoint();
      Listener listener = listen(_ -> Admission.accept().on(foreign));
      assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(listener.address(), WAIT)))
          .contains("the listener's own device");
      assertThat(await(foreign.closed()).message()).contains("own device");
    }
  }

  @Test
  void aTenantsQueueThatClosesFreesThePlacesOfItsPeers() {
    WorkQueue tenant = device.newDomain().newWorkQueue();
    List<Admission> answers =
        new ArrayList<>(List.of(Admission.accept().on(tenant.newConnection()), Admission.accept()));
    Listener listener =
        server.listen(
            LOOPBACK, PATIENT.withMaxPending(1).withAdmission(_ -> answers.removeFirst()));
    client.connect(listener.address(), WAIT);
    tenant.close();

    assertThat(client.connect(listener.address(), WAIT).peer()).isPresent();
  }

  @Test
  void aConnectThatDoesNotBlockEndsInOneCompletionWhateverHappens() throws IOException {
    WorkQueue queue = client.newWorkQueue();
    Listener closedToUs = listen(_ -> Admission.refuse("not today"));
    try (ServerSocket silent = new ServerSocket(0, 8, LOOPBACK.getAddress())) {
      InetSocketAddress nowhere = (InetSocketAddress) silent.getLocalSocketAddress();
      Connection abandoned = queue.newConnection();
      abandoned.startConnect(nowhere, WAIT, DEFAULTS);
      refused(Reason.INVALID_STATE, () -> abandoned.send(region(client, 8), 0, 8, 1));
      try (Socket socket = silent.accept()) {
        abandoned.close();
        assertThat(endOf(queue, abandoned)).isEqualTo(Reason.CLOSED);
        socket.setSoTimeout((int) WAIT.toMillis());
        socket.getInputStream().readAllBytes();
      }
      Connection unanswered = queue.newConnection();
      unanswered.startConnect(nowhere, Duration.ofMillis(100), DEFAULTS);
      assertThat(endOf(queue, unanswered)).isEqualTo(Reason.TIMEOUT);
    }
    Connection unwanted = queue.newConnection();
    unwanted.startConnect(closedToUs.address(), WAIT, DEFAULTS);
    assertThat(endOf(queue, unwanted)).isEqualTo(Reason.CONNECTION_REFUSED);
    assertThat(unwanted.disconnection().orElseThrow().message()).contains("not today");
    assertThat(queue.poll(_ -> {}, 1)).isZero();
  }

  private static Reason endOf(WorkQueue queue, Connection connection) {
    Done done = take(queue, 1).getFirst();
    assertThat(done.kind()).isEqualTo(Kind.DISCONNECTED);
    assertThat(done.connection()).isSameAs(connection);
    return done.failure().reason();
  }

  @Test
  void aHandshakeThatIsSpoiltOrCutAnywhereLeavesTheListenerWorking() throws IOException {
    Listener listener = listen(_ -> Admission.accept());
    byte[] good;
    try (Relay relay = new Relay(listener.address(), 1, _ -> false)) {
      client.connect(relay.address(), WAIT);
      listener.accept(WAIT);
      good = relay.sentByClient();
    }
    Random random = new Random(1);
    for (int length = 1; length < good.length; length++) {
      byte[] bad = Arrays.copyOf(good, length);
      bad[random.nextInt(length)] ^= (byte) (length % 2 << random.nextInt(8));
      try (Socket socket = new Socket(LOOPBACK.getAddress(), listener.address().getPort())) {
        socket.setSoTimeout((int) WAIT.toMillis());
        socket.getOutputStream().write(bad);
        socket.shutdownOutput();
        assertThat(socket.getInputStream().readAllBytes()).as("an answer").isNotEmpty();
      }
    }

    assertThat(client.connect(listener.address(), WAIT).peer()).isPresent();
  }
}
