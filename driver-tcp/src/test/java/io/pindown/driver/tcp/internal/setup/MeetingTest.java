package io.pindown.driver.tcp.internal.setup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.EndpointAddress;
import io.pindown.ListenOptions;
import io.pindown.ffi.internal.socket.ByteStream;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MeetingTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  @AutoClose private final MeetingPoint here = newPoint();
  @AutoClose private final MeetingPoint there = newPoint();

  private record End(Recipient owner, Meeting meeting, EndpointAddress address) {
    static End of(MeetingPoint point) {
      Recipient owner = new Recipient();
      Meeting meeting = new Meeting(point, owner);
      return new End(owner, meeting, meeting.address());
    }

    ByteStream await() {
      return owner.stream.orTimeout(60, TimeUnit.SECONDS).join().bytes();
    }

    EndpointAddress addressAt(int port) {
      return new MeetingAddress(
              new InetSocketAddress(LOOPBACK, port), MeetingAddress.of(address).token())
          .toEndpointAddress();
    }
  }

  private static MeetingPoint newPoint() {
    return new MeetingPoint(LOOPBACK, false, Duration.ofSeconds(30));
  }

  private static void assertJoined(End one, End other) throws IOException {
    try (ByteStream from = one.await();
        ByteStream to = other.await()) {
      from.write(ByteBuffer.wrap(new byte[] {42}));
      to.channel.configureBlocking(true);
      to.channel.socket().setSoTimeout(30_000);
      assertThat(to.channel.socket().getInputStream().read()).isEqualTo(42);
    }
  }

  @Test
  void twoEndsGetOneSocketAndThePortCloses() throws IOException {
    End near = End.of(here);
    End far = End.of(there);
    near.meeting.connect(far.address);
    far.meeting.connect(near.address);

    assertJoined(near, far);
    int port = MeetingAddress.of(near.address).port().getPort();
    assertThatThrownBy(() -> new Socket(LOOPBACK, port).close())
        .isInstanceOf(ConnectException.class);
  }

  @Test
  void itIsEnoughThatOneSideCanReachTheOther() throws IOException {
    List<End> ends = new ArrayList<>();
    // Which side dials first is random, so both orders come up.
    for (int pair = 0; pair < 20; pair++) {
      End hidden = End.of(here);
      End open = End.of(there);
      open.meeting.connect(hidden.addressAt(0));
      hidden.meeting.connect(open.address);
      ends.addAll(List.of(hidden, open));
    }
    for (int index = 0; index < ends.size(); index += 2) {
      assertJoined(ends.get(index), ends.get(index + 1));
    }
  }

  @Test
  void callsThatCrossLeaveOneSocket() throws Exception {
    List<End> ends = new ArrayList<>();
    for (int pair = 0; pair < 40; pair++) {
      End near = End.of(here);
      End far = End.of(there);
      boolean nearFirst =
          MeetingAddress.of(near.address).token().compareTo(MeetingAddress.of(far.address).token())
              < 0;
      ends.addAll(nearFirst ? List.of(near, far) : List.of(far, near));
    }
    // The side that dials at once starts just when the other's pause is over.
    for (int index = 0; index < ends.size(); index += 2) {
      ends.get(index + 1).meeting.connect(ends.get(index).address);
    }
    Thread.sleep(Meeting.SECOND_CALL_MILLIS);
    for (int index = 0; index < ends.size(); index += 2) {
      ends.get(index).meeting.connect(ends.get(index + 1).address);
    }
    for (int index = 0; index < ends.size(); index += 2) {
      assertJoined(ends.get(index), ends.get(index + 1));
    }
  }

  @Test
  void aThirdEndCannotTakeThePeersPlace() throws IOException {
    End wanted = End.of(here);
    End third = End.of(here);
    End far = End.of(there);
    third.meeting.connect(far.address);
    third.await().close();
    far.meeting.connect(wanted.address);
    wanted.meeting.connect(far.address);

    assertJoined(wanted, far);
  }

  @Test
  void callersThatStallGiveWayToThePeer() throws IOException {
    End near = End.of(here);
    End far = End.of(there);
    int port = MeetingAddress.of(far.address).port().getPort();
    List<Socket> stalled = new ArrayList<>();
    for (int index = 0; index < ListenOptions.defaults().maxPending(); index++) {
      stalled.add(new Socket(LOOPBACK, port));
    }
    near.meeting.connect(far.address);
    var _ = near.await();
    far.meeting.connect(near.address);

    assertJoined(near, far);
    List<String> answers = new ArrayList<>();
    for (Socket socket : stalled) {
      try (socket) {
        answers.add(new String(socket.getInputStream().readAllBytes(), UTF_8));
      }
    }
    assertThat(answers).anyMatch(answer -> answer.contains("this client had stalled"));
  }

  @Test
  void aPeerThatHasClosedIsReported() {
    End near = End.of(here);
    End far = End.of(here);
    far.meeting.close();
    near.meeting.connect(far.address);

    assertThatThrownBy(near::await).hasMessageContaining("that endpoint is closed");
  }
}
