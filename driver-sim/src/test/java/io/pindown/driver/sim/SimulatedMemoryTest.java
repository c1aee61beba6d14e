package io.pindown.driver.sim;

import static io.pindown.driver.sim.Rig.ALL;
import static io.pindown.driver.sim.Rig.bytes;
import static io.pindown.driver.sim.Rig.fill;
import static io.pindown.driver.sim.Rig.post;
import static io.pindown.spi.Work.Opcode.READ;
import static io.pindown.spi.Work.Opcode.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.PindownException.Reason;
import io.pindown.RegisterOptions;
import io.pindown.driver.sim.Rig.Buffer;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SimulatedMemoryTest {
  private static final long SIZE = 128 * 1024;

  @ParameterizedTest
  @ValueSource(strings = {"", "pinning=kernel", "pinning=none", "table=false", "pageSizes=4K"})
  void bytesArriveExactlyAcrossBurstsAndOddOffsets(String options) {
    try (Rig rig = new Rig(options)) {
      Buffer source = rig.register(rig.arena.allocate(700_000).asSlice(777), ALL);
      byte[] expected = fill(source.segment(), 1);
      Buffer target = rig.allocate(expected.length);
      post(rig.a, WRITE, source, target).moves(expected.length);
      assertThat(rig.fetch(target)).isEqualTo(expected).isEqualTo(bytes(target.segment()));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pinning=kernel", "pinning=kernel&table=false"})
  void aStalePinKeepsItsOldPagesBesideANewPinOfTheSameAddress(String options) {
    try (Rig rig = new Rig(options)) {
      MemorySegment memory = map(0);
      byte[] before = fill(memory, 1);
      Buffer stale = rig.register(memory, ALL);
      byte[] after = fill(map(memory.address()), 2);
      Buffer fresh = rig.register(memory, ALL);
      assertThat(rig.fetch(stale)).isEqualTo(before);
      assertThat(rig.fetch(fresh)).isEqualTo(after);
      Libc.munmap(memory.address(), SIZE);
      assertThat(rig.fetch(fresh)).isEqualTo(after);
    }
  }

  @Test
  void aFramePinnedTwiceOutlivesEitherPin() {
    try (Rig rig = new Rig("pinning=kernel")) {
      Buffer first = rig.allocate(SIZE);
      Buffer second = rig.register(first.segment(), ALL);
      first.keys().deregister();
      byte[] expected = fill(second.segment(), 3);
      assertThat(rig.fetch(second)).isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pinning=kernel", "pinning=none"})
  void holesAndWritesToReadOnlyMemoryAreRefused(String options) {
    try (Rig rig = new Rig(options)) {
      MemorySegment memory = map(0);
      Libc.mprotect(memory.address() + SIZE / 2, SIZE / 2, Libc.PROT_READ);
      assertFault(() -> rig.register(memory, Access.LOCAL_WRITE));
      assertThat(rig.fetch(rig.register(memory, Access.REMOTE_READ))).containsOnly(0);
      Libc.mprotect(memory.address() + SIZE / 2, SIZE / 2, Libc.PROT_NONE);
      assertFault(() -> rig.register(memory, Access.REMOTE_READ));
      assertFault(() -> rig.register(RawMemory.view(0, 4096), Access.REMOTE_READ));
      assertFault(() -> rig.register(RawMemory.view(-8192, 4096), Access.REMOTE_READ));
      Libc.munmap(memory.address(), SIZE);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pinning=kernel", "pinning=none"})
  void aReadOnlyFileCutShortFailsTheTransferNotTheJvm(String options, @TempDir Path folder)
      throws IOException {
    byte[] content = new byte[(int) SIZE];
    Arrays.fill(content, (byte) 7);
    Path file = Files.write(folder.resolve("data"), content);
    Facilities.requireLinux();
    try (Rig rig = new Rig(options);
        FileChannel channel =
            FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      MemorySegment mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, SIZE, rig.arena);
      Buffer source = rig.register(mapped, Access.REMOTE_READ);
      assertThat(rig.fetch(source)).isEqualTo(content);
      channel.truncate(0);
      post(rig.a, READ, rig.allocate(SIZE), source).fails(Reason.ACCESS_DENIED);
    }
  }

  @Test
  void unpinnedMemoryThatVanishesFailsTheTransferNotTheJvm() {
    try (Rig rig = new Rig("pinning=none")) {
      Buffer source = rig.allocate(SIZE);
      Buffer target = rig.register(map(0), ALL);
      Libc.munmap(target.segment().address(), SIZE);
      post(rig.a, WRITE, source, target).fails(Reason.ACCESS_DENIED);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pinning=kernel&onDemandPaging", "pinning=none&onDemandPaging"})
  void anOnDemandKeyFollowsTheMapping(String options) {
    try (Rig rig = new Rig(options)) {
      MemorySegment memory = map(0);
      Buffer region =
          rig.register(memory, ALL, RegisterOptions.defaults().withOnDemandPaging(true));
      byte[] after = fill(map(memory.address()), 2);
      assertThat(rig.fetch(region)).isEqualTo(after);
      Libc.mprotect(memory.address(), SIZE, Libc.PROT_READ);
      post(rig.a, WRITE, rig.allocate(SIZE), region).fails(Reason.ACCESS_DENIED);
      Libc.munmap(memory.address(), SIZE);
    }
  }

  @Test
  void whereNativeCallsAreImpossibleTheDefaultIsNoPinsAndSaysWhy() {
    List<String> options = List.of("--enable-native-access=ALL-UNNAMED", "-Dos.arch=sparc");
    assertThat(Command.run(ChildJvm.of(options, Describe.class)).succeeded())
        .contains("no pins, because native calls need Linux", "assumed bus addresses");
  }

  static final class Describe {
    public static void main(String[] arguments) {
      try (Rig rig = new Rig("")) {
        Buffer source = rig.allocate(SIZE);
        byte[] expected = fill(source.segment(), 1);
        assertThat(rig.fetch(source)).isEqualTo(expected);
        System.out.println(rig.device.description());
      }
    }
  }

  private static void assertFault(Runnable registration) {
    assertThatThrownBy(registration::run)
        .isInstanceOfSatisfying(
            ErrnoException.class, e -> assertThat(e.errno()).isEqualTo(ErrnoException.EFAULT));
  }

  private static MemorySegment map(long address) {
    Facilities.requireLinux();
    int flags = Libc.MAP_PRIVATE | Libc.MAP_ANONYMOUS | (address == 0 ? 0 : Libc.MAP_FIXED);
    return RawMemory.view(
        Libc.mmap(address, SIZE, Libc.PROT_READ | Libc.PROT_WRITE, flags, -1, 0), SIZE);
  }
}
