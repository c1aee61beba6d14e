package io.pindown.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.util.internal.PlatformDependent;
import io.pindown.Access;
import io.pindown.Device;
import io.pindown.core.PindownBuilder;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.util.List;
import org.junit.jupiter.api.Test;

/** In a JVM of its own, since the failure is a crash. */
class RawAddressTest {
  /** So long that malloc maps it by itself, and unmaps it when it is freed. */
  private static final int LENGTH = 40 << 20;

  @Test
  void nettysUnsafeCodeSurvivesABufferWhosePoolIsClosed() {
    List<String> options =
        List.of(
            "--enable-native-access=ALL-UNNAMED",
            "-Dio.netty.noUnsafe=false",
            "-XX:+SuppressFatalErrorMessage",
            "-XX:-CreateCoredumpOnCrash");
    Command.run(ChildJvm.of(options, RawAddressTest.class)).succeeded();
  }

  public static void main(String[] arguments) {
    assertThat(PlatformDependent.hasUnsafe()).isTrue();
    Device device = PindownBuilder.create().onLeak(_ -> {}).build().open("sim?pinning=none");
    ByteBuf ours =
        new RegisteredByteBufAllocator(device.newDomain().newPool(Access.LOCAL_WRITE))
            .buffer(LENGTH)
            .writeLong(42);
    device.close();

    ByteBuf theirs = Unpooled.directBuffer(8).writeBytes(ours.nioBuffer());

    assertThat(theirs.readLong()).isEqualTo(42);
  }
}
