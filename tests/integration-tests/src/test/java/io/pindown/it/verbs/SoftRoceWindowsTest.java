package io.pindown.it.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Capabilities;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The kernel's own windows, which bind and revoke but open their whole region. */
@Tag("guest")
class SoftRoceWindowsTest extends WindowContract {
  @Override
  Link link() {
    return new Link("rxe0?windows=forced");
  }

  @Test
  void itsWindowsAreUsedOnlyIfForcedOrExact() {
    boolean forcedAreWide;
    try (Link link = link()) {
      forcedAreWide = opensItsNeighbour(link);
    }
    try (Link link = new Link("rxe0")) {
      assertThat(opensItsNeighbour(link)).isFalse();
      assertThat(link.device.capabilities().iovas()).isTrue();
      // They are wide on every kernel up to Linux 7.3.
      assertThat(link.device.capabilities().keys())
          .isEqualTo(forcedAreWide ? Capabilities.Keys.REGISTRATION : Capabilities.Keys.WINDOW);
    }
  }

  private static boolean opensItsNeighbour(Link link) {
    Region buffer = link.pooled(64);
    return opens(link, new RemoteRegion(buffer.address() + 64, 1, buffer.remoteKey()));
  }
}
