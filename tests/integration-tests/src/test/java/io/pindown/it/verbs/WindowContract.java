package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Capabilities;
import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import java.lang.foreign.Arena;
import org.junit.jupiter.api.Test;

/** What holds wherever remote keys are memory windows. */
abstract class WindowContract {
  /** Opens a device whose keys are windows. */
  abstract Link link();

  @Test
  void aWindowOpensItsBufferUntilThatIsClosed() {
    try (Link link = link()) {
      assertThat(link.device.capabilities().keys()).isEqualTo(Capabilities.Keys.WINDOW);
      Region first = link.pooled(64);
      RemoteRegion old = first.remote();
      assertThat(old.address()).as("a window has no IOVA").isEqualTo(first.segment().address());
      assertThat(opens(link, old)).isTrue();
      first.close();
      assertThat(opens(link, old)).isFalse();

      Region next = link.pooled(64);
      assertThat(next.remote().address()).isEqualTo(old.address());
      assertThat(next.remoteKey() >>> 8).as("the same window").isEqualTo(old.key() >>> 8);
      link.near.write(link.region(64), next.remote()).await(WAIT);
      assertThat(opens(link, old)).isFalse();
    }
  }

  @Test
  void closingAnArenaEndsItsWindowsAndThenItsRegistrations() {
    try (Link link = link()) {
      RemoteRegion key;
      try (Arena arena = Arena.ofShared()) {
        key = link.domain.register(arena.allocate(64), Link.READ_WRITE).remote();
        assertThat(opens(link, key)).isTrue();
      }
      assertThat(link.domain.stats().registrations()).isZero();
      assertThat(opens(link, key)).isFalse();
    }
  }

  /** Returns whether a peer can read the bytes. It uses a connection of its own. */
  static boolean opens(Link link, RemoteRegion bytes) {
    try (Endpoint near = link.domain.newEndpoint();
        Endpoint far = link.domain.newEndpoint();
        Region target = link.region((int) bytes.length())) {
      near.connect(far.address());
      far.connect(near.address());
      near.read(bytes, target).await(WAIT);
      return true;
    } catch (PindownException e) {
      assertThat(e.reason()).as(e.getMessage()).isEqualTo(Reason.ACCESS_DENIED);
      return false;
    }
  }
}
