package io.pindown.driver.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.DmaBuf;
import io.pindown.RegisterOptions;
import io.pindown.ffi.internal.os.HostDmaBuf;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.RegionRequest;
import io.pindown.testsupport.Facilities;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the simulator refuses and releases. The kit's rule on dma-buf moves the bytes. */
class SimulatedDmaBufTest {
  @BeforeEach
  void needsLinux() {
    Facilities.requireLinux();
  }

  @Test
  void whatIsNoDmaBufOrLiesBeyondOneIsRefused() {
    int other = Libc.open("/dev/null", Libc.O_RDWR);
    try (Rig rig = new Rig("");
        HostDmaBuf buffer = HostDmaBuf.memfd(8192)) {
      assertThatThrownBy(() -> register(rig, DmaBuf.of(other, 0, 1)))
          .hasMessageContaining("/dev/null, and not a dma-buf");
      assertThatThrownBy(() -> register(rig, DmaBuf.of(1 << 30, 0, 1)))
          .hasMessageContaining("not open");
      assertThatThrownBy(() -> register(rig, DmaBuf.of(buffer.fd(), 8000, 193)))
          .hasMessageContaining("only 8192 bytes");
    } finally {
      Libc.close(other);
    }
  }

  @Test
  void aRegionKeepsAReferenceOfItsOwnUntilItIsDeregistered() {
    try (Rig rig = new Rig("");
        HostDmaBuf buffer = HostDmaBuf.memfd(8192)) {
      DriverRegion region = register(rig, DmaBuf.of(buffer.fd(), 0, 8192));
      buffer.closeDescriptor();
      assertThat(openDescriptors()).isOne();
      region.deregister();
      assertThat(openDescriptors()).isZero();
    }
  }

  private static long openDescriptors() {
    return Arrays.stream(new File("/proc/self/fd").listFiles())
        .filter(file -> target(file.toPath()).contains("pindown-dma-buf"))
        .count();
  }

  private static String target(Path link) {
    try {
      return Files.readSymbolicLink(link).toString();
    } catch (IOException _) {
      return ""; // closed since it was listed
    }
  }

  private static DriverRegion register(Rig rig, DmaBuf range) {
    return rig.domain.registerDmaBuf(
        range,
        new RegionRequest(range.offset(), range.length(), Rig.ALL, RegisterOptions.defaults()));
  }
}
