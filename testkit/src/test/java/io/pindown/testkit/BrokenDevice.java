package io.pindown.testkit;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.HostMemory;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** A simulated device that is right except for its defect, which is in how it registers. */
record BrokenDevice(Defect defect, DriverDevice real) implements DriverDevice {
  private static final long PAGE = 4096;

  @Override
  public String description() {
    return real.description();
  }

  @Override
  public Capabilities capabilities() {
    return real.capabilities().toBuilder().dmaBuf(false).build();
  }

  @Override
  public DriverDomain newDomain() {
    return new BrokenDomain(real.newDomain());
  }

  @Override
  public Optional<HostMemory> hostMemory() {
    return real.hostMemory().map(memory -> new BrokenMemory(defect, memory));
  }

  @Override
  public void close() {
    real.close();
  }

  private final class BrokenDomain implements DriverDomain {
    private final DriverDomain domain;
    private final Map<RegionRequest, DriverRegion> known = new ConcurrentHashMap<>();
    private volatile DriverRegion latest;

    BrokenDomain(DriverDomain domain) {
      this.domain = domain;
    }

    @Override
    public DriverRegion register(RegionRequest request) {
      switch (defect) {
        case PIN_LENGTH_OF_32_BITS -> {
          return register(request, request.length() & 0xffff_ffffL, request.access());
        }
        case SAME_RANGE_SHARES_A_KEY -> {
          return known.computeIfAbsent(request, domain::register);
        }
        case READ_ONLY_ACCEPTED_FOR_WRITING -> {
          try {
            return domain.register(request);
          } catch (ErrnoException _) {
            return register(request, request.length(), Access.LOCAL_READ);
          }
        }
        case LEAK_ON_FAILURE -> {
          DriverRegion firstPiece = register(request, 1, request.access());
          DriverRegion whole = domain.register(request);
          firstPiece.deregister();
          return whole;
        }
        case RESULT_KEPT_IN_A_SHARED_FIELD -> {
          latest = domain.register(request);
          LockSupport.parkNanos(5_000_000);
          return latest;
        }
        case RELAXED_ORDERING_REFUSED -> {
          if (request.options().relaxedOrdering()) {
            throw new ErrnoException("reg_mr", ErrnoException.EINVAL);
          }
        }
        case FORK_ADVICE_UNCOUNTED -> {
          return advised(request);
        }
        case WINDOW_OPENS_ITS_REGISTRATION,
            WINDOW_ALWAYS_READABLE,
            WINDOW_LASTS_UNTIL_DEREGISTERED,
            REVOKING_ENDS_EVERY_WINDOW,
            OLD_BYTES_COPIED_BACK,
            WINDOW_LIMIT_NOT_NAMED -> {
          return new BrokenKeys(defect, domain, request);
        }
        default -> {}
      }
      return domain.register(request);
    }

    private DriverRegion register(RegionRequest request, long length, Access access) {
      return domain.register(
          new RegionRequest(request.address(), length, access, request.options()));
    }

    /** Each registration sets and clears the flag, with no count. */
    private DriverRegion advised(RegionRequest request) {
      long first = request.address() & -PAGE;
      long length = (request.address() + request.length() - first + PAGE - 1) & -PAGE;
      DriverRegion region = domain.register(request);
      real.hostMemory().ifPresent(memory -> memory.adviseDontFork(first, length, true));
      return new DriverRegion() {
        @Override
        public long localKey() {
          return region.localKey();
        }

        @Override
        public long remoteKey() {
          return region.remoteKey();
        }

        @Override
        public void deregister() {
          region.deregister();
          real.hostMemory().ifPresent(memory -> memory.adviseDontFork(first, length, false));
        }
      };
    }

    @Override
    public DriverQueue newQueue(QueueRequest request) {
      return domain.newQueue(request);
    }

    @Override
    public void close() {
      domain.close();
    }
  }

  /** Keeps the core's protections from the memory, as libraries of the time had none. */
  private record BrokenMemory(Defect defect, HostMemory real) implements HostMemory {
    @Override
    public long pageSize() {
      return real.pageSize();
    }

    @Override
    public long pageSizeAt(long address) {
      return real.pageSizeAt(address);
    }

    @Override
    public boolean copiesPinnedPagesAtFork() {
      return defect == Defect.NO_FORK_PROTECTION
          || defect == Defect.FORK_ADVICE_UNCOUNTED
          || real.copiesPinnedPagesAtFork();
    }

    @Override
    public int adviseDontFork(long address, long length, boolean dontFork) {
      return real.adviseDontFork(address, length, dontFork);
    }

    @Override
    public void breakCopyOnWrite(long address, long length) {
      // Old kernels got small pages right, and hugetlb pages wrong.
      if (defect != Defect.HUGE_PAGE_COPIED_AFTER_ITS_PIN || real.pageSizeAt(address) == PAGE) {
        real.breakCopyOnWrite(address, length);
      }
    }
  }
}
