package io.pindown.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverKey;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.GrantingRegion;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A registration whose windows have one defect. Underneath, each window is a registration. */
final class BrokenKeys implements GrantingRegion {
  private final Defect defect;
  private final DriverDomain domain;
  private final RegionRequest request;
  private final DriverRegion region;
  private final List<DriverRegion> windows = new ArrayList<>();

  /** By offset, what a window held when it ended, as a bounce buffer would keep it. */
  private final Map<Long, byte[]> bounced = new HashMap<>();

  BrokenKeys(Defect defect, DriverDomain domain, RegionRequest request) {
    this.defect = defect;
    this.domain = domain;
    this.request = request;
    this.region = domain.register(request);
  }

  @Override
  public Optional<DriverKey> grant(long offset, long length, Access access) {
    if (defect == Defect.WINDOW_LIMIT_NOT_NAMED && windows.size() == 16) {
      throw new ErrnoException("alloc_mw", ErrnoException.ENOMEM);
    }
    MemorySegment bytes = RawMemory.view(request.address() + offset, length);
    if (defect == Defect.OLD_BYTES_COPIED_BACK && bounced.containsKey(offset)) {
      bytes.copyFrom(MemorySegment.ofArray(bounced.get(offset)));
    }
    boolean whole = defect == Defect.WINDOW_OPENS_ITS_REGISTRATION;
    DriverRegion window =
        domain.register(
            new RegionRequest(
                request.address() + (whole ? 0 : offset),
                whole ? request.length() : length,
                defect == Defect.WINDOW_ALWAYS_READABLE ? access.and(Access.REMOTE_READ) : access,
                request.options()));
    windows.add(window);
    return Optional.of(
        new DriverKey() {
          @Override
          public long remoteKey() {
            return window.remoteKey();
          }

          @Override
          public void revoke() {
            bounced.put(offset, bytes.toArray(JAVA_BYTE));
            if (defect == Defect.REVOKING_ENDS_EVERY_WINDOW) {
              endWindows();
            } else if (defect != Defect.WINDOW_LASTS_UNTIL_DEREGISTERED && windows.remove(window)) {
              window.deregister();
            }
          }
        });
  }

  private void endWindows() {
    windows.forEach(DriverRegion::deregister);
    windows.clear();
  }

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
    endWindows();
    region.deregister();
  }
}
