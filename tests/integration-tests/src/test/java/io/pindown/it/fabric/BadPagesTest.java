package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.failure;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.Arena;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing is pinned on tcp, so the CPU meets whatever has become of a page. */
class BadPagesTest {
  private static final long LENGTH = 8 << 20;

  private int file;
  private long address;

  @BeforeEach
  void map() {
    Facilities.requireLinux();
    file = Libc.memfdCreate("pages", Libc.MFD_CLOEXEC);
    Libc.ftruncate(file, LENGTH);
    address = Libc.mmap(0, LENGTH, Libc.PROT_READ | Libc.PROT_WRITE, Libc.MAP_SHARED, file, 0);
    Facilities.require(
        Libc.madvise(address, 1, Libc.MADV_POPULATE_READ) == 0, "Linux 5.14 or later");
  }

  @AfterEach
  void unmap() {
    if (address != 0) {
      Libc.munmap(address, LENGTH);
      Libc.close(file);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {65536, LENGTH})
  void readOnlyPagesGetNoWriteRight(long length) {
    Libc.mprotect(address + length - Libc.pageSize(), Libc.pageSize(), Libc.PROT_READ);
    try (Pair pair = new Pair()) {
      var memory = RawMemory.view(address, length);

      var refusal =
          assertThrows(
              PindownException.class, () -> pair.domain.register(memory, Access.REMOTE_WRITE));

      assertThat(refusal.reason()).isEqualTo(Reason.READ_ONLY);
      assertThat(pair.domain.register(memory, Access.REMOTE_READ).length()).isEqualTo(length);
    }
  }

  @Test
  void aConfinedArenaGetsNoRemoteKey() {
    try (Pair pair = new Pair();
        Arena confined = Arena.ofConfined()) {
      var refusal =
          assertThrows(
              PindownException.class,
              () -> pair.domain.register(confined.allocate(8), Access.REMOTE_READ).remote());

      assertThat(refusal).hasMessageContaining("Arena.ofShared");
    }
  }

  /** A frame that meets the page on its way out cannot be finished, so the socket is closed. */
  @ParameterizedTest
  @CsvSource({
    "write, 8, 0, ACCESS_DENIED",
    "write, 20000, 0, ACCESS_DENIED",
    "write, 1048576, 0, ACCESS_DENIED",
    "write, 1048576, 1048575, ACCESS_DENIED",
    "write, 1048576, 500000, ACCESS_DENIED",
    "read, 8, 0, ACCESS_DENIED",
    "read, 1048576, 1048575, CONNECTION_LOST",
    "read, 1048576, 500000, CONNECTION_LOST",
    "add, 8, 0, ACCESS_DENIED",
    "send, 8, 0, ACCESS_DENIED",
    "send, 1048576, 0, ACCESS_DENIED",
    "writeFrom, 8, 0, ACCESS_DENIED",
    "readInto, 8, 0, ACCESS_DENIED",
    "readInto, 1048576, 0, ACCESS_DENIED"
  })
  void aPageThatIsProtectedUnderItsKeyFailsTheTransfer(
      String work, long length, long bad, Reason reason) {
    try (Pair pair = new Pair()) {
      Region region = pair.domain.register(RawMemory.view(address, length), Pair.ALL);
      Region other = pair.region(length);
      if (work.equals("send")) {
        var _ = pair.far.receive(region);
      }
      Libc.mprotect((address + bad) & -Libc.pageSize(), Libc.pageSize(), Libc.PROT_NONE);

      Transfer transfer =
          switch (work) {
            case "write" -> pair.near.write(other, region.remote());
            case "read" -> pair.near.read(region.remote(), other);
            case "add" -> pair.near.fetchAndAdd(region.remote(), 1, other);
            case "send" -> pair.near.send(other);
            case "writeFrom" -> pair.near.write(region, other.remote());
            default -> pair.near.read(other.remote(), region);
          };

      assertThat(failure(transfer).reason()).isEqualTo(reason);
    }
  }

  /** The JVM turns the signal into an error if nothing shows that the arena's memory is a file. */
  @ParameterizedTest
  @CsvSource({"write, 8", "write, 2000", "read, 8", "read, 2000"})
  void aFileThatIsTruncatedUnderALocalBufferOfAnArenaFailsTheTransfer(String work, long length) {
    try (Pair pair = new Pair()) {
      Region local = pair.domain.register(RawMemory.view(address, length, pair.arena), Pair.ALL);
      Region other = pair.region(length);
      RemoteRegion remote = other.remote();
      other.segment().fill((byte) 7);
      Libc.ftruncate(file, 0);

      assertThatThrownBy(() ->
              (work.equals("write")
                      ? pair.near.write(local, remote)
                      : pair.near.read(remote, local))
                  .await(Pair.WAIT))
          .hasStackTraceContaining("unsafe memory access");
      assertThat(other.segment().toArray(JAVA_BYTE)).containsOnly(7);
    }
  }

  @Test
  void aPeersRequestIsCheckedInAnArenaToo() {
    try (Pair pair = new Pair()) {
      Region region = pair.domain.register(RawMemory.view(address, 8, pair.arena), Pair.ALL);
      Libc.mprotect(address, Libc.pageSize(), Libc.PROT_NONE);

      assertThat(failure(pair.near.write(pair.region(8), region.remote())).reason())
          .isEqualTo(Reason.ACCESS_DENIED);
    }
  }

  @Test
  void aFileThatIsTruncatedUnderItsKeyFailsTheRead() {
    try (Pair pair = new Pair()) {
      Region region = pair.domain.register(RawMemory.view(address, 64), Access.REMOTE_READ);
      Libc.ftruncate(file, 0);

      assertThat(failure(pair.near.read(region.remote(), pair.region(64))))
          .hasMessageContaining("unmapped, protected or truncated");
    }
  }
}
