package io.pindown.core.internal.region;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Counts how many owners an eviction asks, which must not grow with their number. */
class ReclaimersTest {
  private static final int OWNERS = 5000;

  private final Reclaimers device = Reclaimers.ofDevice("counted", false);
  private final List<Owner> owners = new ArrayList<>();
  private long asked;
  private long freeKeys;

  @AfterEach
  void closeOwners() {
    owners.forEach(Owner::close);
  }

  @Test
  void theOnlyOwnerWithIdleEntriesIsSearchedForOnce() {
    addOwners(OWNERS, 0);
    addOwners(1, 1001);
    takeKeys(1);
    asked = 0;
    takeKeys(1000);
    assertThat(asked).isEqualTo(1000);
  }

  @Test
  void ownersThatWereDrainedAreNotAskedAgainAndAgainYetNoneIsMissed() {
    addOwners(OWNERS, 1);
    takeKeys(OWNERS);
    assertThat(asked).isLessThan(6L * OWNERS);
    assertThatThrownBy(() -> takeKeys(1)).hasMessage("no key");
    for (int owner = 0; owner < OWNERS; owner += 501) {
      owners.get(owner).idle = 1;
      takeKeys(1);
    }
  }

  @Test
  void aDomainClosesOnlyItsOwnOwners() {
    addOwners(3, 1);
    owners.get(1).domain.closeAll();
    assertThat(owners).map(owner -> owner.closed).containsExactly(false, true, false);
  }

  private void addOwners(int count, long idle) {
    for (int i = 0; i < count; i++) {
      Owner owner = new Owner(idle);
      owner.domain.add(owner);
      owners.add(owner);
    }
  }

  private void takeKeys(int count) {
    Reclaimers domain = device.newDomain();
    for (int i = 0; i < count; i++) {
      domain.retry(1, this::takeKey, failure -> failure);
    }
  }

  private long takeKey() {
    if (freeKeys == 0) {
      throw new PindownException(Reason.KEY_LIMIT, "no key");
    }
    return freeKeys--;
  }

  private final class Owner implements Reclaimable {
    final Reclaimers domain = device.newDomain();
    long idle;
    boolean closed;

    Owner(long idle) {
      this.idle = idle;
    }

    @Override
    public long reclaim(long bytes) {
      asked++;
      long given = Math.min(idle, bytes);
      idle -= given;
      freeKeys += given;
      return given;
    }

    @Override
    public void close() {
      closed = true;
      domain.remove(this);
    }
  }
}
