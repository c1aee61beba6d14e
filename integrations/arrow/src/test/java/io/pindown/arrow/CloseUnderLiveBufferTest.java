package io.pindown.arrow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.core.PindownBuilder;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.junit.jupiter.api.Test;

/** In a JVM of its own, since the failure is a crash. */
class CloseUnderLiveBufferTest {
  /** So long that malloc, too, maps it by itself and unmaps it when it is freed. */
  private static final long LENGTH = 40 << 20;

  @Test
  void theKeysDieAndTheMemoryLastsUntilTheBufferIsReleased() {
    Facilities.requireLinux();
    List<String> options =
        List.of(
            "--enable-native-access=ALL-UNNAMED",
            "--add-opens=java.base/java.nio=ALL-UNNAMED",
            "-XX:+SuppressFatalErrorMessage",
            "-XX:-CreateCoredumpOnCrash");
    Command.run(ChildJvm.of(options, CloseUnderLiveBufferTest.class)).succeeded();
  }

  public static void main(String[] arguments) throws Exception {
    // Only root may pin this much.
    String pinned = "root".equals(System.getProperty("user.name")) ? "sim" : "sim?pinning=none";
    for (String owner : List.of("pool", "domain", "device")) {
      closeUnderBuffer(pinned, owner, false);
      closeUnderBuffer("sim?pinning=none", owner, true);
    }
  }

  private static void closeUnderBuffer(String name, String owner, boolean leakTracking)
      throws IOException {
    try (Device device =
        PindownBuilder.create().leakTracking(leakTracking).onLeak(_ -> {}).build().open(name)) {
      Domain domain = device.newDomain();
      RegionPool pool = domain.newPool(Access.REMOTE_READ);
      try (RegisteredBufferAllocator allocator = new RegisteredBufferAllocator(pool)) {
        ArrowBuf buffer = allocator.buffer(LENGTH);
        long address = buffer.memoryAddress();
        Region keys = allocator.regionOf(buffer, 0, LENGTH);
        buffer.setLong(LENGTH - 8, 42);

        switch (owner) {
          case "pool" -> pool.close();
          case "domain" -> domain.close();
          default -> device.close();
        }

        assertThat(keys.isAlive()).isFalse();
        assertThat(domain.stats().registrations()).isZero();
        assertThatThrownBy(() -> allocator.regionOf(buffer, 0, 8))
            .isInstanceOf(PindownException.class);
        buffer.setLong(0, 1);
        assertThat(buffer.getLong(0) + buffer.getLong(LENGTH - 8)).isEqualTo(43);
        buffer.close();
        assertThat(isMapped(address)).as("mapped after the release").isFalse();
      }
    }
  }

  private static boolean isMapped(long address) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .map(line -> line.split("[- ]", 3))
        .anyMatch(range ->
            Long.parseUnsignedLong(range[0], 16) <= address
                && address < Long.parseUnsignedLong(range[1], 16));
  }
}
