package io.pindown.core.cache;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A cached region that is closed while transfers still use it. */
class CachedRegionInFlightTest {
  private static final Duration WAIT = Duration.ofSeconds(30);

  @ParameterizedTest(name = "after holds that overlapped: {0}")
  @ValueSource(booleans = {false, true})
  void aFlushedEntryLivesUntilTheLastTransferEnds(boolean overlapped) throws InterruptedException {
    try (Arena arena = Arena.ofShared();
        Device device = Pindown.load().open("sim?pinning=none")) {
      Domain domain = device.newDomain();
      RegionCache cache = domain.newCache();
      // Each endpoint holds the region once, however many of its transfers use it.
      List<Endpoint> senders = List.of(domain.newEndpoint(), domain.newEndpoint());
      List<Endpoint> receivers = senders.stream().map(sender -> peerOf(sender, domain)).toList();
      Region inbox = domain.register(arena.allocate(64), Access.LOCAL_WRITE);
      long registrations = domain.stats().registrations();
      MemorySegment message = arena.allocate(64);
      message.setString(0, "in flight");
      try (Region _ = cache.acquire(message, Access.LOCAL_READ)) {
        for (int hit = 0; overlapped && hit < 2; hit++) {
          cache.acquire(message, Access.LOCAL_READ).close();
        }
      }

      List<Transfer> sends;
      try (Region region = cache.acquire(message, Access.LOCAL_READ)) {
        sends = senders.stream().map(sender -> sender.send(region)).toList();
      }
      cache.flush();

      for (int i = 0; i < sends.size(); i++) {
        assertThat(domain.stats().registrations()).isEqualTo(registrations + 1);
        inbox.segment().fill((byte) 0);
        receivers.get(i).receive(inbox).await(WAIT);
        sends.get(i).await(WAIT);
        assertThat(inbox.segment().getString(0)).isEqualTo("in flight");
      }
      long deadline = System.nanoTime() + WAIT.toNanos();
      while (domain.stats().registrations() > registrations && System.nanoTime() < deadline) {
        Thread.sleep(1);
      }
      assertThat(domain.stats().registrations()).isEqualTo(registrations);
    }
  }

  private static Endpoint peerOf(Endpoint endpoint, Domain domain) {
    Endpoint peer = domain.newEndpoint();
    endpoint.connect(peer.address());
    peer.connect(endpoint.address());
    return peer;
  }
}
