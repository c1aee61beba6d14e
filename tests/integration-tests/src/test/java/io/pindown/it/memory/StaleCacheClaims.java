package io.pindown.it.memory;

import static io.pindown.Access.REMOTE_READ;
import static io.pindown.it.memory.Loopback.READ_WRITE;
import static io.pindown.it.memory.Loopback.refused;
import static io.pindown.it.memory.Pages.P;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RemoteRegion;
import io.pindown.ffi.internal.os.Downcalls;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The ways in which other libraries' caches have served old pages or wider rights. */
abstract class StaleCacheClaims extends RealKernel {
  private RegionCache cache;
  private MemorySegment raw;

  StaleCacheClaims(String device) {
    super(device);
  }

  /** The ways to put other pages at an address. */
  enum Replacement {
    UNMAP_AND_MAP,
    MAP_FIXED,
    MREMAP,
    DONTNEED;

    void apply(MemorySegment pages) {
      switch (this) {
        case UNMAP_AND_MAP -> {
          Pages.unmap(pages);
          Pages.remap(pages, 0);
        }
        case MAP_FIXED -> Pages.remap(pages, 0);
        case MREMAP -> {
          long size = pages.byteSize();
          long from =
              Libc.mmap(0, size, Pages.READ_WRITE, Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS, -1, 0);
          int mayMoveToFixed = 3;
          MemorySegment mremap = Libc.findLoaded("libc.so.6", "mremap").orElseThrow();
          assertThat(Downcalls.callLong(mremap, from, size, size, mayMoveToFixed, pages.address()))
              .isEqualTo(pages.address());
        }
        case DONTNEED -> assertThat(Pages.advise(pages, Pages.MADV_DONTNEED)).isZero();
      }
    }
  }

  @BeforeEach
  void makeCache() {
    cache = loop.domain.newCache();
    raw = RawMemory.view(Pages.map(arena, 2 * P).address(), 2 * P);
  }

  private byte[] readThroughCache(MemorySegment segment) {
    try (Region region = cache.acquire(segment, REMOTE_READ)) {
      return loop.read(region);
    }
  }

  @ParameterizedTest
  @EnumSource
  void rawMemoryThatIsReplacedGivesTheNewBytes(Replacement replacement) {
    Pages.fill(raw, 1);
    readThroughCache(raw);
    replacement.apply(raw);
    byte[] fresh = Pages.fill(raw, 2);

    assertThat(readThroughCache(raw)).isEqualTo(fresh);
  }

  /** The control: a caller who breaks the promise of {@code manage} gets what others' users got. */
  @ParameterizedTest
  @EnumSource
  void anEntryThatIsKeptAcrossAReplacementIsStaleUntilInvalidated(Replacement replacement) {
    try (RegionCache.Managed _ = cache.manage(raw)) {
      byte[] old = Pages.fill(raw, 1);
      readThroughCache(raw);
      replacement.apply(raw);
      byte[] fresh = Pages.fill(raw, 2);

      assertThat(sendThroughCache(raw)).isEqualTo(old);
      cache.invalidate(raw.asSlice(P, 1));
      assertThat(sendThroughCache(raw)).isEqualTo(fresh);
    }
  }

  /** Uses the entry's own key. A remote key may be a new registration, of the new pages. */
  private byte[] sendThroughCache(MemorySegment memory) {
    try (Arena arena = Arena.ofShared();
        Region source = cache.acquire(memory, Access.REMOTE_READ);
        Region target = loop.register(arena.allocate(memory.byteSize()), Access.LOCAL_WRITE)) {
      loop.send(source, target);
      return target.segment().toArray(JAVA_BYTE);
    }
  }

  @Test
  void anotherArenaAtTheSameAddressGivesTheNewBytesAndTheOldKeyIsRefused() {
    RemoteRegion handedOut;
    try (Arena first = Arena.ofShared();
        Region region = cache.acquire(RawMemory.view(raw.address(), P, first), READ_WRITE)) {
      handedOut = region.remote();
      loop.write(handedOut, Pages.pattern(P, 1));
    }
    refused(Reason.ACCESS_DENIED, () -> loop.write(handedOut, new byte[8]));

    Replacement.UNMAP_AND_MAP.apply(raw);
    byte[] fresh = Pages.fill(raw.asSlice(0, P), 2);
    try (Arena second = Arena.ofShared();
        Region region = cache.acquire(RawMemory.view(raw.address(), P, second), READ_WRITE)) {
      assertThat(loop.read(region)).isEqualTo(fresh);
    }
  }

  @Test
  void aReadOnlyKeyNeverWritesWhicheverWasCachedFirst() {
    try (RegionCache.Managed _ = cache.manage(raw)) {
      MemorySegment writableFirst = raw.asSlice(0, P);
      cache.acquire(writableFirst, READ_WRITE).close();
      try (Region readOnly = cache.acquire(writableFirst, REMOTE_READ)) {
        refused(Reason.ACCESS_DENIED, () -> loop.write(readOnly.remote(), new byte[8]));
      }

      MemorySegment readOnlyFirst = raw.asSlice(P);
      try (Region readOnly = cache.acquire(readOnlyFirst, REMOTE_READ);
          Region writable = cache.acquire(readOnlyFirst, READ_WRITE)) {
        byte[] written = Pages.pattern(P, 3);
        loop.write(writable.remote(), written);
        assertThat(loop.read(readOnly)).isEqualTo(written);
        refused(Reason.ACCESS_DENIED, () -> loop.write(readOnly.remote(), new byte[8]));
      }
    }
  }
}
